"""How a window differs from the baseline: worse, or only different.

A rise is measured over the top of the healthy scatter, against the duty that makes it least. In the
public recordings, bearings that run in and speeds between two learned ones rise by up to 4 dB.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pumpwatch.diagnosis.assessment import (
    ALARM_BELOW,
    CHANGED,
    HEALTHY_FROM,
    ROTOR,
    Finding,
    Remark,
    health_between,
)
from pumpwatch.diagnosis.baseline.levels import BROAD, EDGES_HZ, NARROW, TONES, levels_of
from pumpwatch.diagnosis.baseline.model import Baseline
from pumpwatch.diagnosis.baseline.speeds import PAST_LEARNED
from pumpwatch.diagnosis.explanation import CHECK_ROTOR, INSPECT_BEARING, ROTOR_CAUSES, TONE_WORDS
from pumpwatch.diagnosis.machine import Machine
from pumpwatch.diagnosis.measure.features import NAMES
from pumpwatch.diagnosis.measure.impacts import CAGED_DEPTH, FAINT_DEPTH, PAST_CAVITATION, Impacts
from pumpwatch.diagnosis.measure.measurement import Measurement
from pumpwatch.diagnosis.measure.tones import tones_hz
from pumpwatch.window import Floats

WARNING_DB = 5.0  # with the scatter, about twice the healthy amplitude
ALARM_DB = 11.0  # about four times, over a broad band
_SHORT_OF_ALARM_DB = ALARM_DB - 1
_THROTTLING_DB = 6.0  # how much more an alarm takes from a narrow band or the vane pass
_BETWEEN_DB = 1.0  # added to a band's scatter midway between learned speeds, for resonances there
_FAINT_TWICE_DB = 6.0  # this far under the shaft's line, twice shaft speed has 1/4 of its velocity
_BETWEEN_FALL_DB = 6.0  # of a broad band; between learned speeds, a smaller one is no change
_STEEPEST = 3  # no vibration of a healthy pump grows faster than this power of the speed
_STANDS_OUT_DB = 3.0
_CAVITATION_FROM_HZ = 1500
_SHAPES = {"crest": ("crest factor", 20), "kurtosis": ("kurtosis", 10)}
_SHAFT, _TWICE, _VANES = range(TONES.start, TONES.start + 3)
_NEW_DUTY = "inspect the pump; if it only runs at a new duty, add that to the baseline"
_NOTICE = "if the pump only runs at a new duty, add that to the baseline"


class Departure(NamedTuple):
    """A window against one duty at its speed. Levels that either lacks are NaN."""

    change: Floats
    """Of each level from the duty's mean, in dB."""
    rise: Floats
    """Of each level over the top of the duty's scatter, in dB."""
    features: Floats
    """The change of each feature."""
    like: bool


def compare(row: Floats, baseline: Baseline, rpm: float | None) -> Departure:
    """Against the nearest duty or, if a level is clearly above that, the one it is least above."""
    expected = baseline.expected(rpm)
    levels, usual = levels_of(row), expected.of(baseline.levels_db)
    tops = usual + expected.of(baseline.headroom)
    tops[:, : TONES.start] += 4 * _BETWEEN_DB * (expected.share * (1 - expected.share))[:, None]
    tops[:, _TWICE] = np.maximum(tops[:, _TWICE], tops[:, _SHAFT] - _FAINT_TWICE_DB)
    changes, rises = levels - usual, levels - tops
    worst = np.fmax.reduce(rises, axis=1, initial=0)
    distances = np.fmax(changes[:, NARROW] ** 2, 0).sum(axis=1)
    way = int(np.lexsort((distances, np.maximum(worst, WARNING_DB)))[0])
    # The fine detail of a spectrum moves with the speed, and is known only where it was seen.
    like = bool(expected.seen.size) and baseline.duties.only(expected.seen).covers(row)
    if way >= expected.seen.size:
        like |= not (changes[way, BROAD] < -_BETWEEN_FALL_DB).any()
    features = row - expected.of(baseline.duties.centres)[way]
    return Departure(changes[way], rises[way], features, like)


