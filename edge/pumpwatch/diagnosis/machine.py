"""What the engineer knows of the pump: its speed, bearing, impeller and vibration limits."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from pumpwatch.errors import PumpwatchError

ZoneLimits = tuple[float, float, float]

DEFECTS = ("outer_race", "inner_race", "ball")

# ISO 10816-7 zone boundaries A/B, B/C and C/D in mm/s, by (category, more than 200 kW), as
# given in Europump's 2013 guideline.
ISO_LIMITS_MM_S: dict[tuple[int, bool], ZoneLimits] = {
    (1, False): (2.5, 4.0, 6.6),
    (1, True): (3.5, 5.0, 7.6),
    (2, False): (3.2, 5.1, 8.5),
    (2, True): (4.2, 6.1, 9.5),
}
_LARGE_PUMP_KW = 200  # where the standard changes to its higher limits
SPEED_RANGE = (0.94, 1.04)  # of nominal: below a synchronous speed, above a full-load nameplate
RPM_RANGE = (120, 30_000)  # from one turn a window to a shaft line of 500 Hz


def iso_limits_mm_s(category: int | None, power_kw: float | None) -> ZoneLimits | None:
    """The zone limits of such a pump; None if neither fact is given."""
    if category is None and power_kw is None:
        return None
    if power_kw is not None and not 0 < power_kw < math.inf:
        raise PumpwatchError(f"{power_kw:g} kW is not a pump's power. Give its rated power.")
    return ISO_LIMITS_MM_S[category or 2, (power_kw or 0) > _LARGE_PUMP_KW]


@dataclass(frozen=True)
class BearingOrders:
    """Defect frequencies as multiples of shaft speed. `ball` is twice the ball spin."""

    outer_race: float
    inner_race: float
    ball: float
    name: str = field(default="", compare=False)
    """As the user gave it, such as "6205"."""

    def __post_init__(self) -> None:
        if not (1 < self.outer_race < self.inner_race < 50 and 1 < self.ball < 50):
            raise PumpwatchError(
                f"{self.outer_race:g},{self.inner_race:g},{self.ball:g} are not a bearing's "
                "orders. Give BPFO,BPFI,BALL as multiples of shaft speed, not in Hz, with BPFO "
                "below BPFI; a 6205 has 3.585,5.415,4.713."
            )

    @property
    def defects(self) -> tuple[float, float, float]:
        return self.outer_race, self.inner_race, self.ball

    @property
    def cage(self) -> float:
        """BPFO is the cage order times the number of balls, and BPFO + BPFI is that number."""
        return self.outer_race / (self.outer_race + self.inner_race)

    @classmethod
    def from_geometry(
        cls, *, balls: int, ball_mm: float, pitch_mm: float, contact_deg: float = 0.0
    ) -> "BearingOrders":
        """For a turning inner ring and a fixed outer ring."""
        if not (balls >= 3 and 0 < ball_mm < pitch_mm and 0 <= contact_deg < 90):
            raise PumpwatchError(
                "A bearing has at least 3 balls, each smaller than the pitch diameter, and a "
                "contact angle below 90 degrees. Check its geometry."
            )
        ratio = ball_mm / pitch_mm * math.cos(math.radians(contact_deg))
        return cls(
            balls / 2 * (1 - ratio), balls / 2 * (1 + ratio), pitch_mm / ball_mm * (1 - ratio**2)
        )


@dataclass(frozen=True)
class Machine:
    """Each fact is optional; what is missing switches off the checks that need it."""

    rpm: float | None = None
    bearing: BearingOrders | None = None
    vanes: int | None = None
    zone_limits_mm_s: ZoneLimits | None = None
    rpm_range: tuple[float, float] | None = None
    """For a pump on a drive, in place of the nameplate speed `rpm`."""
    other_bearings: tuple[BearingOrders, ...] = ()
    """Further bearings that the sensor feels, such as the motor's."""
    bearing_unknown: bool = False
    """It was given as unknown, so no bearing that is remembered applies."""

    def __post_init__(self) -> None:
        low, high = RPM_RANGE
        for rpm in (self.rpm, *(self.rpm_range or ())):
            if rpm is not None and not low <= rpm <= high:
                raise PumpwatchError(
                    f"A shaft speed of {rpm:g} rpm is outside {low} to {high}. "
                    "Give revolutions a minute, not Hz."
                )
        if self.rpm_range and (self.rpm or self.rpm_range[0] >= self.rpm_range[1]):
            raise PumpwatchError(
                "Give one nameplate speed, or a range with its lowest speed first, such as "
                "1200-2960."
            )

    @classmethod
    def of(
        cls,
        speeds_rpm: Sequence[float] = (),
        bearings: Sequence[BearingOrders] = (),
        vanes: int | None = None,
        zone_limits_mm_s: ZoneLimits | None = None,
        *,
        bearing_given: bool = False,
    ) -> "Machine":
        """From one speed or the two ends of a range, and any number of bearings.

        With `bearing_given` and no bearings, the bearing was given as unknown.
        """
        bearings = list(dict.fromkeys(bearings))
        return cls(
            speeds_rpm[0] if len(speeds_rpm) == 1 else None,
            bearings[0] if bearings else None,
            vanes,
            zone_limits_mm_s,
            (speeds_rpm[0], speeds_rpm[1]) if len(speeds_rpm) > 1 else None,
            tuple(bearings[1:]),
            bearing_given and not bearings,
        )

    @property
    def speeds_rpm(self) -> tuple[float, ...]:
        """The nameplate speed, the two ends of the range, or nothing."""
        return self.rpm_range or ((self.rpm,) if self.rpm else ())

    @property
    def bearings(self) -> tuple[BearingOrders, ...]:
        return (self.bearing, *self.other_bearings) if self.bearing else ()

    @property
    def limits_mm_s(self) -> ZoneLimits:
        """The zone boundaries in force: a general pump up to 200 kW unless told otherwise."""
        return self.zone_limits_mm_s or ISO_LIMITS_MM_S[2, False]

    def over(self, remembered: "Machine") -> "Machine":
        """These facts, with the gaps filled from `remembered`."""
        given = {f.name: getattr(self, f.name) for f in fields(self)}
        kept = {name: value for name, value in given.items() if value}
        for together in (("rpm", "rpm_range"), ("bearing", "other_bearings", "bearing_unknown")):
            if kept.keys() & together:
                kept |= {name: given[name] for name in together}
        return replace(remembered, **kept)

    def to_dict(self) -> dict[str, Any]:
        """As bundles, captures and the status hold it."""
        return {name: fact for name, fact in asdict(self).items() if name != "bearing_unknown"}

    @classmethod
    def from_dict(cls, facts: dict[str, Any]) -> "Machine":
        """The inverse of `to_dict`, after a trip through JSON."""
        bearing, limits = facts.get("bearing"), facts.get("zone_limits_mm_s")
        speeds = facts.get("rpm_range")
        return cls(
            facts.get("rpm"),
            bearing and BearingOrders(**bearing),
            facts.get("vanes"),
            limits and tuple(limits),
            speeds and tuple(speeds),
            tuple(BearingOrders(**other) for other in facts.get("other_bearings", ())),
        )


def is_about(speed: float, nominal: float) -> bool:
    """Whether a motor with this nominal speed could turn so fast."""
    return SPEED_RANGE[0] <= speed / nominal <= SPEED_RANGE[1]
