"""What is wrong now, in the words that events, the status and the page share."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from pumpwatch.agent.alarms.state_machine import AlarmState
from pumpwatch.diagnosis.assessment import SENSOR_FAULT, SEVERITIES, Assessment, Severity

if TYPE_CHECKING:
    from pumpwatch.settings.hardware import TemperatureSettings


@dataclass(frozen=True)
class PresentFinding:
    severity: Severity = "ok"
    reason: str = ""
    advice: str = ""
    fault: str | None = None
    """The verdict, if the vibration has a finding. A hot bearing has no verdict."""

    @property
    def text(self) -> str:
        """The verdict, reason and advice as one text, for the log."""
        words = as_sentences(self.reason, self.advice)
        return f"{self.fault}: {words}" if self.fault else words

    def laid_over(self, assessment: Assessment) -> Assessment:
        return replace(assessment, severity=self.severity, reason=self.reason, advice=self.advice)


def as_sentences(*phrases: str) -> str:
    """A reason and its advice, as sentences."""
    return " ".join(f"{phrase[0].upper()}{phrase[1:]}." for phrase in phrases if phrase)


def vibration_finding(assessment: Assessment | None, alarms: AlarmState) -> PresentFinding:
    """The latest window's finding, with how often it has shown if it comes and goes."""
    if assessment is None:
        return PresentFinding()
    reason, recurrence = assessment.reason, alarms.vibration.recurrence
    if recurrence.active and assessment.running and not alarms.vibration.warning.active:
        share = f"{recurrence.found_s:.0f} s of the last {recurrence.running_s:.0f} s of running"
        if assessment.abnormal:
            reason = f"{reason}; it comes and goes ({share})"
        else:
            reason = f"a finding comes and goes ({share}); at this moment, {reason}"
    fault = assessment.verdict if assessment.abnormal else None
    return PresentFinding(assessment.severity, reason, assessment.advice, fault)


def present_finding(
    assessment: Assessment | None,
    alarms: AlarmState,
    temperature_c: float | None,
    limits: TemperatureSettings,
) -> PresentFinding:
    """Vibration and temperature together, the worse first."""
    vibration = vibration_finding(assessment, alarms)
    if temperature_c is None or temperature_c < limits.warning_c:
        return vibration
    severity: Severity = "alarm" if temperature_c >= limits.alarm_c else "warning"
    limit_c = limits.alarm_c if severity == "alarm" else limits.warning_c
    heat = PresentFinding(
        severity,
        f"the bearing is at {temperature_c:.0f} C, past its {severity} limit of {limit_c:g} C",
        "check the bearing's lubrication and cooling",
    )
    if not (vibration.fault or (assessment and assessment.verdict == SENSOR_FAULT)):
        return heat
    both = sorted((heat, vibration), key=lambda each: -SEVERITIES.index(each.severity))
    return PresentFinding(
        both[0].severity,
        "; ".join(each.reason for each in both),
        "; ".join(each.advice for each in both if each.advice),
        vibration.fault,
    )