def change_findings(
    measurement: Measurement, baseline: Baseline, machine: Machine, allowance_db: float = 0.0
) -> list[Finding]:
    """One finding, whose size is the largest change of a band; none if it cannot compare.

    `allowance_db` of a rise counts only as a change, while a baseline stands in or is added to.
    """
    if not baseline.covers(measurement.rpm):
        return []
    row = measurement.features[baseline.bandwidth_hz]
    found = compare(row, baseline, measurement.rpm)
    lost = measurement.rpm is None and machine.rpm_range and baseline.speeds
    if lost and machine.rpm_range:  # it may be turning faster than was ever learned
        faster = max(machine.rpm_range[1] / baseline.speeds[-1].high_rpm, 1)
        found = found._replace(rise=found.rise - 20 * _STEEPEST * np.log10(faster))
    change_db = max(_known(found.change[NARROW]).tolist(), key=abs)
    rise_db = _rise_db(found.rise, measurement)
    found = found._replace(like=found.like and rise_db <= WARNING_DB)
    if allowance_db and not found.like:
        rise_db -= allowance_db
    health = health_between(10 ** (rise_db / 20), 10 ** (WARNING_DB / 20), 10 ** (ALARM_DB / 20))
    if rise_db > WARNING_DB:
        fault, remarks = _what_rose(found, measurement, machine)
        remarks += _on_shape(row, found)
        return [Finding("baseline", fault or "pump", change_db, "dB", health, fault, (*remarks,))]
    if found.like:
        return [Finding("baseline", "pump", change_db, "dB", health)]
    if lost or _slowed(measurement):
        return []
    remarks = [_what_changed(found), *_on_shape(row, found)]
    return [Finding("baseline", "pump", change_db, "dB", health, CHANGED, (*remarks,))]


def allowance_for(finding: Finding) -> float:
    """The allowance in dB that would leave this finding clearly short of a warning."""
    odds = (1 / max(finding.health, 1e-9) - 1) / (1 / HEALTHY_FROM - 1)
    alarm_odds = (1 / ALARM_BELOW - 1) / (1 / HEALTHY_FROM - 1)
    return float((ALARM_DB - WARNING_DB) * np.log(odds) / np.log(alarm_odds) + _STANDS_OUT_DB)


def not_compared(measurement: Measurement, baseline: Baseline) -> tuple[Remark, bool]:
    """Why `change_findings` gave none, and whether that is a speed which was not learned."""
    rpm = measurement.speed.rpm if _slowed(measurement) else measurement.rpm
    if rpm is None:
        return Remark("the speed was not found, so the baseline could not be compared"), False
    learned = ""
    if baseline.speeds:
        ends = (baseline.speeds[0].low_rpm, baseline.speeds[-1].high_rpm)
        learned = f" ({'-'.join(dict.fromkeys(f'{end:,.0f}' for end in ends))} rpm)"
    reason = (
        f"{rpm:,.0f} rpm is outside the speeds that were learned{learned}, so only the level and "
        "the bearing were checked"
    )
    return Remark(reason, "if the pump is healthy, add this speed to the baseline"), True


def _slowed(measurement: Measurement) -> bool:
    """Whether the shaft is plainly below its nameplate speed, which explains all but a rise."""
    rpm, given = measurement.speed.rpm, measurement.rpm
    return bool(measurement.speed.disagrees and rpm and given and rpm * PAST_LEARNED < given)


def _known(changes: ArrayLike) -> Floats:
    """With no change for a level that is missing."""
    return np.where(np.isnan(changes), 0.0, changes)


def _rise_db(rise: Floats, measurement: Measurement) -> float:
    """The largest rise, of which only that of a broad band or the rotor counts fully to an alarm.

    Throttling a healthy pump raises the vane pass and single resonances as much, so those need
    more. A rotor whose velocity is still in zone A does no harm, however smooth it was.
    """
    rise = np.fmax(rise, -np.inf)
    grave = max(rise[BROAD].max(), max(rise[NARROW].max(), rise[_VANES]) - _THROTTLING_DB)
    if measurement.level.zone != "A":
        grave = max(grave, rise[_SHAFT], rise[_TWICE])
    return float(max(min(float(rise.max()), _SHORT_OF_ALARM_DB), grave, -ALARM_DB))


