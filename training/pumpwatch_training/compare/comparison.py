"""The TfEn paper's study on a user's data, on folds made as training makes them."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

import numpy as np

from pumpwatch.diagnosis.assessment import NORMAL
from pumpwatch.diagnosis.measure.features import PAPER_CEEMD
from pumpwatch.errors import PumpwatchError
from pumpwatch.parallel import cores, map_on_cores
from pumpwatch.recordings.manifest import Entry
from pumpwatch.window import Floats, Indices
from pumpwatch_training.compare.contenders import (
    RFE,
    SELECTIONS,
    FoldPredictions,
    RivalFeatures,
    installed_networks,
    predict_fold,
)
from pumpwatch_training.compare.published import PUBLISHED_SIZES
from pumpwatch_training.compare.rivals import extract, paper_window_s
from pumpwatch_training.evaluation.learning_curve import SIZES, full_size, smaller_splits
from pumpwatch_training.fitting.folds import Folds, make_folds
from pumpwatch_training.fitting.recipes import balanced_accuracy
from pumpwatch_training.windows import Labels, Progress, WindowTable, no_progress


@dataclass(frozen=True, eq=False)
class Comparison:
    sample: RivalFeatures
    folds: Folds
    predictions: dict[int, list[FoldPredictions]]
    """By windows a class to train on, rising; then by fold."""
    times_s: dict[str, float]
    """For each feature, the median time that a window takes."""
    networks: tuple[str, ...]
    """Those that were run: none without PyTorch."""

    @property
    def sizes(self) -> list[int]:
        return list(self.predictions)

    @property
    def tfen_ranks(self) -> Floats:
        """[fold, mode]."""
        return np.array([fold.tfen_ranks for fold in self.predictions[self.sizes[-1]]], np.float64)

    def predicted(self, method: str, size: int | None = None) -> tuple[Labels, Labels]:
        """Every window's label, and the method's prediction for it while it was held out."""
        folds = self.predictions[size or self.sizes[-1]]
        return np.hstack([f.labels for f in folds]), np.hstack([f.predicted[method] for f in folds])

    def accuracy(self, method: str, size: int | None = None) -> float:
        return balanced_accuracy(*self.predicted(method, size))


def check_classes(entries: Sequence[Entry]) -> None:
    """Raise PumpwatchError if there is no fault to tell from health. Reads no recording."""
    if all(entry.label == NORMAL for entry in entries):
        raise PumpwatchError(
            f"all recordings are labelled {NORMAL}, so there are no classes to tell apart. "
            "Add recordings of a fault, or use `pumpwatch train`, which needs none."
        )


def compare(
    table: WindowTable,
    most_windows: int,
    progress: Progress = no_progress,
    *,
    paper_ceemd: bool = False,
) -> Comparison:
    """Cross-validate every method on at most `most_windows` a class.

    With `paper_ceemd`, an estimate of the time that it adds is printed first.
    """
    table = _capped(table, most_windows).with_ceemd(PAPER_CEEMD, progress)
    if paper_ceemd:
        print(_cost_of_paper_ceemd(table), flush=True)
    sample, times_s = _extract(table, progress, paper_ceemd)

    folds = make_folds(table, cover_speeds=True)
    most = full_size(table.labels, folds.splits)
    sizes, networks = sorted({*SIZES, *PUBLISHED_SIZES}), installed_networks()
    sized = smaller_splits(table.labels, folds.splits, most, sizes) | {most: folds.splits}
    # The longest first, so that no core waits at the end.
    order = [(size, split) for size in reversed(sized) for split in sized[size]]
    jobs = (
        (sample.only(train), sample.only(test), SELECTIONS if size == most else (RFE,))
        for size, (train, test) in order
    )
    predictions: dict[int, list[FoldPredictions]] = {size: [] for size in sized}
    work = partial(predict_fold, networks=networks)
    for done, result in enumerate(map_on_cores(work, jobs, slow=True)):
        predictions[order[done][0]].append(result)
        progress("Fitting and testing", done + 1, len(order))
    return Comparison(sample, folds, predictions, times_s, networks)


def _capped(table: WindowTable, most: int) -> WindowTable:
    """At most `most` windows a class, drawn from each part and recording in turn.

    An even stride could skip whole parts.
    """
    parts = np.array(
        [f"part {each.part}" if each.part else str(i) for i, each in enumerate(table.recordings)]
    )
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(table.detailed))
    chosen = []
    for label in table.classes:
        order = shuffled[table.labels[shuffled] == label]
        order = order[_in_turns(table.recording_index[order].tolist())]
        chosen.append(order[_in_turns(parts[table.recording_index[order]].tolist())][:most])
    capped = table.only(np.sort(np.concatenate(chosen)))
    if len(capped.measurements) == len(table.measurements):
        return table
    note = (
        f"{len(capped.measurements):,} of {len(table.measurements):,} windows were used: at most "
        f"{most} a class, spread over its parts and recordings. Bearing lines then have less "
        "evidence than in train. --windows raises the cap."
    )
    return replace(capped, notes=[*table.notes, note])


def _in_turns(groups: Sequence[Hashable]) -> Indices:
    """The order that takes every group's first, then every group's second, and so on."""
    turns: defaultdict[Hashable, Iterator[int]] = defaultdict(count)
    return np.argsort([next(turns[group]) for group in groups], kind="stable")


def _cost_of_paper_ceemd(table: WindowTable) -> str:
    windows, each_s = len(table.measurements), paper_window_s(table.window(0))
    minutes = each_s * -(-windows // cores()) / 60
    return (
        f"EMD-signal takes about {each_s:.0f} s a window here, so {windows} windows will take "
        f"about {max(minutes, 1):.0f} min more. Ctrl-C stops it, and a lower --windows shortens it."
    )


def _extract(
    table: WindowTable, progress: Progress, paper_ceemd: bool
) -> tuple[RivalFeatures, dict[str, float]]:
    work = partial(extract, bandwidth_hz=table.bandwidth_hz, paper_ceemd=paper_ceemd)
    jobs = (
        (table.window(i), table.recording_of(i).machine) for i in range(len(table.measurements))
    )
    results = []
    progress("Computing the rival features", 0, len(table.measurements))
    for result in map_on_cores(work, jobs, slow=True):
        results.append(result)
        progress("Computing the rival features", len(results), len(table.measurements))
    first = results[0]
    features = {name: np.array([r.features[name] for r in results]) for name in first.features}
    times_s = {name: float(np.median([r.times_s[name] for r in results])) for name in first.times_s}
    return RivalFeatures(table, features), times_s
