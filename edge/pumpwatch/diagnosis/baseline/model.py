"""What the healthy pump looks like, at each speed and duty. It never changes by itself.

A duty belongs to the speed at which it was seen. Between two learned speeds, every feature runs in
a straight line against the logarithm of the speed, from each duty below to each duty above.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from pumpwatch.diagnosis.baseline.cluster_model import ClusterModel, fit_cluster_model
from pumpwatch.diagnosis.baseline.clusters import find_clusters
from pumpwatch.diagnosis.baseline.growth import before_growth
from pumpwatch.diagnosis.baseline.levels import (
    LEVELS,
    NARROW,
    headroom_from,
    headroom_of,
    levels_of,
)
from pumpwatch.diagnosis.baseline.spectra import SpectraSum, band_row, redrawn
from pumpwatch.diagnosis.baseline.speeds import (
    PAST_LEARNED,
    SAME_SPEED,
    SpeedSpan,
    merged,
    speed_groups,
)
from pumpwatch.diagnosis.baseline.standing import StandingCombs
from pumpwatch.diagnosis.container import pack, unpack
from pumpwatch.diagnosis.measure.features import NAMES, REGIONS, RMS, RPM, columns_of, family_mask
from pumpwatch.diagnosis.measure.measurement import Measurement
from pumpwatch.diagnosis.measure.speed import shaft_line_hz
from pumpwatch.dsp.spectrum import FREQUENCIES_HZ, amplitudes
from pumpwatch.errors import PumpwatchError
from pumpwatch.window import WINDOW_S, Floats, Indices

FORMAT = 2
OCCASION_WINDOWS = 60  # half a minute: windows closer than that say little about each other's drift
_BAND_TOLERANCE = 0.975  # admits 10 kHz loggers, whose signal is still flat to 0.3 dB at 4.6 kHz
_MOST_LISTED = 6

# Scored apart, because one distance over all features would dilute a change in a few.
_GROUPS = np.array([*REGIONS, *map(family_mask, ("waveform", "tone", "tfen"))])


class Expected(NamedTuple):
    """What the healthy pump may look like at one speed: a blend of two duties for each way."""

    below: Indices
    above: Indices
    share: Floats
    """Of the duty above. Where the speed itself was learned, the two duties are the same."""
    seen: Indices
    """The duties that were learned at this very speed, so that their finest detail holds."""

    def of(self, by_duty: Floats) -> Floats:
        """[way, ...] from [duty, ...]."""
        below = by_duty.take(self.below, axis=0)
        if self.above is self.below:
            return below
        return np.asarray(below + self.share[:, None] * (by_duty[self.above] - below))


@dataclass(frozen=True, eq=False)
class Baseline:
    unit: str | None
    bandwidth_hz: float
    windows: int
    duties: ClusterModel
    spans: Floats
    """[duty, 3]: the fields of a `SpeedSpan`. A duty whose speeds are NaN holds at any speed."""
    headroom: Floats
    """[duty, level]: how many dB above their mean its windows reached."""
    power: Floats
    """[duty, frequency]: the mean power spectrum at its speed."""
    combs: StandingCombs
    grew_db: float = 0.0
    """How far a level rose little by little while it was learned. That part was left out."""

    @classmethod
    def fit(
        cls,
        rows: Floats,
        occasions: Indices,
        spectra: SpectraSum,
        *,
        unit: str | None,
        bandwidth_hz: float,
    ) -> "Baseline":
        """From the features of healthy windows, in the order in which they were taken."""
        windows_a_row = max(spectra.windows / len(rows), 1)
        count, grew_db = before_growth(rows)
        rows, occasions = rows[:count], occasions[:count]
        clusters = [
            group[cluster]
            for group in speed_groups(rows[:, RPM])
            for cluster in find_clusters(rows[group], occasions[group], columns_of("band"))
        ]
        duties = fit_cluster_model(rows, occasions, clusters, _GROUPS)
        spans = [
            (rows[own, RPM].min(), rows[own, RPM].max(), len(own) * windows_a_row * WINDOW_S)
            for own in clusters
        ]
        return cls(
            unit,
            bandwidth_hz,
            round(count * windows_a_row),
            duties,
            np.array(spans, np.float64),
            np.array([headroom_of(rows[own]) for own in clusters]),
            np.array([spectra.mean_near(rpm) for rpm in duties.centres[:, RPM]], np.float32),
            spectra.combs,
            grew_db,
        )

    def check(self, unit: str | None, bandwidth_hz: float, name: str = "baseline") -> None:
        """Refuse a signal that it would misjudge. `name` is what the user calls it."""
        if self.unit != unit:
            learned, given = (f"in {u}" if u else "of unknown unit" for u in (self.unit, unit))
            raise PumpwatchError(
                f"the {name} was learned from data {learned}, and these are {given}. "
                f"Make the {name} from data like these or, for files, pass the right --unit."
            )
        if bandwidth_hz < _BAND_TOLERANCE * self.bandwidth_hz:
            raise PumpwatchError(
                f"the {name} needs vibration up to {self.bandwidth_hz:.0f} Hz, and these "
                f"data end at {bandwidth_hz:.0f} Hz. Record at a higher rate, or make the "
                f"{name} from data like these."
            )

    def joined(self, other: "Baseline") -> "Baseline":
        """With the duties and speeds of `other` added; its own stay exactly as they are."""
        return Baseline(
            self.unit,
            self.bandwidth_hz,
            self.windows + other.windows,
            self.duties.joined(other.duties),
            np.concatenate([self.spans, other.spans]),
            np.concatenate([self.headroom, other.headroom]),
            np.concatenate([self.power, other.power]),
            self.combs.joined(other.combs),
            other.grew_db,
        )

    @cached_property
    def speeds(self) -> tuple[SpeedSpan, ...]:
        """What was learned, slowest first; the gaps are covered too. Empty with no speed known."""
        return merged(SpeedSpan(*span) for span in self.spans.tolist() if np.isfinite(span[0]))

    @cached_property
    def levels_db(self) -> Floats:
        """[duty, level]."""
        return levels_of(self.duties.centres)

    @property
    def levels_rms(self) -> Floats:
        """Of each duty."""
        return 10 ** (self.duties.centres[:, RMS] / 20)

    @cached_property
    def slowest_shaft_line_rpm(self) -> float:
        """The speed that the spectra suggest, for a baseline that holds none."""
        return 60 * min(map(shaft_line_hz, self.power))

    @cached_property
    def _holds_at_any_speed(self) -> bool:
        return bool(np.isnan(self.spans).any())

    def covers(self, rpm: float | None) -> bool:
        """Whether it can judge at this speed."""
        if rpm is None or self._holds_at_any_speed:
            return True
        low_rpm, high_rpm = self.speeds[0].low_rpm, self.speeds[-1].high_rpm
        return low_rpm / PAST_LEARNED <= rpm <= high_rpm * PAST_LEARNED

    def has_learned(self, rpm: float) -> bool:
        """As `covers`, but never true of a baseline that holds no speeds."""
        return bool(self.speeds) and self.covers(rpm)

    @lru_cache(maxsize=2)  # noqa: B019  # three detectors ask about each window
    def expected(self, rpm: float | None) -> Expected:
        """With no speed, every duty. Outside the learned range, those at its nearer end."""
        low, high, _ = self.spans.T
        seen = np.arange(len(low))
        if rpm is None or not self.speeds:
            return Expected(seen, seen, np.zeros(seen.size), seen)
        apart = np.maximum(low / rpm, rpm / high)
        seen = below = above = seen[~(apart > SAME_SPEED)]
        share = np.zeros(seen.size)
        if not (apart <= SAME_SPEED).any():
            slower, faster = (
                np.flatnonzero(side & (apart <= SAME_SPEED * apart[side].min(initial=np.inf)))
                for side in (high < rpm, low > rpm)
            )
            starts = ends = np.union1d(slower, faster)
            shares = np.zeros(starts.size)
            if slower.size and faster.size:
                starts, ends = np.repeat(slower, faster.size), np.tile(faster, slower.size)
                rpms = self.duties.centres[:, RPM]
                shares = np.log(rpm / rpms[starts]) / np.log(rpms[ends] / rpms[starts])
            below, above, share = np.r_[seen, starts], np.r_[seen, ends], np.r_[share, shares]
        return Expected(below, above, share, seen)

    def quietest_rms_at(self, rpm: float | None) -> float:
        """The level of the quietest duty at this speed, or at the nearest one that it covers."""
        return float(10 ** (self.expected(rpm).of(self.duties.centres[:, RMS, None]).min() / 20))

    def spectrum_for(self, measurement: Measurement) -> tuple[Floats, Floats] | None:
        """`spectrum_at` the measurement's speed and duty; None at a speed that is not covered."""
        if not self.covers(measurement.rpm):
            return None
        return self.spectrum_at(measurement.rpm, measurement.power)

    def spectrum_at(self, rpm: float | None, like: Floats | None = None) -> tuple[Floats, Floats]:
        """Frequencies in Hz and amplitudes of the healthy pump at this speed.

        The duty is that nearest to the power spectrum `like`, or else the one learned longest.
        """
        expected = self.expected(rpm)
        centres = expected.of(self.duties.centres)
        way = int(self.spans[expected.below, 2].argmax())
        if like is not None:
            apart = levels_of(centres - band_row(like))[:, NARROW]
            way = int(np.nansum(apart**2, axis=1).argmin())
        duty = (expected.above if expected.share[way] > 0.5 else expected.below)[way]
        ratio = np.nan_to_num((rpm or np.nan) / self.duties.centres[duty, RPM], nan=1.0)
        power = redrawn(self.power[duty], float(ratio), centres[way])
        return amplitudes(power, bandwidth_hz=self.bandwidth_hz)

    def describe(self) -> dict[str, str]:
        levels = [f"{rms:.3g}" for rms in np.sort(self.levels_rms)]
        listed = (
            ", ".join(levels) if len(levels) <= _MOST_LISTED else f"{levels[0]} to {levels[-1]}"
        )
        speeds = "; ".join(map(str, self.speeds))
        if len(self.speeds) > 1:
            speeds += "; and those between"
        if self._holds_at_any_speed:
            speeds = f"{speeds}; also some that were not known" if speeds else "not known"
        return {
            "Learned from": f"{self.windows:,} windows ({self.windows * WINDOW_S:,.0f} s)",
            "Speeds": speeds,
            "Duties": f"{len(levels)}, at {listed} {self.unit or '(unit unknown)'} RMS",
            "Band": f"up to {self.bandwidth_hz:,.0f} Hz",
        }

    def to_bytes(self) -> bytes:
        facts = {
            "unit": self.unit,
            "bandwidth_hz": self.bandwidth_hz,
            "windows": self.windows,
            "grew_db": self.grew_db,
            "features": NAMES,
        }
        members = {"spans": self.spans, "headroom": self.headroom, "power": self.power}
        return pack(
            "baseline", FORMAT, facts, members | self.combs.members() | self.duties.members("")
        )

    @classmethod
    def from_bytes(cls, content: bytes) -> "Baseline":
        with unpack(content, "baseline", FORMAT) as container:
            facts, duties = container.manifest, ClusterModel.read(container, "")
            count, windows = len(duties.centres), int(facts["windows"])
            if facts["version"] == 1:  # no speeds, and one spectrum for all duties
                spans = np.tile([np.nan, np.nan, windows * WINDOW_S / count], (count, 1))
                headroom = headroom_from(duties.scales)
                power = np.tile(container.array("power", FREQUENCIES_HZ.size), (count, 1))
            else:
                spans = container.array("spans", count, 3)
                headroom = container.array("headroom", count, LEVELS)
                power = container.array("power", count, FREQUENCIES_HZ.size)
            return cls(
                facts["unit"],
                float(facts["bandwidth_hz"]),
                windows,
                duties,
                spans,
                headroom,
                power,
                StandingCombs.read(container),
                float(facts.get("grew_db", 0.0)),
            )
