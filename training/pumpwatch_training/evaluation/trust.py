"""Whether to trust a model, from its verdicts on held-out windows, in one sentence."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pumpwatch.diagnosis.assessment import CHANGED, NO_FINDING, NORMAL, SENSOR_FAULT, STOPPED
from pumpwatch.diagnosis.caution import GOOD_FROM, USABLE_FROM, Caution
from pumpwatch.reports.wording import Tone
from pumpwatch.window import WINDOW_S
from pumpwatch_training.fitting.folds import Folds
from pumpwatch_training.fitting.recipes import balanced_accuracy
from pumpwatch_training.windows import Labels

# With no error in this many windows, the true rate is under 1 in 10 at 95%: the rule of three.
_ENOUGH_WINDOWS = 30


@dataclass(frozen=True)
class Trust:
    headline: str
    findings: str
    """A clause with the seconds tested, the false alarms, missed faults and weakest class."""
    tone: Tone
    caution: Caution | None

    @property
    def sentence(self) -> str:
        return f"{self.headline}: {self.findings}."

    def doubting(self, cautions: Sequence[str]) -> "Trust":
        """A good score means little if recordings that are labelled healthy do not look it."""
        if self.caution or not cautions:
            return self
        return replace(self, headline="Check the healthy recordings", tone="warning")


def trust_in(labels: Labels, verdicts: Labels, folds: Folds, subject: str = "the model") -> Trust:
    """A fault that is flagged under another name is not missed, but it is not right either."""
    classes, counts = np.unique(labels, return_counts=True)
    quiet = {NORMAL, NO_FINDING, STOPPED, SENSOR_FAULT} | ({CHANGED} - set(classes))
    healthy, flagged = labels == NORMAL, ~np.isin(verdicts, list(quiet))
    right = {name: verdicts[labels == name] == name for name in classes.tolist()}
    weakest = min(right, key=lambda name: right[name].mean())
    name, least = weakest.replace("_", " "), float(right[weakest].mean())
    findings = (
        f"on {len(labels) * WINDOW_S:,g} seconds of held-out recordings, {subject} gave "
        "false alarms on "
        f"{_counted(flagged[healthy])} healthy windows"
    )
    if healthy.all():
        findings += ", and there were no faults to miss"
    else:
        findings += f", missed {_counted(~flagged[~healthy])} faulty ones, and "
        findings += (
            "got every class right"
            if least == 1
            else f"was weakest on {name}, with {_counted(right[weakest])} right"
        )
    if least < GOOD_FROM:
        why = f"it got only {_counted(right[weakest])} held-out {name} windows right"
        if balanced_accuracy(labels, verdicts) < USABLE_FROM:
            return Trust("Not to be relied on", findings, "alarm", Caution(why, True))
        return Trust("Use with caution", findings, "warning", Caution(why))
    if counts.min() < _ENOUGH_WINDOWS or "stretches" in folds.held_out.values():
        return Trust("Promising, but on little evidence", findings, "neutral", None)
    if healthy.all():
        return Trust("Quiet on health, untested on faults", findings, "neutral", None)
    return Trust("Did well in its test", findings, "ok", None)


def _counted(marks: Iterable[bool]) -> str:
    listed = list(marks)
    return f"{sum(listed):,} of {len(listed):,}"
