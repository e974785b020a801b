"""Which features and models a recipe takes. Each does its own scaling and selection."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import RFE, RFECV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from pumpwatch.diagnosis.assessment import NORMAL
from pumpwatch.diagnosis.baseline.cluster_model import pooled_scale
from pumpwatch.diagnosis.measure.features import (
    LIGHT_CEEMD,
    NAMES,
    PAPER_CEEMD,
    CeemdSetting,
    Columns,
    columns_of,
)
from pumpwatch.window import Floats, Indices
from pumpwatch_training.fitting.folds import Folds, make_folds
from pumpwatch_training.windows import Labels, WindowTable

Splits = list[tuple[Indices, Indices]]

TO_CHOOSE, _TO_FIT = 60, 400  # windows a class; more cost time, and change little
_LEAST_TO_CHOOSE = 8  # windows a class; a choice made on fewer would follow noise
_CLEARLY_BETTER = 0.02  # balanced accuracy by which a rival must beat the softmax
_ENTROPY_SHRINKAGE = 0.3  # tested best on other rigs than the pump; see docs/compare.md
_LEAST_TFEN_SCATTER = 1e-3  # nats; TfEn is computed no finer than this
_SVM_GRID = {"svc__C": [1.5, 0.5, 5, 15, 50], "svc__gamma": ["auto", 0.03, 1]}  # ties: the paper's


@dataclass(frozen=True, eq=False)
class Fitted:
    columns: Columns
    health: Pipeline
    fault: Pipeline
    selected: str
    """What was chosen, in words."""
    ranking: dict[str, int] = field(default_factory=dict)
    """RFE's rank for each feature it considered; 1 means kept."""


def fit_tfen(table: WindowTable) -> Fitted:
    """The TfEn paper: ten TfEn, linear-SVM RFE sized by cross-validation, an RBF SVM by grid."""
    columns = columns_of("tfen", "late_tfen")
    rows, labels, folds = _to_choose(table)
    ranks = rfe_ranks(rows[:, columns], labels, folds.splits)
    kept = columns[ranks == 1]
    svm = tuned_svm(rows[:, kept], labels, folds.splits)
    rows, labels = _to_fit(table, kept)
    return Fitted(
        kept,
        _logistic_health(rows, labels),
        make_pipeline(StandardScaler(), _calibrated(svm, len(rows))).fit(rows, labels),
        f"{', '.join(NAMES[c] for c in kept)} by RFE; RBF SVM with C={svm.C}, gamma={svm.gamma}",
        _named(columns, ranks),
    )


def fit_entropy(table: WindowTable) -> Fitted:
    """The variants of TfEn, of the window, its steady modes and its bands, in one shrinkage LDA."""
    columns = _measured(table, columns_of("tfen_variant"))
    rows, labels = _to_fit(table, columns)
    scaler, name, classifier = StandardScaler().fit(rows), "softmax", _softmax()
    if len(rows) > len(table.classes):  # otherwise there is no scatter within a class to learn
        variances = [rows[labels == label].var(axis=0) for label in table.classes]
        scaler.scale_ = np.maximum(np.sqrt(np.mean(variances, axis=0)), _LEAST_TFEN_SCATTER)
        name, classifier = "shrinkage LDA", _lda(labels, _ENTROPY_SHRINKAGE)
    model = make_pipeline(scaler, classifier.fit(scaler.transform(rows), labels))
    return Fitted(columns, model, model, f"{len(columns)} time-frequency entropies; {name}")


def fit_wavelet(table: WindowTable) -> Fitted:
    """The softmax paper: packet energies and shaft amplitude, PCA to four, two regressions."""
    columns = columns_of("wavelet", "shaft")
    rows, labels = _to_fit(table, columns)
    reduction = make_pipeline(StandardScaler(), PCA(min(4, len(rows) - 1), whiten=True))
    reduced = reduction.fit_transform(rows)
    # The paper's softmax parts faults only; a lone fault needs the healthy class beside it.
    faulty = (labels != NORMAL) | (len(table.classes) == 2)
    health = _softmax(1e3).fit(reduced, _healthy_or_not(labels))  # all but maximum likelihood
    fault = _softmax(10).fit(reduced[faulty], labels[faulty])
    return Fitted(
        columns,
        Pipeline([*reduction.steps, ("health", health)]),
        Pipeline([*reduction.steps, ("fault", fault)]),
        f"8 packet energies and the shaft amplitude, reduced by PCA to {reduced.shape[1]}; softmax",
    )


