"""Where a set of windows lies in feature space, and how far from it a new one may stray.

The windows are split into clusters, such as duties. A cluster has a centre and a scale for each
feature. A window's score in a group of features is the RMS of its scaled distances, and each
group's limit comes from windows that were held out of the centre and the scale.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pumpwatch.diagnosis.container import Container
from pumpwatch.diagnosis.measure.features import SPREADS
from pumpwatch.window import Floats, Indices

_PRIOR_WINDOWS = 4  # weight of the prior scatter
_LEAST_SPREAD = 0.7  # of the usual one: smaller changes are everyday drift, however steady the data
_CLIP = 12.0  # so that one wild feature cannot decide alone in a large group
_MARGIN = 1.25  # over the worst held-out score
_UNSEEN = 5.0  # variance between occasions, as a multiple of that within one, before any is seen
_ENOUGH = 6  # occasions; however many one day holds, they do not show the next season


@dataclass(frozen=True, eq=False)
class ClusterModel:
    groups: NDArray[np.bool_]
    """[group, feature]: which of all `FEATURES` each group scores."""
    centres: Floats
    """[cluster, feature], NaN for a feature that the cluster's windows lacked."""
    scales: Floats
    limits: Floats
    """[cluster, group]"""

    def nearest(self, row: Floats) -> tuple[int, float]:
        """The closest cluster, and its worst group's score as a multiple of the limit."""
        worst = (_scores((row - self.centres) / self.scales, self.groups) / self.limits).max(axis=1)
        cluster = int(worst.argmin())
        return cluster, float(worst[cluster])

    def covers(self, row: Floats) -> bool:
        return self.nearest(row)[1] <= 1

    def distance(self, row: Floats) -> float:
        """The RMS of the groups' scores in the closest cluster, whatever its limits are."""
        scores = _scores((row - self.centres) / self.scales, self.groups)
        return float(np.sqrt((scores**2).mean(axis=1).min()))

    def covers_plainly(self, row: Floats) -> bool:
        """As `covers`, by the least limits that a cluster with enough occasions can have."""
        least = _by_chance(self.centres, self.groups) * np.sqrt(1 + _UNSEEN / _ENOUGH)
        return replace(self, limits=np.minimum(self.limits, least)).covers(row)

    def only(self, clusters: Indices) -> "ClusterModel":
        parts = (self.centres, self.scales, self.limits)
        return ClusterModel(self.groups, *(part[clusters] for part in parts))

    def joined(self, other: "ClusterModel") -> "ClusterModel":
        pairs = (
            (self.centres, other.centres),
            (self.scales, other.scales),
            (self.limits, other.limits),
        )
        return ClusterModel(self.groups, *map(np.concatenate, pairs))

    def members(self, prefix: str) -> dict[str, NDArray[Any]]:
        """Its arrays for a container whose manifest lists `NAMES` as "features"."""
        return {prefix + name: array for name, array in vars(self).items()}

    @classmethod
    def read(cls, container: Container, prefix: str) -> "ClusterModel":
        groups = container.feature_table(prefix + "groups", False)
        centres = container.feature_table(prefix + "centres", np.nan)
        scales = container.feature_table(prefix + "scales", np.nan)
        limits = container.array(prefix + "limits", len(centres), len(groups))
        if scales.shape != centres.shape or not (limits.size and np.isfinite(limits).all()):
            raise ValueError("its limits are not numbers")
        return cls(groups, centres, scales, limits)


def fit_cluster_model(
    rows: Floats,
    occasions: Indices,
    clusters: Sequence[Indices],
    groups: NDArray[np.bool_],
    *,
    shared_scale: Floats | None = None,
    tight: bool = False,
) -> ClusterModel:
    """An occasion is a recording, or a stretch of a long one; its windows are held out together.

    A limit allows for the occasions not yet seen, the more so the fewer there were. A `tight` one
    covers only what was seen.
    """
    by_chance = _by_chance(rows, groups)

    def centre_and_scale(windows: Floats) -> tuple[Floats, Floats]:
        scale = pooled_scale([windows]) if shared_scale is None else shared_scale
        return windows.mean(axis=0, dtype=np.float64), scale

    fitted = []
    for members in clusters:
        windows = rows[members]
        _, order = np.unique(occasions[members], return_inverse=True)
        count = int(order.max()) + 1
        if count == 1:
            order = np.arange(len(members))
        folds = order * min(int(order.max()) + 1, 10) // (order.max() + 1)
        held_out: list[Floats] = [np.zeros((1, len(groups)))]
        for fold in range(folds.max() + 1 if len(members) > 1 else 0):
            centre, scale = centre_and_scale(windows[folds != fold])
            held_out.append(_scores((windows[folds == fold] - centre) / scale, groups))
        worst = np.quantile(np.concatenate(held_out), 0.995, axis=0)
        limit = np.maximum(_MARGIN * worst, by_chance * np.sqrt(1 + _UNSEEN / min(count, _ENOUGH)))
        fitted.append(
            (*centre_and_scale(windows), np.maximum(worst, by_chance) if tight else limit)
        )
    return ClusterModel(groups, *map(np.array, zip(*fitted, strict=True)))


def pooled_scale(sets: Sequence[Floats]) -> Floats:
    """Each feature's deviation within the sets, drawn towards its usual one if they are small."""
    squares = sum(rows.var(axis=0, dtype=np.float64) * len(rows) for rows in sets)
    freedom = sum(len(rows) - 1 for rows in sets)
    variance = (squares + _PRIOR_WINDOWS * SPREADS**2) / (freedom + _PRIOR_WINDOWS)
    return np.asarray(np.sqrt(variance + (_LEAST_SPREAD * SPREADS) ** 2))


def _by_chance(rows: Floats, groups: NDArray[np.bool_]) -> Floats:
    """The score that each group reaches by chance: a few features scatter more in RMS than many."""
    sizes = np.maximum(groups @ np.isfinite(rows).any(axis=0).astype(int), 1)
    return np.asarray(1 + 2 / np.sqrt(sizes))


def _scores(distances: Floats, groups: NDArray[np.bool_]) -> Floats:
    """[row, group]. Features that either side lacks are left out."""
    known, members = np.isfinite(distances).astype(float), groups.T.astype(float)
    squares = np.fmin(distances**2, _CLIP**2) * known
    return np.asarray(np.sqrt(squares @ members / np.maximum(known @ members, 1)))
