"""How a bundle would judge windows it has not seen: all of it is fitted again in each fold."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pumpwatch.diagnosis.assessment import HEALTHY_FROM, NORMAL, UNKNOWN
from pumpwatch.diagnosis.assessor import Assessor
from pumpwatch.diagnosis.bundle import Bundle
from pumpwatch.parallel import map_on_cores
from pumpwatch_training.evaluation.trust import Trust, trust_in
from pumpwatch_training.fitting.bundle import fit_bundle
from pumpwatch_training.fitting.folds import Folds, make_folds
from pumpwatch_training.fitting.recipes import balanced_accuracy, ceemd_of
from pumpwatch_training.windows import Labels, Progress, WindowTable, no_progress


@dataclass(frozen=True, eq=False)
class Evaluation:
    labels: Labels
    verdicts: Labels
    """From the assessor that the agent runs, so they include `unknown`."""
    forced: Labels
    """From the two models alone, which must choose a trained class, as in the papers."""
    folds: Folds

    @property
    def accuracy(self) -> float:
        return balanced_accuracy(self.labels, self.verdicts)

    @property
    def forced_accuracy(self) -> float:
        return balanced_accuracy(self.labels, self.forced)

    @property
    def trust(self) -> Trust:
        return trust_in(self.labels, self.verdicts, self.folds)

    def describe(self) -> str:
        count, folds = len(self.labels), len(self.folds.splits)
        if (self.labels == NORMAL).all():
            return (
                f"{self.accuracy:.1%} of {count} held-out windows judged {NORMAL} ({folds} folds)"
            )
        return (
            f"{self.accuracy:.1%} balanced, on {count} held-out windows in {folds} folds, of which "
            f"{np.sum(self.verdicts == UNKNOWN)} were {UNKNOWN}; {self.forced_accuracy:.1%} when "
            "the models must choose"
        )


def cross_validate(table: WindowTable, recipe: str, progress: Progress = no_progress) -> Evaluation:
    """Fit a bundle on each fold's training windows, and judge its test windows with it.

    Of a large set, only an even spread of a few hundred windows a class is used.
    """
    spread = table.only(table.detailed)
    if all(np.sum(spread.labels == label) >= 2 for label in table.classes):
        table = spread
    table = table.with_ceemd(ceemd_of(recipe, table), progress)
    folds = make_folds(table, cover_speeds=True)
    jobs = ((table.only(train), table.only(test)) for train, test in folds.splits)
    results = []
    for result in map_on_cores(partial(fit_and_judge, recipe), jobs, slow=True):
        results.append(result)
        progress("Cross-validating", len(results), len(folds.splits))
    labels, verdicts, forced = np.concatenate(results, axis=1)
    return Evaluation(labels, verdicts, forced, folds)


def fit_and_judge(recipe: str, fold: tuple[WindowTable, WindowTable]) -> Labels:
    """Fit a bundle on the first table, and `judge_table` on the second."""
    train, test = fold
    return judge_table(fit_bundle(train, recipe)[0], test)


def judge_table(bundle: Bundle, table: WindowTable) -> Labels:
    """[3, window]: label, verdict and forced choice, for the windows that kept their spectra."""
    spread = table.only(table.detailed)
    if all(np.sum(spread.labels == label) >= 2 for label in table.classes):
        table = spread
    table, results = table.with_ceemd(bundle.ceemd), []
    for index in np.unique(table.recording_index):
        recording = table.recordings[index]
        assessor = Assessor(recording.machine, bundle)
        for measurement in table.only(table.recording_index == index).measurements:
            forced, row = NORMAL, measurement.row(table.bandwidth_hz, bundle.ceemd)
            confidence, probabilities = bundle.models.judge(row) if bundle.models else (1.0, {})
            if confidence < HEALTHY_FROM:
                forced = max(probabilities, key=probabilities.__getitem__)
            results.append((recording.label, assessor.judge(measurement).verdict, forced))
    return np.array(results, np.str_).reshape(-1, 3).T
