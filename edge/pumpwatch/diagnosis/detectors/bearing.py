"""Bearing damage, from the depth of regular impacts and from impulsiveness. Needs no training.

Sizes are modulation depths. In the public recordings, sound bearings reach 0.5 at a rate of their
own and 0.7 at some other rate, and clearly damaged races 1 to 4.
"""

from collections.abc import Sequence
from dataclasses import replace

from pumpwatch.diagnosis.assessment import BEARING, HEALTHY_FROM, Finding, Remark, health_between
from pumpwatch.diagnosis.baseline.standing import StandingCombs
from pumpwatch.diagnosis.explanation import INSPECT_BEARING
from pumpwatch.diagnosis.machine import Machine
from pumpwatch.diagnosis.measure.combs import Comb
from pumpwatch.diagnosis.measure.impacts import (
    CAGED_DEPTH,
    FAINT_DEPTH,
    FAINT_IMPULSIVENESS,
    PAST_CAVITATION,
    Impacts,
    Part,
    are_sidebands,
)
from pumpwatch.diagnosis.measure.measurement import Measurement
from pumpwatch.diagnosis.measure.speed import Speed

# The depth that warns whatever the baseline holds, and the least that warns if it is new.
_FITTING = (0.6, FAINT_DEPTH)
_UNFITTING = (0.8, 0.6)
_FAINT = 0.25
_GROWN = 1.5  # times the deepest that the baseline saw at that rate
ALARM_DEPTH = 1.5
_RIVAL = 0.5  # another part's impacts this deep, as a share, leave the part in doubt
# Impulsiveness. Healthy pumps reach 2 and cavitating ones nearly 5, so below that only the cage's
# line points to a bearing. Alone it is too vague to drop the relay on, short of the extreme.
_IMPULSIVE, _VERY_IMPULSIVE = 3.5, 50.0
_UNIT = "depth"


def bearing_findings(
    measurement: Measurement,
    machine: Machine,
    standing: StandingCombs | None,
    earlier: StandingCombs | None = None,
) -> list[Finding]:
    """A finding for impacts that fit a part, for those that fit none, and for irregular ones.

    `standing` is what the baseline saw. It lets fainter impacts count if they are new. While no
    baseline judges, what an `earlier` one saw still tells which impacts are foreign.
    """
    impacts, speed = measurement.impacts, measurement.impacts.speed

    def health(comb: Comb, depth: float, limits: tuple[float, float]) -> float:
        always, if_new = limits
        usual = standing.usual_depth(comb, speed.rpm) if standing else always
        return health_between(depth, min(max(_GROWN * usual, if_new), always), ALARM_DEPTH)

    findings = []
    known = standing or earlier
    others = [c for c in impacts.suspects if not (known and known.is_foreign(c))]
    if impacts.fits:
        comb = impacts.fits[0][0]
        family = [c for c in others if are_sidebands(c, comb, speed.hz)]
        # Far deeper sidebands make it a sideband itself, of a part that is not in the table.
        if all(comb.depth > _RIVAL * other.own_depth for other in family):
            parts = [
                part for c, part in impacts.fits if c is comb or c.own_depth > _RIVAL * comb.depth
            ]
            found = _fitting(comb, parts, health(comb, comb.depth, _FITTING))
            # Too faint to warn of, they may still say what a change is, if they are new.
            new = standing and comb.depth > max(standing.usual_depth(comb, speed.rpm), _FAINT)
            findings.append(replace(found, tentative=bool(new) and found.severity == "ok"))
    if others and all(finding.severity == "ok" for finding in findings):
        comb = min(others, key=lambda comb: health(comb, comb.impact_depth, _UNFITTING))
        worst = health(comb, comb.impact_depth, _UNFITTING)
        remarks = (Remark(_unfitting_reason(comb, speed, machine), INSPECT_BEARING),)
        findings.append(
            Finding("lines", BEARING, comb.impact_depth, _UNIT, worst, BEARING, remarks)
        )
    if all(finding.severity == "ok" for finding in findings):
        findings += _grown(impacts.doubtful, speed, standing) if standing else []
        findings += _irregular(impacts, machine)
    if machine.bearings and speed.source and not measurement.from_velocity:
        return findings or [Finding("lines", BEARING, 0.0, _UNIT, 1.0)]
    # Without a bearing and a speed, finding no impacts is too little to give a health on.
    return [finding for finding in findings if finding.severity != "ok"]


