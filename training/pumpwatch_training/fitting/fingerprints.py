"""How far from its training windows a fault may still be named."""

import numpy as np

from pumpwatch.diagnosis.assessment import NORMAL
from pumpwatch.diagnosis.baseline.cluster_model import ClusterModel, fit_cluster_model, pooled_scale
from pumpwatch.diagnosis.baseline.clusters import find_clusters
from pumpwatch.diagnosis.measure.features import columns_of, family_mask
from pumpwatch_training.fitting.folds import make_folds
from pumpwatch_training.fitting.recipes import TO_CHOOSE, enough_to_choose, softmax_labels
from pumpwatch_training.windows import WindowTable

# Beside the whole spectrum, the few features that part faults with the same broad shape:
# unbalance from misalignment, and one race from the other.
_BESIDE_SPECTRUM = ("tone", "line")
_WRONG_NAMES = 0.05  # share of the held-out windows that may be given another class's name


def fit_fingerprints(table: WindowTable) -> dict[str, ClusterModel]:
    """For each fault, the region of features in which a window may be given its name."""
    return _fit(table, tight=False)


def fit_close_fingerprints(table: WindowTable) -> dict[str, ClusterModel]:
    """Regions tight around the training windows, if the wide ones misname what is held out."""
    return _fit(table, tight=True) if _misnames(table.thinned(TO_CHOOSE)) else {}


def _misnames(table: WindowTable) -> bool:
    folds = make_folds(table)
    if not enough_to_choose(table.labels, folds):
        return False
    predicted = softmax_labels(table, folds.splits)
    suspects = (predicted != table.labels) & (predicted != NORMAL)
    wrong = 0
    for train, test in folds.splits:
        if suspects[test].any():
            known = _fit(table.only(train), tight=False)
            wrong += sum(known[predicted[i]].covers(table.rows[i]) for i in test[suspects[test]])
    return wrong > _WRONG_NAMES * len(predicted)


def _fit(table: WindowTable, *, tight: bool) -> dict[str, ClusterModel]:
    """Cluster each fault's spectra. The scale is pooled, as one class may have too few windows."""
    rows, occasions = table.rows, table.occasions
    family, clusters = table.spectrum_family, {}
    groups = np.array([family_mask(each) for each in (family, *_BESIDE_SPECTRUM)])
    for label in table.classes:
        members = np.flatnonzero(table.labels == label)
        found = find_clusters(rows[members], occasions[members], columns_of(family), tight=tight)
        clusters[label] = [members[cluster] for cluster in found]
    scale = pooled_scale([rows[cluster] for found in clusters.values() for cluster in found])
    return {
        label: fit_cluster_model(rows, occasions, found, groups, shared_scale=scale, tight=tight)
        for label, found in clusters.items()
        if label != NORMAL
    }
