"""The numbers that baselines and models see in a window. Stored formats refer to them by name.

Each family holds its names beside the function that computes them, and `FAMILIES` gives the order.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pumpwatch.diagnosis.machine import DEFECTS, SPEED_RANGE, Machine
from pumpwatch.diagnosis.measure.tones import Tones, tone_powers
from pumpwatch.dsp.envelope import ENVELOPE_BINS
from pumpwatch.dsp.spectrum import (
    BAND_KNOTS_HZ,
    Lines,
    band_of,
    band_powers,
    decibels,
    power_of,
    tone_power,
    transforms,
)
from pumpwatch.dsp.statistics import TimeStatistics, time_statistics
from pumpwatch.window import FULL_BAND_HZ, RATE_HZ, Floats, Samples

MODES = 10
STEADY_MODES = 6  # later ones are chaotic: 0.1% of noise moves their TfEn by up to 0.35
# The variants of TfEn, which tested best for their number on other rigs than the pump.
_VARIANT_BLOCK_BINS = (64, 4)
_VARIANT_BANDS_HZ = {32: 640, 128: 320, 512: 160, 2048: 160}  # their width, by a frame's samples
_ANY_SHAFT_HZ = (10.0, 62.0)  # where a mains-fed pump's shaft line is, if no speed is given
_WIDE = 4  # bands to a wide one
_WIDE_HZ = BAND_KNOTS_HZ[1 + _WIDE // 2 : -_WIDE // 2 : _WIDE]
_COMB_SHAPES = np.outer(np.sqrt(np.linspace(*SPEED_RANGE, 41)), (1, 2, 3))
_REGION_EDGES_HZ = (0, 400, 1200, 2500, 5000)

Columns = NDArray[np.intp]
T = TypeVar("T")


class CeemdSetting(NamedTuple):
    trials: int
    sifts: int
    modes: int = MODES


# What every window gets, and every baseline is learned with. Neither a baseline nor the default
# recipe looks at the later modes, which take nothing from the earlier ones.
LIGHT_CEEMD = CeemdSetting(8, 5, STEADY_MODES)
# The TfEn paper's trials. It sifts until a mode converges; ten sifts are the usual fixed number.
PAPER_CEEMD = CeemdSetting(60, 10)


@dataclass(frozen=True)
class Feature:
    name: str
    family: str
    spread: float = 1.0
    """Its usual scatter between windows of a steady machine: the prior where data are few."""
    hz: float = 0.0


@dataclass(frozen=True)
class Family(Generic[T]):
    features: Sequence[Feature]
    compute: Callable[[T], ArrayLike]
    """A value for each feature; NaN for one beyond the band or the known facts."""
    needs_speed: bool = False
    decomposes: bool = False


@dataclass
class _Waveform:
    """What the families that need no speed start from, with the steps that several share."""

    samples: Samples
    bandwidth_hz: float
    ceemd: CeemdSetting

    @cached_property
    def statistics(self) -> TimeStatistics:
        return time_statistics(self.samples)

    @cached_property
    def bands_db(self) -> Floats:
        """A light taper uses nearly all the window, which steadies the levels of noise."""
        bands = band_powers(power_of(transforms(self.samples, 0.25)[0]))
        bands[BAND_KNOTS_HZ[2:] > self.bandwidth_hz] = np.nan
        return decibels(bands)

    @cached_property
    def modes(self) -> Samples:
        # Imported here because numba is slow to load, and a diagnosis with no model needs none.
        from pumpwatch.dsp.ceemd import ceemd

        return ceemd(self.samples, **self.ceemd._asdict())[0]


@dataclass
class _AtSpeed:
    """What the other families start from."""

    power: Floats
    envelope_ratios: Floats
    machine: Machine
    rpm: float | None
    bandwidth_hz: float

    @cached_property
    def tones(self) -> Floats:
        return tone_powers(self.power, self.rpm, self.machine.vanes, self.bandwidth_hz)


def wide_of(bands_db: Floats) -> Floats:
    """The mean of each few bands, in dB, which a tone that moves with the speed changes little."""
    return np.asarray(bands_db[: _WIDE_HZ.size * _WIDE].reshape(-1, _WIDE).sum(axis=1) / _WIDE)


def _shape(window: _Waveform) -> Floats:
    """RMS, crest factor and kurtosis, in dB."""
    rms, _, crest, kurtosis = window.statistics
    return decibels(np.array([rms**2, crest**2, kurtosis]))


def _lines(window: _AtSpeed) -> Floats:
    """Each defect's first three envelope harmonics, as their mean in dB above the floor."""
    if window.rpm is None or window.machine.bearing is None:
        return np.full(len(DEFECTS), np.nan)
    bins = _comb_bins(window.rpm / 60, window.machine.bearing.defects)
    tops = window.envelope_ratios.take(bins, axis=1)
    return decibels((tops[..., 0] * tops[..., 1] * tops[..., 2]).max(axis=(0, 2))) / 3


