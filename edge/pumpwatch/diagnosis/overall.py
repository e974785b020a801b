"""One verdict for a whole recording, and for all the channels of a file."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress, groupby
from statistics import mode

from pumpwatch.diagnosis.assessment import (
    BEARING,
    CHANGED,
    SENSOR_FAULT,
    SEVERITIES,
    UNKNOWN,
    Assessment,
)
from pumpwatch.diagnosis.machine import DEFECTS

_IN_A_ROW = 4  # two seconds: longer than a knock
_SETTLING = 20  # windows; until then, speed and impacts rest on more evidence every two seconds

Concern = tuple[int, bool, bool, float]


def overall(assessments: Sequence[Assessment]) -> Assessment:
    """The window that speaks for a recording: the middle one of those with the ruling verdict.

    A finding rules if it holds in a third of the running windows, for two seconds on end, or in
    the bearing lines at the end, which have all the evidence. One odd window is only mentioned.
    Two seconds in zone D rule over any finding that is no alarm.
    """
    ruling = _ruling(assessments)
    in_zone_d = [a.severity == "alarm" and a.overload > 1 for a in assessments]
    if ruling.severity != "alarm" and _longest_run(in_zone_d) >= _IN_A_ROW:
        return _middle(list(compress(assessments, in_zone_d)))
    return ruling


def _longest_run(flags: Iterable[bool]) -> int:
    return max((len(list(run)) for flag, run in groupby(flags) if flag), default=0)


def _ruling(assessments: Sequence[Assessment]) -> Assessment:
    running = [a for a in assessments if a.running]
    abnormal = [a for a in running if a.abnormal]
    blind = [a for a in assessments if a.verdict == SENSOR_FAULT]
    lasting = _longest_run(a.abnormal for a in running) >= _IN_A_ROW
    if running and running[-1].basis == "lines":
        # Earlier windows were unknown, or named otherwise, for want of that evidence.
        named = [a for a in abnormal if a.basis == "model" and a.verdict != UNKNOWN]
        return _middle(named + [a for a in abnormal if a.verdict == running[-1].verdict])
    if abnormal and (3 * len(abnormal) >= len(running) or lasting):
        return _middle(abnormal)
    if 3 * len(blind) >= len(assessments):
        return _middle(blind)
    usual = _middle([a for a in running if not a.abnormal] or assessments)
    changed = [a for a in running if a.verdict == CHANGED != usual.verdict and not a.abnormal]
    if odd := abnormal + blind or changed:
        count, first = f"{len(odd)} of {len(assessments)} windows", odd[0]
        but = f"but not in {count}: at {first.start_s:g} s, {first.reason}"
        return replace(usual, reason=f"{usual.reason}; {but}")
    return usual


def concern(assessment: Assessment) -> Concern:
    """Larger for an assessment that the reader should see sooner."""
    health = 1.0 if assessment.health is None else assessment.health
    blind = assessment.verdict == SENSOR_FAULT
    return SEVERITIES.index(assessment.severity), assessment.abnormal, blind, -health


def worst_channel(channels: Mapping[str, Assessment]) -> tuple[str, Assessment]:
    """The channel that speaks for a file, and its assessment, whose reason names it.

    Its severity rules. Where it shows only that something is wrong, a part that another channel
    names is taken; where channels name different parts, none is.
    """
    name = max(channels, key=lambda name: concern(channels[name]))
    worst = channels[name]
    if len(channels) == 1:
        return name, worst
    reason, verdict = f"on channel {name}, {worst.reason}", worst.verdict
    parts = {a.verdict: other for other, a in channels.items() if a.verdict in DEFECTS}
    if parts and verdict in (*DEFECTS, BEARING, UNKNOWN):
        for part, other in parts.items():
            if part != verdict:
                reason += f"; on channel {other}, {channels[other].reason}"
        verdict = next(iter(parts)) if len(parts) == 1 else BEARING
    return name, replace(worst, verdict=verdict, reason=reason)


def _middle(assessments: Sequence[Assessment]) -> Assessment:
    verdict = Counter(a.verdict for a in assessments).most_common(1)[0][0]
    agreeing = [a for a in assessments if a.verdict == verdict]
    settled = agreeing[min(len(agreeing) // _IN_A_ROW * _IN_A_ROW, _SETTLING) - 1 :]
    found = mode(a.rpm is not None for a in reversed(settled))
    ranked = sorted(
        (a for a in settled if (a.rpm is not None) == found), key=lambda a: a.health or 0
    )
    return ranked[(len(ranked) - 1) // 2]
