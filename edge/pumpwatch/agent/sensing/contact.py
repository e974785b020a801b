"""What the pump-running contact adds to a window's assessment."""

from dataclasses import dataclass, replace

from pumpwatch.diagnosis.assessment import NORMAL, SENSOR_FAULT, STOPPED, Assessment
from pumpwatch.window import WINDOW_S

_DOUBT_S = 60.0  # far longer than a coasting pump feels like a running one
_BROKEN_CONTACT = (
    "The running contact is open, but the pump vibrates as it does when it runs. "
    "The contact is ignored until it closes. Check it and its wiring."
)


def as_stopped(assessment: Assessment, reason: str, advice: str = "") -> Assessment:
    """The assessment with its verdict replaced by `stopped`, for the given reason."""
    return replace(
        assessment,
        verdict=STOPPED,
        health=None,
        severity="ok",
        basis="stopped",
        reason=reason,
        advice=advice,
    )


def as_unfelt(assessment: Assessment, evidence: str) -> Assessment:
    """A stop made a sensor fault, because `evidence` says that the pump runs."""
    return replace(
        assessment,
        verdict=SENSOR_FAULT,
        basis="sensor",
        reason=f"{evidence}, but the sensor feels no vibration",
        advice="check that the sensor is still on the pump, and that the shaft turns",
    )


@dataclass(frozen=True)
class Contact:
    """The pump-running contact. A broken wire reads as open, so it is checked."""

    closed_s: float | None = None
    """How long it has said that the pump runs; None if none is wired."""
    doubt_s: float = 0.0
    """How long it has been open while the pump felt just as it does when it runs."""

    @property
    def problem(self) -> str | None:
        return _BROKEN_CONTACT if self.doubt_s >= _DOUBT_S else None

    @property
    def says_stopped(self) -> bool:
        return self.closed_s == 0 and not self.problem

    @property
    def closed(self) -> bool | None:
        """None if none is wired, or it is broken."""
        return None if self.closed_s is None or self.problem else self.closed_s > 0

    def read(self, closed: bool | None, elapsed_s: float) -> "Contact":
        if closed:
            return Contact((self.closed_s or 0.0) + elapsed_s)
        return self if closed is None else replace(self, closed_s=0.0)

    def checked_against(self, assessment: Assessment) -> "Contact":
        """Count the time for which it is open while the pump reads as running normally.

        Once found broken it stays so until it closes; otherwise a fault would make it trusted.
        """
        if not self.says_stopped:
            return self
        change_s = WINDOW_S if assessment.verdict == NORMAL else -WINDOW_S
        return replace(self, doubt_s=max(self.doubt_s + change_s, 0.0))

    def applied_to(self, assessment: Assessment, run_up_s: float) -> Assessment:
        if self.closed_s is None or self.problem or assessment.verdict == SENSOR_FAULT:
            return assessment
        # What a standing pump feels is its neighbours, but never past the level limits.
        if not self.closed_s and assessment.running and not assessment.level.rough:
            advice = "if the pump is running, check the contact and its wiring"
            return as_stopped(assessment, "the running contact is open", advice)
        if self.closed_s > run_up_s and assessment.basis == "stopped":
            return as_unfelt(assessment, "the running contact is closed")
        return assessment
