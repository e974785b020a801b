"""Learning curves: the same folds and test windows, with fewer windows a class to train on."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from pumpwatch.parallel import map_on_cores
from pumpwatch.window import Indices
from pumpwatch_training.evaluation.cross_validation import Evaluation, fit_and_judge
from pumpwatch_training.fitting.recipes import Splits
from pumpwatch_training.windows import Labels, Progress, WindowTable

SIZES = (2, 4, 8, 16, 32, 64)  # windows a class; the TfEn paper's smallest is 4


def full_size(labels: Labels, splits: Splits) -> int:
    """The most windows of one class that any fold trains on."""
    return int(max(np.unique(labels[train], return_counts=True)[1].max() for train, _ in splits))


def smaller_splits(
    labels: Labels, splits: Splits, most: int, sizes: Sequence[int] = SIZES
) -> dict[int, Splits]:
    """For each size below `most`, the splits with so many random training windows a class.

    Each size includes the windows of the smaller ones.
    """
    sizes = [size for size in ((1, *sizes) if most <= 4 else sizes) if size < most]
    rng = np.random.default_rng(0)
    shuffled = [(rng.permutation(train), test) for train, test in splits]

    def first(train: Indices, size: int) -> Indices:
        drawn = [train[labels[train] == label][:size] for label in np.unique(labels)]
        return np.sort(np.concatenate(drawn))

    return {size: [(first(train, size), test) for train, test in shuffled] for size in sizes}


def learning_curve(
    table: WindowTable, recipe: str, full: Evaluation, progress: Progress
) -> dict[int, Evaluation]:
    """An evaluation for each number of training windows a class. The last is `full`."""
    folds = full.folds
    most, detailed = full_size(table.labels, folds.splits), table.detailed
    splits = [(train[detailed[train]], test[detailed[test]]) for train, test in folds.splits]
    # In a large set, a short recording may have no window that kept its spectra.
    splits = [split for split in splits if len(set(table.labels[split[0]])) == len(table.classes)]
    smaller = smaller_splits(table.labels, splits, most) if splits else {}

    jobs = ((table.only(fit), table.only(test)) for size in smaller for fit, test in smaller[size])
    results = []
    for result in map_on_cores(partial(fit_and_judge, recipe), jobs, slow=True):
        results.append(result)
        progress("Drawing the learning curve", len(results), len(smaller) * len(splits))
    curve = {}
    for index, size in enumerate(smaller):
        labels, verdicts, forced = np.hstack(results[index * len(splits) :][: len(splits)])
        curve[size] = Evaluation(labels, verdicts, forced, folds)
    return curve | {most: full}
