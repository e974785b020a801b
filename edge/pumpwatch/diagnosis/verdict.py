"""From the findings of all detectors to one verdict, with its reason."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pumpwatch.diagnosis.assessment import (
    ALARM_BELOW,
    CHANGED,
    HEALTHY_FROM,
    NO_FINDING,
    NORMAL,
    SEVERITIES,
    UNKNOWN,
    Basis,
    Finding,
    Remark,
)
from pumpwatch.diagnosis.explanation import ROTOR_CAUSES
from pumpwatch.diagnosis.machine import DEFECTS
from pumpwatch.diagnosis.measure.measurement import Measurement

_VELOCITY_BAND_HZ = 1000
_PLAINLY_IMPULSIVE = 10.0  # times noise; bearings that run in reach 8
_CORROBORATED = 0.75  # the health of a mild warning


class Verdict(NamedTuple):
    name: str
    basis: Basis
    remarks: Sequence[Remark]


def corroborated(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """The findings, with the tentative ones weighed against the model and the baseline.

    New impacts too faint to warn of do warn if the model holds a fault more likely than health.
    Mild irregular impacts do not if nothing has risen: as a new bearing runs in, its noise falls
    and leaves faint clicks standing out.
    """
    agrees = any(f.detector == "model" and f.size > 1 - ALARM_BELOW for f in findings)
    compared = [f for f in findings if f.detector == "baseline"]
    no_rise = compared and all(f.severity == "ok" for f in compared)
    quieter = no_rise and compared[0].fault == CHANGED and compared[0].size < 0

    def weighed(f: Finding) -> Finding:
        if f.tentative and f.severity == "ok" and agrees:
            return replace(f, health=_CORROBORATED)
        mild = f.tentative and f.severity != "ok" and f.size < _PLAINLY_IMPULSIVE
        if mild and (quieter or (no_rise and not f.fault)):
            return replace(f, health=HEALTHY_FROM)
        return f

    return tuple(map(weighed, findings))


def combine(
    findings: Sequence[Finding],
    measurement: Measurement,
    uncompared: Remark | None = None,
    neighbour: Remark | None = None,
) -> Verdict:
    """The most specific fault that the findings support; `unknown` if none names one.

    A trained fault goes first, unless the impacts fit another part of the bearing. Then come
    a bearing's part, the graver of other regular impacts and the rotor, and last irregular impacts,
    which a shaking rotor can cause. `uncompared` says why a baseline gave no finding.
    `neighbour` tells of impacts that were left out; beside those, a pump is never `normal`.
    """
    wrong = [finding for finding in findings if finding.severity != "ok"]
    limits = [*filter(None, (neighbour, uncompared)), *_on_speed(measurement)]
    if neighbour and not wrong:
        return Verdict(NO_FINDING, "none", limits)
    if not wrong:
        by_detector = {finding.detector: finding for finding in findings}
        accepted = any(each.accepted and each.detector == "lines" for each in findings)
        verdict = _nothing_found(by_detector, measurement, uncompared, accepted)
        return verdict._replace(remarks=[*verdict.remarks, *_on_speed(measurement)])
    model = [finding for finding in findings if finding.detector == "model"]
    telling = (finding for finding in findings if finding.severity != "ok" or finding.tentative)
    ranked = sorted((finding for finding in telling if finding.detector != "model"), key=_rank)
    named = next((finding for finding in ranked if finding.fault), None)
    if model and model[0].fault:
        contradicted = named and not named.tentative and {named.fault, model[0].fault} <= {*DEFECTS}
        if not (named and contradicted and named.fault != model[0].fault):
            named, ranked = model[0], model + ranked
    elif named is None:
        ranked += model
    remarks = [
        *_causes_once([remark for finding in ranked for remark in finding.remarks]),
        *limits,
    ]
    if named and named.fault:
        return Verdict(named.fault, named.detector, remarks)
    return Verdict(UNKNOWN, min(wrong, key=lambda finding: finding.health).detector, remarks)


def _rank(finding: Finding) -> tuple[bool, bool, bool, int, bool]:
    """Smaller for a finding that says more."""
    graver = -SEVERITIES.index(finding.severity)
    part = finding.fault in DEFECTS
    return not finding.fault, finding.tentative, not part, graver, finding.detector != "lines"


def _causes_once(remarks: list[Remark]) -> list[Remark]:
    """The remarks, with a rotor's possible causes left only in the last one that lists them."""
    listing = [remark for remark in remarks if ROTOR_CAUSES in remark.reason]
    return [
        Remark(remark.reason.replace(f", {ROTOR_CAUSES}", ""), remark.advice)
        if remark in listing[:-1]
        else remark
        for remark in remarks
    ]


def _on_speed(measurement: Measurement) -> list[Remark]:
    speed = measurement.speed
    if not (speed.disagrees and speed.source == "measured"):
        return []
    reason = f"the shaft seems to turn at {speed.rpm:,.0f} rpm, and not at the speed given"
    return [Remark(reason, "correct the speed or, for a pump on a drive, give its range")]


def _nothing_found(
    by: dict[Basis, Finding],
    measurement: Measurement,
    uncompared: Remark | None,
    impacts_accepted: bool,
) -> Verdict:
    if "baseline" in by:
        if by["baseline"].fault == CHANGED:
            return Verdict(CHANGED, "baseline", by["baseline"].remarks)
        return Verdict(NORMAL, "baseline", [Remark("like the healthy baseline")])
    checked = [f"velocity is in zone {measurement.level.zone}"] if "level" in by else []
    checked += ["no clear bearing impacts"] if "lines" in by and not impacts_accepted else []
    if measurement.from_velocity:
        checked.append("a velocity waveform is too smooth to show early bearing damage")
    if checked and measurement.bandwidth_hz < _VELOCITY_BAND_HZ:
        checked.append(f"nothing above {measurement.bandwidth_hz:.0f} Hz was recorded")
    reasons = checked or ["with no unit, and no bearing at a known speed, little could be checked"]
    why = uncompared or Remark("no baseline to compare with")
    return Verdict(NO_FINDING, "none", [*map(Remark, reasons), why])
