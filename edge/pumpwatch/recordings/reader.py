"""A file in any supported format, as windows at pumpwatch's rate."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from pumpwatch.dsp.resample import bandwidth_hz, margin_s, resample
from pumpwatch.errors import PumpwatchError
from pumpwatch.plain import plain
from pumpwatch.recordings.facts import Facts
from pumpwatch.recordings.formats import identify
from pumpwatch.recordings.rates import settle_rate
from pumpwatch.recordings.samples import BLOCK_SAMPLES, Stored
from pumpwatch.recordings.signals import Signal, choose, list_signals, read_signals
from pumpwatch.recordings.tachometer import window_speeds
from pumpwatch.recordings.units import IN_G_S, Sensitivity, Unit, signal_unit
from pumpwatch.window import RATE_HZ, WINDOW_S, WINDOW_SAMPLES, Integrity, Window

_NOTHING = Facts()
# The central difference of eighth order: within 0.01% of the slope at 1 kHz, and 3% at 2.5 kHz.
_SLOPE = np.array([-3, 32, -168, 672, 0, -672, 168, -32, 3], np.float32) * RATE_HZ / 840
_SLOPE_BAND_HZ = 2_500.0


@dataclass(frozen=True)
class Recording:
    """One channel of a file, checked from end to end. It holds neither samples nor the file."""

    path: Path
    rate_hz: float
    bandwidth_hz: float
    facts: Facts
    """As resolved, before conversion to g."""
    channel: str
    """Its name in the file or, if it has none or shares it, its 0-based index."""
    _samples: Stored = field(repr=False)
    _unit: Unit | None = field(repr=False)
    _rpm: Sequence[float] = field(repr=False)

    @property
    def unit(self) -> str | None:
        """That of the windows."""
        return self._unit.analysed_as if self._unit else None

    @property
    def from_velocity(self) -> bool:
        """Whether the file holds velocity, whose slope the windows are."""
        return self._unit is not None and self._unit.name in IN_G_S

    @property
    def window_count(self) -> int:
        return int((self._samples.length + 0.5) / (self.rate_hz * WINDOW_S))

    def windows(self, start: int = 0, stop: int | None = None) -> Iterator[Window]:
        """Windows `start` to `stop`, as in a slice. Each is the same whatever the range."""
        indices = range(self.window_count)[start:stop]
        batch = max(int(BLOCK_SAMPLES / (self.rate_hz * WINDOW_S)), 1)
        for first in range(0, len(indices), batch):
            yield from self._batch(indices[first : first + batch])

    def _batch(self, indices: range) -> Iterator[Window]:
        native, unit, velocity = self.rate_hz == RATE_HZ, self.unit, self.from_velocity
        margin = 0 if native else math.ceil(margin_s(self.rate_hz) * self.rate_hz) + 1
        factor = np.float32(self._unit.factor if self._unit else 1)
        offset, end = self._span(indices[0], margin)[0], self._span(indices[-1], margin)[1]
        with _naming(self.path, "the recording that it was a moment ago"):
            raw = self._samples.read(offset, end)
        for index in indices:
            own, wide = (
                raw[first - offset : last - offset]
                for first, last in (self._span(index, 0), self._span(index, margin))
            )
            start_s = index * WINDOW_S
            samples, integrity = own, None
            if not native:
                lead_s = start_s - self._span(index, margin)[0] / self.rate_hz
                samples = resample(wide, rate_hz=self.rate_hz, start_s=lead_s, count=WINDOW_SAMPLES)
                integrity = Integrity.of(own)
            if velocity:
                padded = np.pad(samples, len(_SLOPE) // 2, "reflect", reflect_type="odd")
                samples, integrity = np.convolve(padded, _SLOPE, "valid"), Integrity.of(own)
            rpm = self._rpm[index] if index < len(self._rpm) and self._rpm[index] > 0 else None
            yield Window(
                samples * factor, unit, self.bandwidth_hz, start_s, integrity, rpm, velocity
            )

    def _span(self, index: int, margin: int) -> tuple[int, int]:
        first, last = (int(i * WINDOW_S * self.rate_hz) for i in (index, index + 1))
        return max(first - margin, 0), min(last + margin, self._samples.length)


def read_recording(path: Path, told: Facts = _NOTHING, remembered: Facts = _NOTHING) -> Recording:
    """Open and check a recording, or raise `PumpwatchError` with the reason why not.

    `told` must agree with the file. `remembered` only fills what neither of them gives.
    """
    return _read(Path(path), told, remembered, one=True)[0]


def read_channels(
    path: Path, facts: Facts = _NOTHING, remembered: Facts = _NOTHING
) -> list[Recording]:
    """As `read_recording`, but the channel "all" gives a recording for each vibration channel."""
    return _read(Path(path), facts, remembered, one=False)


def _read(path: Path, told: Facts, remembered: Facts, *, one: bool) -> list[Recording]:
    with _naming(path, "a recording"):
        kind, module = identify(path)
    with _naming(path, f"in {kind} format"), ExitStack() as stack:
        signals = list_signals(module.column_sets(path, stack), path.name)
        names = [signal.name for signal in signals]
        chosen = choose(signals, told, remembered, one=one)
        units = [_settle_unit(signal, told, remembered) for signal in chosen]
        read_signals(chosen)
        recordings = []
        for signal, (unit, sensitivity, measured) in zip(chosen, units, strict=True):
            assert signal.samples
            unique = signal.name and names.count(signal.name) == 1
            name = signal.name if unique else str(signals.index(signal))
            facts = told.over(remembered)
            channel = None if len(signals) == 1 else name if facts.all_channels else facts.channel
            rate_hz = settle_rate(
                signal.rate, told.rate_hz, remembered.rate_hz, signal.source.unread_time
            )
            facts = replace(
                facts, rate_hz=rate_hz, channel=channel, unit=unit, sensitivity=sensitivity
            )
            band_hz = min(bandwidth_hz(rate_hz), signal.column.bandwidth_hz)
            if measured and measured.name in IN_G_S:
                band_hz = min(band_hz, _SLOPE_BAND_HZ)
            if (length := signal.samples.length) + 0.5 < rate_hz * WINDOW_S:
                raise PumpwatchError(
                    f"it is too short: {length:,} samples at {rate_hz:g} Hz are "
                    f"{length / rate_hz:.4g} s. Record at least {WINDOW_S} s."
                )
            rpm = _speeds(signal.tachometer, length / rate_hz, facts.pulses or 1)
            recordings.append(
                Recording(path, rate_hz, band_hz, facts, name, signal.samples, measured, rpm)
            )
    return recordings


def _speeds(tachometer: Signal | None, duration_s: float, pulses: int) -> list[float]:
    """A tachometer that states no rate of its own is taken to span the recording."""
    if not (tachometer and tachometer.samples):
        return []
    rate, rate_hz = tachometer.rate, tachometer.samples.length / duration_s
    if rate and not rate.allows(rate_hz):
        rate_hz = rate.readings[0].rounded_hz
    unit = "V" if tachometer.column.of_full_scale else tachometer.column.stated_unit
    return window_speeds(tachometer.samples, rate_hz, unit, pulses)


def _settle_unit(
    signal: Signal, told: Facts, remembered: Facts
) -> tuple[str | None, str | None, Unit | None]:
    """The stored values' unit, the sensitivity that applies to it, and the unit that they make."""
    found, given, usual = map(signal_unit, (signal.unit, told.unit, remembered.unit))
    if found and given and found != given:
        raise PumpwatchError(
            f"its own unit is {found}, which contradicts the {given} given. "
            "Leave out --unit, or correct it."
        )
    unit = found or given or usual
    if signal.column.of_full_scale and not (unit and unit.multiple):
        if given or told.sensitivity:
            raise PumpwatchError(
                "an integer WAV has no physical scale. Say what its full scale stands for, "
                f"such as --unit '50 {given or 'V'}', or leave the unit out."
            )
        return None, None, None
    sensitivity = told.sensitivity or remembered.sensitivity
    converted = Sensitivity.parse(sensitivity).convert(unit) if sensitivity else None
    if told.sensitivity and not converted:
        raise PumpwatchError(
            f"its unit is {unit}, which a sensitivity of {sensitivity} does not apply to. Leave "
            "out --sensitivity, or correct it."
            if unit
            else "it does not say whether it is in V or mV. Pass --unit beside --sensitivity."
        )
    measured = converted or unit
    if signal.quantity == "velocity" and not (measured and measured.name in IN_G_S):
        raise PumpwatchError(
            f"the channel {signal.name[:60]!r} holds velocity, but in no unit of velocity. "
            "Pass one such as --unit mm/s, or for volts --sensitivity '4 mV/(mm/s)'."
        )
    return str(unit) if unit else None, sensitivity if converted else None, measured


@contextmanager
def _naming(path: Path, expected: str) -> Iterator[None]:
    """Put the file's name before whatever goes wrong."""
    try:
        with np.errstate(all="ignore"):  # garbage values get our message, not numpy's warning
            yield
    except PumpwatchError as error:
        raise PumpwatchError(f"{path}: {error}") from error
    except Exception as error:  # The libraries raise anything at all on a damaged file.
        if isinstance(error, OSError) and error.filename:
            problem = f"{error.strerror}. Check the path and its permissions."
        else:
            detail = plain((str(error) or type(error).__name__)[:120])
            problem = f"it is damaged, or not {expected} ({detail}). Export or copy it again."
        raise PumpwatchError(f"{path}: {problem}") from error
