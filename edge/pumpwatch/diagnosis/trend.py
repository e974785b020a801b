"""How soon a pump needs attention, from its readings so far. Pure, and light to import: no numpy.

`outlook_of` is the one function behind the urgency of the monitor, `replay` and `survey`.
"""

import math
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Literal, NamedTuple

from pumpwatch.diagnosis.assessment import ROTOR, Assessment, Indicators, Severity
from pumpwatch.diagnosis.growth import DAY_S, Growth, Series, growth_of
from pumpwatch.diagnosis.machine import DEFECTS, Machine

Urgency = Literal["none", "watch", "plan", "act"]
URGENCIES: tuple[Urgency, ...] = ("none", "watch", "plan", "act")

_LIKE_SPEED = 1.04  # either way. By the cube law it moves a size by 12%, well short of growth.
_AS_RATED = 1.15  # a pump with one speed that seems this close to it is at it
_GROWN = 1.4  # 3 dB, and a little less than the width of an ISO zone
_HELD = 0.85  # of each threshold, while the urgency that it raised stands
_CLEAR_DEPTH = 0.5  # sound bearings reach this, so fainter impacts are not trended
_MOST_SPEEDS = 8  # of the last day, each of which is judged
_FINENESS = 48  # old readings are kept a 48th of their age apart: 500 for a year of minutes
_THINNED_AT = 64  # and at each multiple of this many readings


class TrendReading(NamedTuple):
    """The sizes of one recording, minute or hour. Each is None where it was not measured."""

    time_s: float
    """On any clock that never goes back."""
    found: bool
    """A warning or an alarm stood."""
    verdict: str
    rpm: float | None = None
    depth: float | None = None
    impacts_rms: float | None = None
    velocity_mm_s: float | None = None
    rms: float | None = None
    change_db: float | None = None
    rotor_mm_s: float | None = None
    """At once and twice shaft speed; see `rotor_size`."""
    sudden_fall: bool = False


class Outlook(NamedTuple):
    urgency: Urgency = "none"
    reason: str = ""


# Each size, with its name and the multiple of its healthy value that is large. ISO 2372 took 2.5
# times as a change of class. Impacts start from almost nothing. One band or tone says too little.
_SIZES = {
    "impacts_rms": ("impacts", 10.0),
    "velocity_mm_s": ("velocity", 2.5),
    "rms": ("acceleration", 2.5),
    "rotor_mm_s": ("the rotor's vibration", math.inf),
    "change_db": ("vibration in one band", math.inf),
}
_UNCOMPARED = Outlook("watch", "there is no earlier reading at this speed to show a trend")
_CARRIED = "as last judged, "  # before a reason that may not hold at the present speed
_NO_SPEED = Outlook("watch", "the speed was not found, so no earlier reading can be compared")


def outlook_of(
    readings: Sequence[TrendReading],
    severity: Severity,
    machine: Machine,
    previous: Outlook = Outlook(),  # noqa: B008
    *,
    overheated: bool = False,
) -> Outlook:
    """The urgency of a pump whose findings now call for `severity`, with its reason.

    It is `none` with no finding, `watch` with one, and `plan` if a size has grown at any speed
    of the last day. It is `act` for an alarm that is also large, past an absolute limit, and
    after a sudden fall. `readings` are oldest first. The `previous` outlook gives way only to a
    clear change.
    """
    if severity == "ok":
        return Outlook()
    if overheated:
        return Outlook("act", "the bearing is past its temperature limit")
    if not readings:
        return _UNCOMPARED
    if readings[-1].sudden_fall:
        return Outlook("act", "the vibration fell suddenly, so the pump may be running dry")
    outlooks = [
        _at_one_speed(like, severity, previous.urgency) for like in _by_speed(readings, machine)
    ]
    outlook = max(outlooks, key=_rank, default=_NO_SPEED)
    velocity, limit = readings[-1].velocity_mm_s or 0.0, machine.limits_mm_s[2]
    if severity == "alarm" and velocity > limit * (_HELD if previous.urgency == "act" else 1):
        where = f"{'past' if velocity > limit else 'close to'} the limit of {limit:g} mm/s"
        growing = f"; {outlook.reason}" if outlook.urgency != "watch" else ""
        return Outlook("act", f"velocity is {where}{growing}")
    if outlook in (_UNCOMPARED, _NO_SPEED) and previous.urgency in ("plan", "act"):
        # A change of speed is no cure.
        reason = _CARRIED + previous.reason.removeprefix(_CARRIED)
        return Outlook(previous.urgency if severity == "alarm" else "plan", reason)
    return outlook


