"""Cross-validation folds that keep together whatever could leak from training into testing."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from pumpwatch.diagnosis.assessment import NORMAL
from pumpwatch.diagnosis.baseline.speeds import PAST_LEARNED, speed_groups
from pumpwatch.diagnosis.measure.features import RPM
from pumpwatch.window import Floats, Indices
from pumpwatch_training.windows import WindowTable

_MOST_FOLDS = 5
_HELD_OUT = ("parts", "recordings", "stretches")  # strongest first
_NO_FOLD = -1  # of a window that every fold trains on


@dataclass(frozen=True, eq=False)
class Folds:
    splits: list[tuple[Indices, Indices]]
    """Training and test windows; empty if some class has only one window."""
    held_out: dict[str, str]
    """For each label, the largest unit that could be kept whole."""
    untested: int = 0
    """How many healthy windows every fold trains on, so that it covers all the speeds."""

    def describe(self) -> str:
        """Sentences on what was held out for each class, and what the estimate therefore shows."""
        meaning = {
            "parts": "whole parts were held out, so it shows how well another part is recognised",
            "recordings": "whole recordings were held out, but there are not two named parts, so "
            "it shows the same condition again, and may not carry to another bearing or event",
            "stretches": "no whole recording could be held out, so each was tested on other "
            "stretches of itself; this is the weakest estimate, and is likely too high",
        }
        labels = {u: [k for k, v in self.held_out.items() if v == u] for u in _HELD_OUT}
        sentences = [
            f"For {'every class' if len(names) == len(self.held_out) else ', '.join(names)}, "
            f"{meaning[unit]}."
            for unit, names in labels.items()
            if names
        ]
        if self.untested:
            sentences.append(
                f"{self.untested:,} healthy windows were not tested, because without them the "
                "slowest or the fastest speed could not be judged; record those speeds again to "
                "test them."
            )
        return " ".join(sentences)


def make_folds(table: WindowTable, *, cover_speeds: bool = False) -> Folds:
    """Up to five folds, with every class in every training set.

    A class is split by parts if it has several, else by recordings, else into stretches.
    A bundle judges only between its healthy speeds. With `cover_speeds`, a healthy part, recording
    or stretch that alone has the slowest or the fastest is therefore never held out.
    """
    labels = table.labels
    fold_of: dict[Hashable, int] = {}  # shared, as one part may be healthy first and faulty later
    fold = np.zeros(len(labels), np.intp)
    held_out = {}
    for label in table.classes:
        members = np.flatnonzero(labels == label)
        indices = table.recording_index[members].tolist()
        parts = [table.recordings[index].part for index in indices]
        stretches = np.arange(len(members)) * min(len(members), _MOST_FOLDS) // len(members)
        units: tuple[Sequence[Hashable], ...] = (
            [part or index for part, index in zip(parts, indices, strict=True)],
            indices,
            [(label, stretch) for stretch in stretches.tolist()],
        )
        for name, groups in zip(_HELD_OUT, units, strict=True):
            fold[members] = _deal(groups, fold_of)
            held_out[label] = "recordings" if name == "parts" and not all(parts) else name
            if cover_speeds and label == NORMAL:
                needed = _needed_for_speeds(table.rows[members, RPM], groups, fold[members])
                if name != "stretches" or not needed.all():
                    fold[members[needed]] = _NO_FOLD
            if np.ptp(fold[members]):
                break
        else:
            return Folds([], held_out)
    tests = [fold == index for index in np.unique(fold[fold != _NO_FOLD])]
    splits = [(np.flatnonzero(~test), np.flatnonzero(test)) for test in tests]
    return Folds(splits, held_out, int(np.sum(fold == _NO_FOLD)))


def _needed_for_speeds(
    rpms: Floats, groups: Sequence[Hashable], fold: Indices
) -> NDArray[np.bool_]:
    """Which windows are in a group whose fold would take the slowest or fastest speed with it."""
    learned = [rpms[group] for group in speed_groups(rpms) if np.isfinite(rpms[group]).all()]
    needed: set[Hashable] = set()
    if learned and (high := learned[-1].max()) > PAST_LEARNED * (low := learned[0].min()):
        for end in (rpms <= low * PAST_LEARNED, rpms >= high / PAST_LEARNED):
            for index in np.unique(fold[end]):
                if np.sum(end & (fold != index)) < 2:  # one window is not learned as a speed
                    needed.update(compress(groups, end & (fold == index)))
    return np.array([group in needed for group in groups])


def _deal(groups: Sequence[Hashable], fold_of: dict[Hashable, int]) -> list[int]:
    """Give each new group to the fold that has the fewest of this class's windows."""
    sizes, loads = Counter(groups), np.zeros(_MOST_FOLDS)
    for group in sorted(sizes, key=lambda group: group not in fold_of):
        loads[fold_of.setdefault(group, int(loads.argmin()))] += sizes[group]
    return [fold_of[group] for group in groups]