def fit_default(table: WindowTable) -> Fitted:
    """Every steady feature, halved by RFE if that costs nothing, and the model that tests best."""
    columns = considered = _steady_columns(table)
    rows, labels, folds = _to_choose(table)
    ranks = _halving_ranks(rows, labels, columns)

    def tested(model: str, *, pruned: bool = False) -> float:
        predicted = _held_out_labels(model, rows, labels, folds.splits, columns, pruned=pruned)
        return balanced_accuracy(labels, predicted)

    model = "softmax"
    if enough_to_choose(labels, folds):
        score = tested(model)
        for rival in list(_MODELS)[1:]:
            if score < 1 - _CLEARLY_BETTER and (better := tested(rival)) > score + _CLEARLY_BETTER:
                model, score = rival, better
        if "stretches" not in folds.held_out.values() and tested(model, pruned=True) >= score:
            columns = columns[ranks == 1]

    rows, labels = _to_fit(table, np.arange(len(NAMES)))
    # One logistic model over all classes: faults lie on every side of health, so a single
    # boundary between healthy and faulty would have to run through the middle of them.
    health = _fit_scaled("softmax", rows, labels, columns)
    fault = health if model == "softmax" else _fit_scaled(model, rows, labels, columns)
    pruning = "by RFE" if len(columns) < len(considered) else "(RFE not shown to be harmless)"
    selected = f"{len(columns)} of {len(considered)} features {pruning}; {model}"
    return Fitted(columns, health, fault, selected, _named(considered, ranks))


RECIPES: dict[str, Callable[[WindowTable], Fitted]] = {
    "default": fit_default,
    "tfen": fit_tfen,
    "entropy": fit_entropy,
    "wavelet": fit_wavelet,
}


def ceemd_of(recipe: str, table: WindowTable) -> CeemdSetting:
    """The CEEMD setting of the recipe's models. With health alone there are none."""
    return PAPER_CEEMD if recipe in ("tfen", "entropy") and len(table.classes) > 1 else LIGHT_CEEMD


def softmax_labels(table: WindowTable, splits: Splits) -> Labels:
    """What the default recipe's first choice calls each window while it is held out."""
    rows = table.rows.astype(np.float64)
    return _held_out_labels("softmax", rows, table.labels, splits, _steady_columns(table))


def rfe_ranks(rows: Floats, labels: Labels, splits: Splits) -> Indices:
    """Rank 1 for the subset that cross-validates best; with no splits, for all."""
    if not splits:
        return np.ones(rows.shape[1], np.intp)
    # Whole numbers and a plain scorer, as checking its arguments is most of scikit-learn's time.
    classes = np.unique(labels, return_inverse=True)[1]
    search = RFECV(
        SVC(kernel="linear"), cv=splits, scoring=lambda m, x, y: np.mean(m.predict(x) == y)
    )
    return np.asarray(search.fit(StandardScaler().fit_transform(rows), classes).ranking_)


def tuned_svm(rows: Floats, labels: Labels, splits: Splits) -> SVC:
    """An unfitted RBF SVM for standardised rows; with no splits, at the paper's values."""
    pipeline = make_pipeline(StandardScaler(), SVC(C=1.5, gamma="auto", class_weight="balanced"))
    if splits:
        search = GridSearchCV(pipeline, _SVM_GRID, cv=splits, refit=False).fit(rows, labels)
        pipeline.set_params(**search.best_params_)
    return pipeline[-1]


def balanced_accuracy(labels: Labels, predicted: Labels) -> float:
    return float(
        np.mean([np.mean(predicted[labels == label] == label) for label in np.unique(labels)])
    )