def _rank(outlook: Outlook) -> tuple[int, bool]:
    return URGENCIES.index(outlook.urgency), outlook != _UNCOMPARED


def _by_speed(readings: Sequence[TrendReading], machine: Machine) -> Iterator[list[TrendReading]]:
    """For each speed of the last day with a finding, latest first, the readings near it."""
    in_g = readings[-1].velocity_mm_s is not None
    readings = [r for r in readings if (r.velocity_mm_s is not None) == in_g]
    if rated := machine.rpm:
        readings = [
            r._replace(rpm=rated) if _near(r.rpm or rated, rated, _AS_RATED) else r
            for r in readings
        ]
    today = [r for r in reversed(readings) if r.time_s > readings[-1].time_s - DAY_S]
    speeds = [r.rpm for r in today if r.rpm]
    if not speeds and not machine.rpm_range:
        yield list(readings)
    for _ in range(_MOST_SPEEDS):
        if not speeds:
            return
        like = [r for r in readings if _near(r.rpm, speeds[0])]
        if like[-1].found or like[-1] is readings[-1]:
            yield like
        speeds = [rpm for rpm in speeds if not _near(rpm, speeds[0])]


def _near(rpm: float | None, other: float, ratio: float = _LIKE_SPEED) -> bool:
    return rpm is not None and other / ratio <= rpm <= other * ratio


def _at_one_speed(like: list[TrendReading], severity: Severity, previous: Urgency) -> Outlook:
    # An earlier fault that has since been repaired would hide the growth of this one.
    began = next((i + 1 for i in reversed(range(len(like))) if not like[i].found), 0)
    healthy, since = [r for r in like[:began] if not r.found], like[began:]
    like = healthy + since
    if like[0].time_s == like[-1].time_s:
        return _UNCOMPARED
    growing, acting = previous in ("plan", "act"), previous == "act"
    grown, large = {}, {}
    for size, (_, large_from) in _SIZES.items():
        series = _series(like, size)
        if len(series.values) < 2 or series.times_s[-1] < like[-1].time_s - DAY_S:
            continue
        if size == "impacts_rms" and _depth(like, held=growing) < _CLEAR_DEPTH:
            continue
        if size == "rotor_mm_s" and all(r.verdict != ROTOR for r in like[-3:]):
            continue  # a faint tone wanders
        if growth := growth_of(series, _GROWN * (_HELD if growing else 1), held=growing):
            grown[size] = growth
        usual = median(_series(healthy, size).values or series.values[:3])
        multiple = series.present(held=acting) / usual if usual else 0.0
        if multiple >= large_from * (_HELD if acting else 1):
            large[size] = multiple
    if not grown:
        span = duration_words(like[-1].time_s - (since if len(since) > 1 else like)[0].time_s)
        return Outlook("watch", f"no clear growth at this speed, in readings over {span}")
    size = next(iter(grown))
    subject = f"{_SIZES[size][0]} has"
    if size == "impacts_rms":
        part = next((r.verdict for r in like[:-4:-1] if r.verdict in DEFECTS), "bearing")
        subject = f"{part.replace('_', '-')} impacts have"
    reason = _words(subject, grown[size])
    if not large or severity != "alarm":
        return Outlook("plan", reason)
    size, multiple = large.popitem()
    verb = "are" if size == "impacts_rms" else "is"
    state = verb if size == next(iter(grown)) else f"{_SIZES[size][0]} {verb}"
    times = f"{multiple:.{int(multiple < 10)}f} times the {'healthy' if healthy else 'first'} level"
    return Outlook("act", f"{reason}, and {state} {times}")


