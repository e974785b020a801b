"""Choosing among a file's channels, and reading the chosen ones in one checked pass."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from pumpwatch.errors import PumpwatchError
from pumpwatch.recordings.channels import (
    BESIDE,
    VIBRATION,
    find_channel,
    names_acceleration,
    other_sensor,
    quantity_of,
    unchosen,
)
from pumpwatch.recordings.columns import HEAD_ROWS, NOT_A_WAVEFORM, TIME_OF_DAY, Column, ColumnSet
from pumpwatch.recordings.facts import Facts
from pumpwatch.recordings.limits import MAX_CHANNELS, MAX_SAMPLES, MAX_VALUE, check_count
from pumpwatch.recordings.rates import Rate, reconcile
from pumpwatch.recordings.samples import Array, Stored, spool
from pumpwatch.recordings.timing import Timing
from pumpwatch.recordings.units import IN_G, SPEED, known_unit

_READABLE = (VIBRATION, "velocity", BESIDE)  # the best first; "velocity" has no unit yet


@dataclass(eq=False)
class Signal:
    """One channel of a file. `samples` and `rate` are filled in when it is read."""

    name: str
    source: ColumnSet
    index: int
    quantity: str
    tachometer: "Signal | None" = None
    samples: Stored | None = None
    rate: Rate | None = None

    @property
    def column(self) -> Column:
        return self.source.columns[self.index]

    @property
    def unit(self) -> str | None:
        return self.column.stated_unit or self.column.usual_unit


def list_signals(sets: Sequence[ColumnSet], file_name: str) -> list[Signal]:
    """Every channel, in the order that an index counts them."""
    check_count(sum(len(source.columns) for source in sets), MAX_CHANNELS, "channels")
    timed = [source for source in sets if all(c.role != "frequency" for c in source.columns)]
    several, signals = len({source.name for source in timed}) > 1, []
    for source in timed:
        names = [column.name for column in source.columns]
        sensor = _sensor(source, file_name)
        for index, column in enumerate(source.columns):
            if column.role == "signal":
                # A unit stated of all channels does not make vibration of a speed among them.
                shared = None if known_unit(column.usual_unit) in IN_G else column.usual_unit
                unit = column.stated_unit or shared
                said = (quantity_of(name, unit, names) for name in (column.name, column.alias))
                own = next((what for what in said if what != VIBRATION), VIBRATION)
                says_so = unit or column.usual_unit or names_acceleration(column.name, column.alias)
                quantity = own if own != VIBRATION or says_so else sensor
                name = f"{source.name}/{column.name}" if several else column.name
                signals.append(Signal(name, source, index, quantity))
    if not signals:
        raise PumpwatchError(
            NOT_A_WAVEFORM
            if len(timed) < len(sets)
            else "it holds no signal: at most a time or index column has plain numbers. "
            "Export the acceleration too, with its unit in the heading only."
        )
    return signals


def _sensor(source: ColumnSet, file_name: str) -> str:
    """What the columns of a set hold, where neither their own names nor a unit say."""
    member = source.name.rpartition("/")[2]
    if (quantity := quantity_of(member, None)) not in (VIBRATION, SPEED):
        return quantity
    sensor = other_sensor(file_name, member, source.title)
    # A file that labels its gyroscope's columns has the accelerometer's beside them.
    labelled = sensor and any(quantity_of(c.name, None) == sensor for c in source.columns)
    return sensor if sensor and not labelled else VIBRATION


def choose(signals: list[Signal], told: Facts, remembered: Facts, *, one: bool) -> list[Signal]:
    """The vibration channels that are asked for, each with its tachometer if it has one."""
    names, facts = [signal.name for signal in signals], told.over(remembered)

    def find(wanted: str | None) -> list[Signal]:
        aliases = [signal.column.alias for signal in signals]
        found = wanted and (find_channel(names, wanted) or find_channel(aliases, wanted))
        return [signals[index] for index in found or []]

    given = find(facts.tachometer) if told.tachometer or len(signals) > 1 else []
    if told.tachometer and len(given) != 1:
        raise unchosen(names, "--tachometer", told.tachometer, len(given))
    for signal in given[:1]:
        signal.quantity = SPEED
    tiers = ([s for s in signals if s.quantity == quantity] for quantity in _READABLE)
    usable = next(filter(None, tiers), signals[:1])
    chosen = usable
    if not facts.all_channels and (told.channel or len(usable) > 1):
        chosen = find(facts.channel)
        chosen = [signal for signal in chosen if signal in usable] or chosen
    if len(chosen) != 1 and (one or not facts.all_channels):
        raise unchosen(names, "--channel", None if told.all_channels else told.channel, len(chosen))
    speeds = [signal for signal in signals if signal.quantity == SPEED]
    for signal in chosen:
        if signal.quantity not in _READABLE:
            raise PumpwatchError(
                f"the channel {signal.column.name[:60]!r} holds {signal.quantity}, not "
                "acceleration. Use the accelerometer's time waveform, or correct a misleading name."
            )
        near = given[:1] or [speed for speed in speeds if speed.source.name == signal.source.name]
        run = signal.column.alias.rpartition(".")[0]  # each run's struct may have its own
        near.sort(key=lambda speed: speed.column.alias.rpartition(".")[0] != run)
        signal.tachometer = next(iter(near), None)
    return chosen


def read_signals(chosen: list[Signal]) -> None:
    """Fill in the samples and rates of `chosen` and their tachometers, in one pass a set."""
    wanted = list(dict.fromkeys([*chosen, *(s.tachometer for s in chosen if s.tachometer)]))
    for source in {id(signal.source): signal.source for signal in wanted}.values():
        own = [signal for signal in wanted if signal.source is source]
        # A tachometer that is stored apart and cannot be read only leaves the speed unknown.
        with suppress(*[PumpwatchError] * (own[0].quantity == SPEED)):
            _read(source, own)


def _read(source: ColumnSet, signals: list[Signal]) -> None:
    axes = [source.axis(signal.index) for signal in signals]
    timings = {axis: _timing(source, axis) for axis in axes if axis is not None}

    def checked() -> Iterator[list[Array]]:
        count = 0
        for block in source.blocks([*(signal.index for signal in signals), *timings]):
            check_count(count + len(block[0]), MAX_SAMPLES, "samples")
            for signal, values in zip(signals, block, strict=False):
                if signal.quantity != SPEED and len(values):
                    _check_values(values, source, count)
            for timing, times in zip(timings.values(), block[len(signals) :], strict=True):
                timing.feed(times)
            count += len(block[0])
            yield block[: len(signals)]

    if stored := source.in_place:
        for _ in checked():
            pass
    stored = stored or spool(checked(), len(signals))
    if source.numbered and stored.length % 2:  # recordings have even lengths, or no window to lose
        stored = replace(stored, length=stored.length - 1, skipped=1)
    rates = {axis: timing.rate(source.columns[axis].seconds) for axis, timing in timings.items()}
    for order, (signal, axis) in enumerate(zip(signals, axes, strict=True)):
        signal.rate = reconcile(signal.column.rate, None if axis is None else rates[axis])
        signal.samples = replace(stored, channel=signal.index if source.in_place else order)


def _timing(source: ColumnSet, axis: int) -> Timing:
    column = source.columns[axis]
    wraps_at = 12 * 3600 if column.unit == TIME_OF_DAY else None
    if column.role == "index" and (top := column.head.max()) == 255:  # a packet counter's one byte
        wraps_at = top + 1
    elif column.role == "time" and not wraps_at and abs(column.head).max(initial=0) < 2**32:
        wraps_at = 2**32  # an Arduino's micros() does, every 72 minutes
    return Timing(source.place, wraps_at=wraps_at)


def _check_values(block: Array, source: ColumnSet, start: int) -> None:
    """Refuse what is no usable number or no waveform. `block` begins at sample `start`."""
    if block.dtype.kind == "c":
        raise PumpwatchError("its values are complex, as a spectrum's are. Use the time waveform.")
    low, high = float(block.min()), float(block.max())
    if not -MAX_VALUE <= low <= high <= MAX_VALUE:
        index = int(np.argmin(np.abs(block.astype(float)) <= MAX_VALUE))
        what = (
            "missing or not a number (NaN)" if np.isnan(block[index]) else "infinite or too large"
        )
        raise PumpwatchError(
            f"{source.place(start + index)}: the value is {what}. "
            "Cut the recording there, or record again."
        )
    if source.in_place or len(block) < 256:
        return
    if len(block) > HEAD_ROWS and (block[0], block[-1]) == (low, high):
        steps = np.diff(np.unique(block).astype(float))  # of time that is rounded very far
        if len(steps) > 2 and np.allclose(steps, steps[0]) and (block[1:] >= block[:-1]).all():
            raise PumpwatchError(
                "the channel only ever rises, in equal steps, so it is time and no signal. "
                "Choose or export the acceleration."
            )
    # A converter's counts are never negative either, but lie around their mean or on a rail.
    if 0 <= 200 * low < high and 20 * low < np.median(block) < high / 10:  # noqa: SIM102
        if np.mean(block == low) < 0.01:
            raise PumpwatchError(
                "its values rise from zero and are never negative, like a spectrum's and "
                "unlike a waveform's. Export the time signal."
            )