def _fitting(comb: Comb, parts: Sequence[Part], health: float) -> Finding:
    """`parts` are all that have impacts nearly as deep, with the one that `comb` fits first."""
    defects = list(dict.fromkeys(part.defect for part in parts))
    names = " or ".join(dict.fromkeys(part.bearing.name for part in parts if part.bearing.name))
    component = f"bearing {names}".strip()
    what = " or ".join(defect.replace("_", "-") for defect in defects)
    reason = f"{what} impacts at {comb.hz:.0f} Hz, with a modulation depth of {comb.depth:.1f}"
    remark = Remark(f"{reason}, in {component}" if names else reason, INSPECT_BEARING)
    fault = defects[0] if len(defects) == 1 else BEARING
    return Finding("lines", component, comb.depth, _UNIT, health, fault, (remark,))


def _unfitting_reason(comb: Comb, speed: Speed, machine: Machine) -> str:
    order = f" ({comb.hz / speed.hz:.2f} times shaft speed)" if speed.source else ""
    why = "they fit no part of the bearing as it was given, but makers differ"
    if not speed.source:
        why = "the part cannot be named without the speed"
    elif not machine.bearings:
        why = "the part cannot be named without the bearing's number"
    elif speed.disagrees and machine.rpm:
        why = "no part is named while the speed is in doubt"
    return (
        f"impacts at {comb.hz:.0f} Hz{order} that do not keep time with the shaft, with a "
        f"modulation depth of {comb.impact_depth:.1f}; {why}"
    )


def _grown(combs: Sequence[Comb], speed: Speed, standing: StandingCombs) -> list[Finding]:
    """Impacts at a whole order, which a healthy pump may have, count only once they have grown."""
    for comb in combs:
        limit = max(_GROWN * standing.usual_depth(comb, speed.rpm), _UNFITTING[1])
        if comb.impact_depth > limit:
            remark = Remark(
                f"new impacts at {comb.hz:.0f} Hz, about {comb.hz / speed.hz:.0f} times shaft "
                f"speed, with a modulation depth of {comb.impact_depth:.1f}",
                f"{INSPECT_BEARING}, then check the duty point and the impeller",
            )
            health = health_between(comb.impact_depth, limit, limit + ALARM_DEPTH - _UNFITTING[1])
            return [Finding("lines", BEARING, comb.impact_depth, _UNIT, health, None, (remark,))]
    return []


def _irregular(impacts: Impacts, machine: Machine) -> list[Finding]:
    """Impacts with no rate of their own. A ball's are so, since its damage turns in and out."""
    size, fault = impacts.impulsiveness, None
    caged = impacts.cage_depth > CAGED_DEPTH
    health = health_between(size, FAINT_IMPULSIVENESS if caged else _IMPULSIVE, _VERY_IMPULSIVE)
    if health >= HEALTHY_FROM:
        return []
    reason = f"irregular impacts, {size:.0f} times as uneven as noise"
    remark = Remark(
        f"{reason}, as from a bearing, a rub or cavitation",
        "check the suction pressure, then the bearing and its lubrication",
    )
    if caged:
        fault = "ball" if machine.bearings and not impacts.speed.disagrees else BEARING
        remark = Remark(f"{reason}, that come and go with the cage as a ball's do", INSPECT_BEARING)
    elif size > PAST_CAVITATION:
        fault, remark = BEARING, Remark(reason, f"{INSPECT_BEARING}, then look for a rub")
    return [Finding("lines", BEARING, size, "x noise", health, fault, (remark,), tentative=True)]