def _comb_bins(shaft_hz: float, orders: tuple[float, ...]) -> NDArray[np.intp]:
    """[defect, speed, harmonic], over the middle of the range in which the speed may lie."""
    hz = np.multiply.outer(orders, shaft_hz * _COMB_SHAPES)
    return np.asarray(np.minimum(np.rint(hz), ENVELOPE_BINS - 1), np.intp)


def _packets(window: _Waveform) -> Floats:
    """The share of the energy in each wavelet packet."""
    from pumpwatch.dsp.wavelet import packet_energies

    return packet_energies(window.samples)


def _shaft_amplitude(window: _AtSpeed) -> list[float]:
    """In the window's unit."""
    power = window.tones[0]
    if window.rpm is None:
        power = tone_power(window.power, low_hz=_ANY_SHAFT_HZ[0], high_hz=_ANY_SHAFT_HZ[1])
    return [np.sqrt(2 * power)]


def _entropies(window: _Waveform) -> Floats:
    """TfEn of each mode, in nats; NaN for those that the setting leaves out."""
    from pumpwatch.dsp.tfen import tfen

    return np.concatenate([tfen(window.modes), [np.nan] * (MODES - len(window.modes))])


def _entropy_variants(window: _Waveform) -> Floats:
    """TfEn of the magnitude, in nats: of the window, as mode 0, of each steady mode, and by band.

    With the light CEEMD they are NaN, as they would slow every window.
    """
    if window.ceemd == LIGHT_CEEMD:
        return np.full(len(_VARIANT_NAMES), np.nan)
    from pumpwatch.dsp.tfen import band_tfen, tfen

    signals = np.vstack([window.samples - window.samples.mean(), window.modes[:STEADY_MODES]])
    found = [tfen(signals, magnitude=True, block_bins=bins) for bins in _VARIANT_BLOCK_BINS]
    for frame, hz in _VARIANT_BANDS_HZ.items():
        bands = band_tfen(signals[0], frame_samples=frame, band_bins=hz * frame // RATE_HZ)
        bands[int(window.bandwidth_hz // hz) :] = np.nan
        found.append(bands[: int(FULL_BAND_HZ // hz)])
    return np.concatenate(found)


def _mode_shares(window: _Waveform) -> Floats:
    """Each steady mode's share of the energy, in dB."""
    steady = window.modes[:STEADY_MODES] / np.float32(window.statistics.rms or 1)
    return decibels(np.vecdot(steady, steady) / window.samples.size)


_MODES = range(1, MODES + 1)
_VARIANT_NAMES = [
    f"tfen_magnitude_{bins}_bins_{m}"
    for bins in _VARIANT_BLOCK_BINS
    for m in range(1 + STEADY_MODES)
] + [
    f"tfen_frame_{frame}_from_{band * hz}_hz"
    for frame, hz in _VARIANT_BANDS_HZ.items()
    for band in range(int(FULL_BAND_HZ // hz))
]
FAMILIES: tuple[Family[Any], ...] = (
    Family[_Waveform](
        [Feature(f"band_{hz:.0f}_hz", "band", hz=hz) for hz in BAND_KNOTS_HZ[1:-1]],
        lambda window: window.bands_db,
    ),
    Family([Feature(name, "waveform") for name in ("rms", "crest", "kurtosis")], _shape),
    Family[_AtSpeed](
        [Feature(f"tone_{name}", "tone", 1.5) for name in Tones._fields],
        lambda window: decibels(window.tones),
        needs_speed=True,
    ),
    Family([Feature(f"line_{name}", "line", 2.0) for name in DEFECTS], _lines, needs_speed=True),
    Family(
        [Feature(f"wavelet_{packet}", "wavelet", 0.02) for packet in range(8)],
        _packets,
        decomposes=True,
    ),
    Family([Feature("shaft_amplitude", "shaft")], _shaft_amplitude, needs_speed=True),
    Family(
        [Feature(f"tfen_{m}", "tfen" if m <= STEADY_MODES else "late_tfen", 0.1) for m in _MODES],
        _entropies,
        decomposes=True,
    ),
    Family(
        [Feature(f"mode_share_{m}", "mode_share") for m in _MODES[:STEADY_MODES]],
        _mode_shares,
        decomposes=True,
    ),
    Family[_AtSpeed]([Feature("rpm", "speed")], lambda w: [w.rpm or np.nan], needs_speed=True),
    Family[_Waveform](
        [Feature(f"wide_{hz:.0f}_hz", "wide") for hz in _WIDE_HZ],
        lambda window: wide_of(window.bands_db),
    ),
    Family(
        [Feature(name, "tfen_variant", 0.1) for name in _VARIANT_NAMES],
        _entropy_variants,
        decomposes=True,
    ),
)
FEATURES = tuple(feature for family in FAMILIES for feature in family.features)
NAMES = tuple(feature.name for feature in FEATURES)
SPREADS = np.array([feature.spread for feature in FEATURES])
CENTRES_HZ = np.array([feature.hz for feature in FEATURES])
REGIONS = [(low < CENTRES_HZ) & (high >= CENTRES_HZ) for low, high in pairwise(_REGION_EDGES_HZ)]
RMS, RPM = NAMES.index("rms"), NAMES.index("rpm")
_NEEDS_SPEED = np.array([family.needs_speed for family in FAMILIES for _ in family.features])


def columns_named(names: Iterable[str]) -> Columns:
    return np.array([NAMES.index(name) for name in names], np.intp)


def family_mask(*families: str) -> NDArray[np.bool_]:
    return np.array([feature.family in families for feature in FEATURES])


def columns_of(*families: str) -> Columns:
    return np.flatnonzero(family_mask(*families))


def waveform_features(
    transform: Lines,
    *,
    bandwidth_hz: float,
    decompose: bool = True,
    ceemd: CeemdSetting = LIGHT_CEEMD,
) -> Samples:
    """The values of the families that need no speed, from a window's `untapered` transform.

    Most of the work is decomposing it into modes and packets. Without `decompose`, theirs are NaN.
    """
    waveform = _Waveform(band_of(transform, bandwidth_hz=bandwidth_hz), bandwidth_hz, ceemd)
    return _computed(waveform, needs_speed=False, decompose=decompose)


def all_features(
    of_waveform: Samples,
    power: Floats,
    envelope_ratios: Floats,
    machine: Machine,
    *,
    rpm: float | None,
    bandwidth_hz: float,
) -> Samples:
    """One value for each of `FEATURES`: the `waveform_features`, and the rest at this speed."""
    row = np.empty(len(FEATURES), np.float32)
    row[~_NEEDS_SPEED] = of_waveform
    at_speed = _AtSpeed(power, envelope_ratios, machine, rpm, bandwidth_hz)
    row[_NEEDS_SPEED] = _computed(at_speed, needs_speed=True)
    return row


def with_waveform(row: Samples, of_waveform: Samples) -> Samples:
    """A copy of a row of `all_features`, with other `waveform_features` in it."""
    row = row.copy()
    row[~_NEEDS_SPEED] = of_waveform
    return row


def _computed(
    window: _Waveform | _AtSpeed, *, needs_speed: bool, decompose: bool = True
) -> Samples:
    chosen = (family for family in FAMILIES if family.needs_speed == needs_speed)
    values = [
        family.compute(window)
        if decompose or not family.decomposes
        else [np.nan] * len(family.features)
        for family in chosen
    ]
    return np.concatenate(values, dtype=np.float32)
