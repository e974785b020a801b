"""What pumpwatch concludes from one window. Light to import: no numpy."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from pumpwatch.diagnosis.measure.level import Level

if TYPE_CHECKING:
    from pumpwatch.diagnosis.measure.measurement import Measurement

NORMAL = "normal"
NO_FINDING = "no_finding"
UNKNOWN = "unknown"
STOPPED = "stopped"
SENSOR_FAULT = "sensor_fault"
BEARING = "bearing"  # damage whose part cannot be named
ROTOR = "rotor"  # vibration that is mostly at once or twice shaft speed
CHANGED = "changed"  # unlike the baseline, but nothing is worse
RESERVED = (NO_FINDING, UNKNOWN, STOPPED, SENSOR_FAULT, CHANGED)
"""Verdicts that only pumpwatch gives; no class may be labelled so."""

HEALTHY_FROM = 0.8  # the softmax paper's threshold on the confidence value
ALARM_BELOW = 0.5

Severity = Literal["ok", "warning", "alarm"]
SEVERITIES: tuple[Severity, ...] = ("ok", "warning", "alarm")
Basis = Literal["sensor", "stopped", "starting", "level", "baseline", "model", "lines", "none"]
SpeedSource = Literal["measured", "received", "nameplate"]


class Remark(NamedTuple):
    """What changed and by how much, and what to check."""

    reason: str
    advice: str = ""


@dataclass(frozen=True)
class Finding:
    """What one detector says of one component in one window, whether or not anything is wrong."""

    detector: Basis
    component: str
    """The pump as a whole, the rotor, or a bearing by its name."""
    size: float
    unit: str
    """Of `size`."""
    health: float
    """`size` on the scale that all findings share; see `health_between`."""
    fault: str | None = None
    """The verdict that it supports, if it can name one."""
    remarks: tuple[Remark, ...] = ()
    probabilities: dict[str, float] = field(default_factory=dict)
    """The classifier's, by label."""
    tentative: bool = False
    """Its fault is named if something is wrong, and no other finding names one."""
    accepted: bool = False
    """A person has accepted it, so `health` is that of its growth since."""
    sudden_fall: bool = False
    """The pump may be running dry, which cannot wait for a trend."""

    @property
    def severity(self) -> Severity:
        return severity_of(self.health)


class Indicators(NamedTuple):
    """The sizes that are logged and trended. Each is None where it could not be measured."""

    rpm: float | None = None
    shaft_mm_s: float | None = None
    """Velocity RMS at shaft speed, and below at twice that and at vane pass."""
    twice_shaft_mm_s: float | None = None
    vane_pass_mm_s: float | None = None
    outer_race: float | None = None
    """The modulation depth of the impacts at this part's rate, in the worst bearing; 0 for none."""
    inner_race: float | None = None
    ball: float | None = None
    bearing: float | None = None
    """The same of the worst impacts that may be a bearing's, whether or not a part fits."""
    impacts_rms: float | None = None
    """The acceleration that those impacts account for, in the window's unit."""
    change_db: float | None = None
    """The largest change of a wide band from the baseline; negative for a fall."""


@dataclass(frozen=True)
class Assessment:
    verdict: str
    health: float | None
    """0 to 1; None when the pump is stopped, the sensor is blind, or no check could be made."""
    severity: Severity
    """What this window alone calls for, before the alarm's delays and latch."""
    basis: Basis
    reason: str
    """What changed and by how much."""
    advice: str
    """What to check; empty when there is nothing to do."""
    level: Level
    start_s: float = 0.0
    rpm: float | None = None
    """Shaft speed; None if it was not found, or if no speed or range was given."""
    probabilities: dict[str, float] = field(default_factory=dict)
    """The fault model's output by label, when it ran."""
    measurement: Measurement | None = field(default=None, repr=False, compare=False)
    overload: float = 0.0
    """Velocity as a multiple of the limit of zone D; 0 if it is not known."""
    hum: bool = False
    """The pump reads as stopped because the signal holds nothing but mains hum."""
    speed_source: SpeedSource | None = None
    """Whether `rpm` is from the signal, from a tachometer or the plant, or only assumed."""
    speed_disagrees: bool = False
    """The shaft is plainly not at the nameplate speed, or at the speed that was received."""
    findings: tuple[Finding, ...] = ()
    """Of every detector that could judge the window, the sound ones too."""
    indicators: Indicators = field(default_factory=Indicators)
    unlearned_speed: bool = False
    """The speed is outside those of the baseline, so only the absolute checks judged."""
    neighbour: Remark | None = None
    """On impacts that were left out, because the stopped pump had felt them too."""

    @property
    def accepted(self) -> bool:
        """It has a finding that a person has accepted."""
        return any(finding.accepted for finding in self.findings)

    @property
    def running(self) -> bool:
        """The pump was seen running steadily, so this window says something of its condition."""
        return self.verdict not in (STOPPED, SENSOR_FAULT)

    @property
    def abnormal(self) -> bool:
        """Something is wrong. A window that is only `changed` is neither this nor healthy."""
        if self.verdict == CHANGED:  # as a trained label, it is a fault like any other
            return self.severity != "ok"
        return self.running and self.verdict not in (NORMAL, NO_FINDING)


def health_between(size: float, warning_at: float, alarm_at: float) -> float:
    """A smooth fall from 1, through `HEALTHY_FROM` and `ALARM_BELOW` at the two limits."""
    odds, alarm_odds = 1 / HEALTHY_FROM - 1, 1 / ALARM_BELOW - 1
    steepness = math.log(alarm_odds / odds) / math.log(alarm_at / warning_at)
    return 1 / (1 + odds * math.exp(min(steepness * math.log(max(size / warning_at, 1e-9)), 50)))


def severity_of(health: float) -> Severity:
    return "ok" if health >= HEALTHY_FROM else "warning" if health >= ALARM_BELOW else "alarm"
