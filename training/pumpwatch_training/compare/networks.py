"""The three networks of the TfEn paper's Table 4. Only this module needs PyTorch.

The paper names neither an activation nor a scaling. Ours are those with which all three can learn
at its high learning rate: with plain ReLU the CNN's few channels die, and unless each window is
scaled by itself, quiet classes are lost beside loud ones.
"""

from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor, nn

from pumpwatch.window import Floats
from pumpwatch_training.compare.rivals import CNN, MLP, SAE
from pumpwatch_training.windows import Labels

_DROPOUT, _EPOCHS, _LEARNING_RATE, _BATCH = 0.5, 100, 0.02, 15  # Table 4


def predict(network: str, train: Floats, labels: Labels, test: Floats) -> Labels:
    """Fit the network on `train` from a fixed seed, and return its label for each of `test`."""
    torch.set_num_threads(1)  # the folds already take a core each
    torch.set_flush_denormal(True)  # a fitted network's gradients get tiny, and those are slow
    try:
        torch.manual_seed(0)
        classes, targets = np.unique(labels, return_inverse=True)
        inputs = _standardised(train)
        model = BUILDERS[network](inputs, len(classes))
        _fit(model, inputs, torch.tensor(targets), nn.CrossEntropyLoss())
        with torch.no_grad():
            return np.asarray(classes[model(_standardised(test)).argmax(dim=1).numpy()])
    finally:
        torch.set_flush_denormal(False)


def mlp(inputs: Tensor, classes: int) -> nn.Sequential:
    """512-128-64, and a layer to the classes."""
    return nn.Sequential(*_hidden(512, 128), *_hidden(128, 64), nn.Linear(64, classes))


def sae(inputs: Tensor, classes: int) -> nn.Sequential:
    """An encoder of 512-128-64 that has learned to reproduce `inputs`, then 64-16 and the classes.

    The decoder, 64-128-512, serves only that first training.
    """
    encoder = nn.Sequential(nn.Linear(512, 128), nn.LeakyReLU(), nn.Linear(128, 64), nn.LeakyReLU())
    decoder = nn.Sequential(nn.Linear(64, 128), nn.LeakyReLU(), nn.Linear(128, 512))
    _fit(nn.Sequential(encoder, decoder), inputs, inputs, nn.MSELoss())
    return nn.Sequential(encoder, *_hidden(64, 16), nn.Linear(16, classes))


def cnn(inputs: Tensor, classes: int) -> nn.Sequential:
    """Convolutions of 5 by 5 to 2, 3 and 3 channels, a pooling, then 1980-32 and the classes."""
    return nn.Sequential(
        *_convolution(1, 2),
        *_convolution(2, 3),
        *_convolution(3, 3),
        nn.MaxPool2d(2, 2),
        nn.Flatten(),
        *_hidden(1980, 32),
        nn.Linear(32, classes),
    ).to(memory_format=torch.channels_last)


BUILDERS: dict[str, Callable[[Tensor, int], nn.Sequential]] = {MLP: mlp, SAE: sae, CNN: cnn}


def _standardised(rows: Floats) -> Tensor:
    """Each window less its own mean, over its own deviation."""
    own = tuple(range(1, rows.ndim))
    centred = rows - rows.mean(axis=own, keepdims=True, dtype=np.float64)
    deviation = centred.std(axis=own, keepdims=True)
    return torch.tensor(centred / np.where(deviation > 0, deviation, 1)).float()


def _hidden(inputs: int, outputs: int) -> Iterable[nn.Module]:
    return nn.Linear(inputs, outputs), nn.LeakyReLU(), nn.Dropout(_DROPOUT)


def _convolution(inputs: int, outputs: int) -> Iterable[nn.Module]:
    return nn.Conv2d(inputs, outputs, 5), nn.LeakyReLU()


def _fit(model: nn.Module, inputs: Tensor, targets: Tensor, loss: nn.Module) -> None:
    """Train with Adam on shuffled batches, and leave the model with its dropout off."""
    optimiser = torch.optim.Adam(model.parameters(), _LEARNING_RATE, fused=True)
    model.train()
    for _ in range(_EPOCHS):
        for batch in torch.randperm(len(inputs)).split(_BATCH):
            optimiser.zero_grad()
            loss(model(inputs[batch]), targets[batch]).backward()
            optimiser.step()
    model.eval()