def _what_rose(
    found: Departure, measurement: Measurement, machine: Machine
) -> tuple[str | None, list[Remark]]:
    """`rotor` if the rise is mostly at once or twice shaft speed, and the clearest rises."""
    change, clear = found.change, found.rise > WARNING_DB
    known = np.isfinite(change[NARROW])
    bands = np.sort(change[NARROW][known])
    general = max(bands[bands.size // 10], 0)  # what rises only with all else hints at nothing
    tones = dict(
        zip((_SHAFT, _TWICE, _VANES), tones_hz(measurement.rpm, machine.vanes), strict=True)
    )
    risen = [i for i in tones if tones[i] and clear[i] and change[i] > general + _STANDS_OUT_DB]

    def tone(i: int) -> str:
        return f"{TONE_WORDS[i - _SHAFT].name} ({tones[i]:.0f} Hz) is up {change[i]:.0f} dB"

    hints = []
    if _VANES in risen:
        _, hint, advice = TONE_WORDS[2]
        hints.append((change[_VANES], Remark(f"{tone(_VANES)}, a hint of {hint}", advice)))
    high = np.sort(change[NARROW][known & (EDGES_HZ[NARROW, 0] > _CAVITATION_FROM_HZ)])
    # Cavitation lifts the whole high band; a resonance rung by impacts lifts a part of it.
    if high.size and high[high.size // 4] > general + _STANDS_OUT_DB:
        reason = f"the whole band above 1.5 kHz is up {high[high.size // 2]:.0f} dB"
        remark = Remark(
            f"{reason}, a hint of cavitation", "check the suction pressure, valve and strainer"
        )
        if _is_bearing(measurement.impacts):
            remark = Remark(reason, INSPECT_BEARING)
        hints.append((high[high.size // 2], remark))
    remarks = [remark for _, remark in sorted(hints, reverse=True)]
    if rotor := sorted((i for i in risen if i != _VANES), key=lambda i: -change[i]):
        remark = Remark(f"{' and '.join(map(tone, rotor))}, {ROTOR_CAUSES}", CHECK_ROTOR)
        if change[rotor[0]] > _known([*change[BROAD], change[_VANES]]).max():
            return ROTOR, [remark, *remarks]
        return None, [*(remarks or [_band(found, _NEW_DUTY)]), remark]
    if not remarks and general and bands[-1 - bands.size // 10] < general + _STANDS_OUT_DB:
        reason = f"the whole spectrum is up {bands[bands.size // 2]:.0f} dB on baseline"
        remarks = [Remark(reason, "check the sensor's mounting and gain, then the pump")]
    return None, remarks or [_band(found, _NEW_DUTY)]


def _is_bearing(impacts: Impacts) -> bool:
    """Whether impacts that cavitation cannot make are there to explain a high band's rise."""
    return (
        impacts.depth > FAINT_DEPTH
        or impacts.cage_depth > CAGED_DEPTH
        or impacts.impulsiveness > PAST_CAVITATION
    )


def _what_changed(found: Departure) -> Remark:
    bands = np.sort(found.change[NARROW][np.isfinite(found.change[NARROW])])
    middle, tenth = bands[bands.size // 2], bands.size // 10
    tone = _SHAFT + int(np.abs(_known(found.change[TONES])).argmax())
    if abs(middle) > bands[-1 - tenth] - bands[tenth]:
        reason = f"the whole spectrum is {_moved(middle)} on baseline"
    elif abs(found.change[tone]) > np.abs(bands).max() + _STANDS_OUT_DB:
        reason = f"{TONE_WORDS[tone - _SHAFT].name} is {_moved(found.change[tone])} on baseline"
    elif np.abs(bands).max() > _STANDS_OUT_DB / 2:
        reason = _band(found, "", falls=True).reason
    else:
        reason = "the vibration's pattern is unlike the baseline's"
    advice = _NOTICE
    if middle < -WARNING_DB:
        advice = f"check that the pump has flow and the sensor is tight; {advice}"
    return Remark(f"{reason}, but nothing is clearly worse", advice)


def _band(found: Departure, advice: str, *, falls: bool = False) -> Remark:
    """The run of narrow bands around the largest rise or, with `falls`, the largest change."""
    change = _known(found.change[NARROW])
    peak = int((np.abs(change) if falls else np.fmax(found.rise[NARROW], -np.inf)).argmax())
    (breaks,) = (change * np.sign(change[peak]) < abs(change[peak]) * 2 / 3).nonzero()
    first = breaks[breaks < peak].max(initial=-1) + 1
    last = breaks[breaks > peak].min(initial=change.size) - 1
    low, high = round(float(EDGES_HZ[first, 0]), -1), round(float(EDGES_HZ[last, 1]), -1)
    return Remark(f"{low:.0f}-{high:.0f} Hz is {_moved(change[peak])} on baseline", advice)


def _moved(change_db: float) -> str:
    return f"{'up' if change_db > 0 else 'down'} {abs(change_db):.0f} dB"


def _on_shape(row: Floats, found: Departure) -> list[Remark]:
    for name, (words, per_decade) in _SHAPES.items():
        if (change := found.features[i := NAMES.index(name)]) > _STANDS_OUT_DB:
            now, usual = 10 ** (row[i] / per_decade), 10 ** ((row[i] - change) / per_decade)
            return [Remark(f"{words} is {now:.1f}, against {usual:.1f}")]
    return []