def _series(readings: Sequence[TrendReading], size: str) -> Series:
    at = TrendReading._fields.index(size)
    known = [r for r in readings if r[at] is not None]
    values = [getattr(r, size) for r in known]
    if size == "change_db":  # as a factor; a fall is no growth
        values = [10 ** (max(db, 0) / 20) for db in values]
    return Series([r.time_s for r in known], values)


def _depth(readings: Sequence[TrendReading], *, held: bool) -> float:
    series = _series(readings, "depth")
    return series.present(held=held) if series.values else 0.0


def _words(name: str, growth: Growth) -> str:
    factor, span = growth.factor, duration_words(growth.span_s)
    if factor == math.inf:
        return f"{name} appeared in the last {span}"
    if factor < 1.85:
        return f"{name} grown by {round(100 * (factor - 1), -1):.0f}% in {span}"
    how = {2: "doubled", 3: "tripled"}.get(round(factor), f"grown {factor:.0f}-fold")
    return f"{name} {how} in {span}"


def duration_words(span_s: float) -> str:
    """Such as "9 days", in the largest unit of which there are at least two."""
    units = {"months": 30.44 * DAY_S, "days": DAY_S, "hours": 3_600, "minutes": 60}
    unit, unit_s = next(((u, s) for u, s in units.items() if span_s >= 1.9 * s), ("seconds", 1))
    return f"{max(span_s / unit_s, 2):.0f} {unit}"


def reading_of(windows: Sequence[Assessment], time_s: float, *, found: bool) -> TrendReading | None:
    """The medians over the windows at the last speed seen. None if the pump was not seen to run."""
    running = [window for window in windows if window.running]
    if not running:
        return None
    if rpm := next((window.rpm for window in reversed(running) if window.rpm), None):
        running = [w for w in running if _near(w.rpm, rpm)]
    columns = (
        [value for value in column if value is not None]
        for column in zip(*map(_sizes_of, running), strict=True)
    )
    depth, impacts, velocity, rms, change, rotor = (
        float(median(column)) if column else None for column in columns
    )
    fell = any(finding.sudden_fall for finding in running[-1].findings)
    sizes = depth, impacts, velocity, rms, change, rotor
    return TrendReading(time_s, found, running[-1].verdict, rpm, *sizes, fell)


def _sizes_of(window: Assessment) -> tuple[float | None, ...]:
    sizes, level = window.indicators, window.level
    levels = (level.velocity_mm_s, level.rms)
    return sizes.bearing, sizes.impacts_rms, *levels, sizes.change_db, rotor_size(sizes)


def rotor_size(sizes: Indicators) -> float | None:
    return sizes.shaft_mm_s and math.hypot(sizes.shaft_mm_s, sizes.twice_shaft_mm_s or 0.0)


def with_reading(readings: Sequence[TrendReading], reading: TrendReading) -> list[TrendReading]:
    """The readings with one more, which replaces the last if that is of the same time.

    Old ones are thinned out, so that years of them take little memory and time.
    """
    earlier = readings[:-1] if readings and readings[-1].time_s >= reading.time_s else readings
    extended = [*earlier, reading]
    return extended if len(extended) % _THINNED_AT else thinned(extended)


def thinned(readings: Sequence[TrendReading]) -> list[TrendReading]:
    """The first, the latest, and between them ones that are further apart the older they are."""
    kept = list(readings[:1])
    for reading in readings[1:]:
        if (reading.time_s - kept[-1].time_s) * _FINENESS >= readings[-1].time_s - reading.time_s:
            kept.append(reading)
    return kept
