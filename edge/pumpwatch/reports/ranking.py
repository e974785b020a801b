"""One row for each pump, and their order, for `survey` and `fleet`. Light to import: no numpy."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypeVar

from pumpwatch.diagnosis.assessment import NORMAL, SEVERITIES, Severity
from pumpwatch.diagnosis.trend import URGENCIES, Urgency

Unseen = Literal["dead", "blind", "silent"]


@dataclass(frozen=True)
class PumpRow:
    name: str
    point: str | None = None
    """Where it was measured, if the pump has several points."""
    verdict: str | None = None
    severity: Severity = "ok"
    urgency: Urgency | None = None
    """None if it is not known."""
    reason: str = ""
    advice: str = ""
    urgency_reason: str = ""
    unseen: Unseen | None = None
    """Why nothing is known of the pump now: its monitor has gone, cannot see, or says nothing."""
    troubled: bool = False
    """Its monitor has a problem, such as a stop that may be a lost sensor."""


RankedRow = TypeVar("RankedRow", bound=PumpRow)


def worst_first(rows: Iterable[RankedRow]) -> list[RankedRow]:
    """By severity, then by urgency. Rows that tie keep their order.

    A pump that is not seen ranks with the alarms, after those that are known to stand. Of pumps
    with nothing wrong, those with a troubled monitor come first, and those found normal last.
    """

    def rank(row: PumpRow) -> tuple[int, int, int, bool, bool]:
        severity = SEVERITIES.index(row.severity)
        tier = SEVERITIES.index("alarm") if row.unseen else severity
        urgency = URGENCIES.index(row.urgency or "none")
        return -tier, -severity, -urgency, not row.troubled, row.verdict == NORMAL

    return sorted(rows, key=rank)
