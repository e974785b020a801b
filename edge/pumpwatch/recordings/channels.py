"""Channels' names: what they say, and finding the one that the user means."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from pumpwatch.errors import PumpwatchError
from pumpwatch.recordings.limits import MAX_CHANNELS
from pumpwatch.recordings.units import IN_G, IN_G_S, ROTATION, SPEED, known_unit, other_quantity

_BRACKETED = re.compile(r"[(\[{](?:in )?([^(\[{]*?)[)\]}]")
_NOT_A_SUFFIX = {
    "m",
    "in",
    "N",
    "min",
    "mil",
    "ft",
    "V",
    "rad",
    "deg",
    "uT",
    "rpm",
}  # accel_v, DE_rad
OTHER_UNIT = re.compile(r"(?i)(?!\d).*hz.*|db.*|%|cpm|m?bar|[hkm]pa|psi|nm|ma|lx|lux")
VIBRATION, BESIDE = "vibration", "something beside the vibration"
# What a name says that a channel holds, in the spelling of `words`. The first that fits counts.
_NAMED = {
    "a spectrum": r" (spectrum|psd|fft) ",
    SPEED: r" (tach(o|ometer)?|key ?phasor)\d* |^ ((shaft|motor|pump|rot\w*|ch\d+) ?)?"
    r"(speed|rpm|drehzahl)( ?(rpm|\d+))? $",
    ROTATION: r" (\w*gyro\w*|gyr?[xyz]|gyr|rotation ?rate\w*|drehrate) |^ (w|omega ?)[xyz] $"
    r"| angular ?(vel\w*|rate|speed|acc\w*|[xyz]) ",
    "velocity": r" ((velocity|vel)[xyz]?|geschwindigkeit|mms) ",
    "displacement": r" (displacement|disp)[xyz]? ",
    "a magnetic field": r" (magnetic|\w*magnetometer\w*|mag ?[xyz]) ",
    "an angle": r"^ (orientation( .*)?|roll|pitch|yaw) $",
    BESIDE: r" (absolute?|magnitude|resultant) ",
    VIBRATION: r" (acc|vib|beschl|schwing)\w* ",
    "temperature": r" temperature?\d* ",
}
_BESIDE = re.compile(
    r" (te?mp|force|torque|current|pressure|flow|mic|microphone|sound|humidity|battery|label|class"
    r"|gravity|location|compass|barometer|light|trigger|status)\d* "
)
_DUTY = re.compile(r" (low|high|no|full|half|part|min|max|rated|reduced) flow(?= )")  # no meter's
_ACCELEROMETER = re.compile(r"acc(?!ur)|vib|beschl|schwing|^ a ?[xyz] $")
# Apps save bare x, y and z, and only a file's name or title tells which sensor's they are.
_SENSORS = {
    ROTATION: r"gyro| gyr |ang(ular)? ?vel",
    "a magnetic field": r"magnetometer|mag(netic)? ?field",
    "an angle": r"^ (watch ?)?orientation( (\d+|csv|txt|gz))* $",
}
_LISTED = 12


@lru_cache(maxsize=MAX_CHANNELS)
def split_heading(heading: str) -> tuple[str, str | None]:
    """A column's name and unit, from "Accel (m/s²)", "time_ms", "x in g" or just "g"."""
    heading = unicodedata.normalize("NFKC", heading[:200]).strip()
    for match in reversed(list(_BRACKETED.finditer(heading))):
        # Brackets also hold remarks, such as "Response (Trigger)" and "Accel (X, g)".
        unit = match[1].rpartition(",")[2].strip()
        square = heading.endswith(match[0]) and re.match(r"\[[^\W\d].*\w", match[0])
        if square or known_unit(unit) or OTHER_UNIT.fullmatch(unit):
            return " ".join(heading.replace(match[0], " ").split()), unit
    for cut in (
        0,
        *(gap.end() for gap in re.finditer(r"[\s_/,:-]+|(?<=[a-z]{3})(?=[A-Z])", heading)),
    ):
        name = re.sub(r"(\sin)?[\s_/,:-]*$", "", heading[:cut])
        suffix = heading[cut:]
        unit = known_unit(suffix.replace("_", "/")) or known_unit(suffix)
        if re.search(r"(^|\s)[-+±]?[\d.,]+\s$", heading[:cut]):  # a title's "at 50 Hz"
            continue
        if unit and (unit not in _NOT_A_SUFFIX or re.search(r"(?i)volt", heading)):
            return name or heading, unit
    return (heading[:-1], "V") if re.fullmatch(r"CH\dV", heading) else (heading, None)


