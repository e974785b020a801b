"""The methods that `compare` tries. Each is fitted on one sample and tested on another."""

from dataclasses import dataclass
from importlib import import_module

from sklearn import config_context
from sklearn.decomposition import PCA, KernelPCA
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from pumpwatch.window import Floats, Indices
from pumpwatch_training.compare.rivals import NETWORK_INPUTS, TFEN
from pumpwatch_training.evaluation.cross_validation import fit_and_judge
from pumpwatch_training.fitting.folds import make_folds
from pumpwatch_training.fitting.recipes import RECIPES, rfe_ranks, tuned_svm
from pumpwatch_training.windows import Labels, WindowTable

RFE = "RFE"
SELECTIONS = (RFE, "PCA", "kernel PCA", "no selection")
_COMPONENTS = 5  # the paper does not say; its RFE kept five


@dataclass(frozen=True, eq=False)
class RivalFeatures:
    """Windows, with each rival's features [window, feature]."""

    table: WindowTable
    features: dict[str, Floats]

    @property
    def entropies(self) -> list[str]:
        return [name for name in self.features if name not in NETWORK_INPUTS.values()]

    def only(self, chosen: Indices) -> "RivalFeatures":
        features = {name: rows[chosen] for name, rows in self.features.items()}
        return RivalFeatures(self.table.only(chosen), features)

    def ranks(self, entropy: str) -> Indices:
        """RFE's rank for each mode of an entropy, cross-validated within these windows."""
        return rfe_ranks(self.features[entropy], self.table.labels, make_folds(self.table).splits)


@dataclass(frozen=True, eq=False)
class FoldPredictions:
    """What each method predicts for the test windows of one fold."""

    labels: Labels
    predicted: dict[str, Labels]
    """By method."""
    tfen_ranks: Indices


def entropy_method(entropy: str, selection: str = RFE) -> str:
    return f"{entropy}, {selection}"


def recipe_method(recipe: str, *, agent: bool = False) -> str:
    """A recipe's name as a method. With `agent`, that of its verdicts, which may be `unknown`."""
    return f"{recipe} recipe" + ", as the agent judges" * agent


def installed_networks() -> tuple[str, ...]:
    """The paper's networks, or none if PyTorch is not installed."""
    try:
        import_module("torch")
    except ModuleNotFoundError:
        return ()
    return tuple(NETWORK_INPUTS)


def predict_fold(
    job: tuple[RivalFeatures, RivalFeatures, tuple[str, ...]], networks: tuple[str, ...] = ()
) -> FoldPredictions:
    """Fit every method, with the given selections, on the first sample; try it on the second."""
    train, test, selections = job
    labels, predicted = train.table.labels, {}
    # Thousands of tiny fits spend most of their time in scikit-learn's checks.
    with config_context(skip_parameter_validation=True, assume_finite=True):
        ranks = {entropy: train.ranks(entropy) for entropy in train.entropies}
        for entropy in train.entropies:
            rows = train.features[entropy]
            for selection in selections:
                svm = tuned_svm(rows, labels, [])
                model = make_pipeline(selector(selection, ranks[entropy], len(rows)), svm)
                model.fit(rows, labels)
                predicted[entropy_method(entropy, selection)] = model.predict(
                    test.features[entropy]
                )
        for recipe in RECIPES:
            _, verdicts, forced = fit_and_judge(recipe, (train.table, test.table))
            predicted |= {
                recipe_method(recipe): forced,
                recipe_method(recipe, agent=True): verdicts,
            }
    for network in networks:
        from pumpwatch_training.compare.networks import predict

        inputs = NETWORK_INPUTS[network]
        predicted[network] = predict(network, train.features[inputs], labels, test.features[inputs])
    return FoldPredictions(test.table.labels, predicted, ranks[TFEN])


def selector(selection: str, ranks: Indices, windows: int) -> Pipeline:
    """An unfitted pipeline that selects from raw features and standardises the result."""
    components = min(_COMPONENTS, windows - 1)
    steps = {
        RFE: FunctionTransformer(lambda rows: rows[:, ranks == 1]),
        "PCA": PCA(components),
        "kernel PCA": KernelPCA(components, kernel="rbf", random_state=0),
        "no selection": "passthrough",
    }
    return make_pipeline(StandardScaler(), steps[selection], StandardScaler())