def _softmax(inverse_decay: float = 1.0) -> LogisticRegression:
    return LogisticRegression(C=inverse_decay, class_weight="balanced", max_iter=2000)


def _lda(labels: Labels, shrinkage: float) -> LinearDiscriminantAnalysis:
    classes = len(set(labels))
    return LinearDiscriminantAnalysis("lsqr", shrinkage, priors=np.full(classes, 1 / classes))


def _calibrated(svm: SVC, rows: int) -> CalibratedClassifierCV:
    """The SVM with probabilities, calibrated on its own training rows.

    Held-out rows are too few for that, and would change its predictions.
    """
    everything = np.arange(rows)
    return CalibratedClassifierCV(svm, cv=[(everything, everything)])


_MODELS: dict[str, Callable[[Labels], BaseEstimator]] = {
    "softmax": lambda labels: _softmax(),
    "shrinkage LDA": lambda labels: _lda(labels, 0.5),
    "RBF SVM": lambda labels: _calibrated(SVC(C=10, class_weight="balanced"), len(labels)),
}


def _scaler(rows: Floats, labels: Labels, columns: Columns) -> StandardScaler:
    """A fitted scaler that divides by the scatter within classes, not by the overall one."""
    scaler = StandardScaler().fit(rows[:, columns])
    scaler.scale_ = pooled_scale([rows[labels == label] for label in np.unique(labels)])[columns]
    return scaler


def _fit_scaled(model: str, rows: Floats, labels: Labels, columns: Columns) -> Pipeline:
    scaler = _scaler(rows, labels, columns)
    return make_pipeline(
        scaler, _MODELS[model](labels).fit(scaler.transform(rows[:, columns]), labels)
    )


def _steady_columns(table: WindowTable) -> Columns:
    columns = columns_of(
        table.spectrum_family, "waveform", "tone", "line", "wavelet", "tfen", "mode_share"
    )
    return _measured(table, columns)


def _measured(table: WindowTable, columns: Columns) -> Columns:
    return columns[np.isfinite(table.rows[:, columns]).all(axis=0)]


def enough_to_choose(labels: Labels, folds: Folds) -> bool:
    fewest = int(np.unique(labels, return_counts=True)[1].min())
    return bool(folds.splits) and fewest >= _LEAST_TO_CHOOSE


def _held_out_labels(
    model: str,
    rows: Floats,
    labels: Labels,
    splits: Splits,
    columns: Columns,
    *,
    pruned: bool = False,
) -> Labels:
    predicted = np.empty_like(labels)
    for train, test in splits:
        used = columns
        if pruned:
            used = columns[_halving_ranks(rows[train], labels[train], columns) == 1]
        predicted[test] = _fit_scaled(model, rows[train], labels[train], used).predict(
            rows[test][:, used]
        )
    return predicted


def _halving_ranks(rows: Floats, labels: Labels, columns: Columns) -> Indices:
    scaled = _scaler(rows, labels, columns).transform(rows[:, columns])
    return np.asarray(RFE(SVC(kernel="linear"), step=0.125).fit(scaled, labels).ranking_)


def _healthy_or_not(labels: Labels) -> Labels:
    return np.where(labels == NORMAL, NORMAL, "fault")


def _logistic_health(rows: Floats, labels: Labels) -> Pipeline:
    return make_pipeline(StandardScaler(), _softmax(10)).fit(rows, _healthy_or_not(labels))


def _to_choose(table: WindowTable) -> tuple[Floats, Labels, Folds]:
    table = table.thinned(TO_CHOOSE)
    return table.rows.astype(np.float64), table.labels, make_folds(table)


def _to_fit(table: WindowTable, columns: Columns) -> tuple[Floats, Labels]:
    table = table.thinned(_TO_FIT)
    return table.rows[:, columns].astype(np.float64), table.labels


def _named(columns: Columns, ranks: Indices) -> dict[str, int]:
    return {NAMES[column]: int(rank) for column, rank in zip(columns, ranks, strict=True)}