def quantity_of(name: str, unit: str | None, neighbours: Sequence[str] = ()) -> str:
    """What a channel holds, by its unit, its name and the names of the channels beside it.

    `BESIDE` is most likely no vibration, but is read if it is asked for or is the only channel.
    """
    name, known = _DUTY.sub("", words(split_heading(name)[0])), known_unit(unit)
    if by_unit := other_quantity(unit or ""):
        return by_unit
    by_name = next((what for what, pattern in _NAMED.items() if re.search(pattern, name)), None)
    gauss = by_name == "a magnetic field" and unit in ("G", "mG")
    if (known in IN_G or known in IN_G_S) and not gauss:
        if " gravity " in name or (known == "m/s" and (by_name == SPEED or " flow " in name)):
            return BESIDE
        return (
            by_name if by_name and (by_name in (BESIDE, ROTATION) or " tach" in name) else VIBRATION
        )
    # An IMU's gx is its gyroscope only beside an ax. Alone, it is as likely to be g along x.
    if re.fullmatch(r" [gm] ?[xyz] ", name) and any(n.lower().startswith("a") for n in neighbours):
        return BESIDE
    if by_name == SPEED and unit and not known:  # such as % or km/h
        return BESIDE
    beside = known in ("Pa", "N") or OTHER_UNIT.fullmatch(unit or "") or _BESIDE.search(name)
    return by_name or (BESIDE if beside else VIBRATION)


def names_acceleration(*names: str) -> bool:
    return any(_ACCELEROMETER.search(words(name)) for name in names)


def other_sensor(*titles: str) -> str | None:
    """What a file holds by its name or titles, if they name an IMU's other sensors alone."""
    if names_acceleration(*titles):
        return None
    spelled = [words(title) for title in titles]
    return next(
        (w for w, sign in _SENSORS.items() if any(re.search(sign, t) for t in spelled)), None
    )


def find_channel(names: Sequence[str], wanted: str) -> list[int]:
    """By the whole name, else by index, else by some of the name's words ("DE" in X105_DE_time)."""
    sought, spelled = words(wanted), [words(name) for name in names]
    if exact := [i for i, name in enumerate(names) if name.strip() == wanted]:
        return exact
    if re.fullmatch(r"-?[0-9]{1,9}", wanted):
        return [int(wanted)] if 0 <= int(wanted) < len(names) else []
    bare = [words(split_heading(name)[0]) for name in names]
    whole = [i for i in range(len(names)) if sought in (spelled[i], bare[i])]
    return whole or [i for i, name in enumerate(spelled) if sought in name]


def unchosen(names: Sequence[str], option: str, wanted: str | None, found: int) -> PumpwatchError:
    """The error for an option that finds no channel or several, with the channels listed."""
    listed = ", ".join(f"{i} {n[:60]!r}" if n else str(i) for i, n in enumerate(names[:_LISTED]))
    if len(names) > _LISTED:
        listed += f" and {len(names) - _LISTED} more"
    problem = f"it has {'more than one' if found else 'no'} channel {wanted!r}"
    if wanted is None:
        problem = f"it has {len(names)} channels and none was chosen"
    return PumpwatchError(f"{problem}. Pass {option} with one of: {listed}.")


def words(text: str) -> str:
    """In lower case with a space on each side of each word, so that `in` finds whole words."""
    found = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold())
    return f" {' '.join(found)} "
