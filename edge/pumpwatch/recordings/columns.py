"""The columns that a file holds, and what each is: time, a count of rows, or a channel."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from pumpwatch.errors import PumpwatchError
from pumpwatch.recordings.channels import split_heading, words
from pumpwatch.recordings.rates import Rate
from pumpwatch.recordings.samples import Array, Stored
from pumpwatch.recordings.units import SECONDS, known_unit

HEAD_ROWS = 2_048
TIME_OF_DAY = "hh:mm:ss"
"""The unit of a column of seconds read off a clock, which may be a 12-hour one."""
NOT_A_WAVEFORM = "it holds a spectrum, not a waveform. Export the time signal."

_TIME = re.compile(r" ((elapsed|rel|relative|date) ?)?(time ?(stamps?)?|zeit|x value|t) (\d+ )?")
_ELAPSED = re.compile(r" (\w+) (elapsed|since .*) ")  # as in seconds_elapsed
_FREQUENCY = re.compile(r" (f|freq|frequency|frequenz|order) ")


@dataclass(frozen=True)
class Column:
    name: str
    unit: str | None = None
    """Where the file has a place for it; otherwise the name may hold it."""
    head: Array = field(default_factory=lambda: np.empty(0))
    """Its first `HEAD_ROWS` values, by which a time or index column is known without a name."""
    rate: Rate | None = None
    """What the file's header states."""
    usual_unit: str | None = None
    """What the file states of all its channels. It does not apply to time."""
    alias: str = ""
    """What else the file calls it, such as its path in a struct or the quantity measured."""
    of_full_scale: bool = False
    """The samples are fractions of a converter's range, which no bare unit can describe."""
    bandwidth_hz: float = math.inf
    """Where the file says that its content ends, having been sampled more slowly at first."""

    @cached_property
    def stated_unit(self) -> str | None:
        elapsed = _ELAPSED.fullmatch(words(self.name))
        return self.unit or split_heading(self.name)[1] or (elapsed and known_unit(elapsed[1]))

    @cached_property
    def role(self) -> Literal["signal", "time", "index", "frequency"]:
        unit = known_unit(self.stated_unit) or self.stated_unit
        if unit == TIME_OF_DAY:
            return "time"
        name = words(re.split(r"[./]", split_heading(self.name)[0])[-1])
        named_time = _TIME.fullmatch(name) and (unit is None or unit in SECONDS)
        steps = np.diff(self.head[np.isfinite(self.head)].real.astype(float))
        rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
        # A lone letter may also stand for temperature, or for tangential.
        if named_time and (name != " t " or (self.name == "t" and not falls)):
            return "time"
        # Vibration turns about as often as not. Time does not, apart from its faults.
        if max(rises, falls) < 8 or min(rises, falls) > max(rises, falls) / 50:
            return "time" if named_time and unit else "signal"
        if (unit or "").lower() in ("hz", "khz", "cpm") or _FREQUENCY.fullmatch(name):
            return "frequency"
        if unit in SECONDS or named_time:
            return "time"
        if re.search(r" (speed|rpm|tach\w*|temp(erature)?) ", words(self.name)):  # these may ramp
            return "signal"
        if self.seconds is None and np.median(steps) == 1:
            return "index"
        return "time" if unit is None else "signal"

    @property
    def seconds(self) -> float | None:
        """What one of a time column's units is. Unix time shows that by its size: 2001 to 2100."""
        if self.stated_unit:
            return (
                1.0 if self.unit == TIME_OF_DAY else SECONDS.get(known_unit(self.stated_unit) or "")
            )
        scales = (1.0, 1e-3, 1e-6, 1e-9) if len(self.head) else ()
        return next((s for s in scales if 1e9 < self.head[0].real * s < 4.1e9), None)


@dataclass(frozen=True)
class ColumnSet:
    """Columns of one length."""

    columns: Sequence[Column]
    blocks: Callable[[list[int]], Iterator[list[Array]]]
    """Takes the indices of some columns, and yields a piece of each at a time."""
    place: Callable[[int], str] = lambda index: f"sample {index + 1:,}"
    """Says where a sample is, in the file's terms."""
    name: str = ""
    """Goes before the channels' names when there are several sets."""
    unread_time: str | None = None
    """A cell of a time column that could not be read: no remembered rate may stand in for it."""
    numbered: bool = False
    """The first value is a bare 0, which is also how pandas heads a column that has no name."""
    in_place: Stored | None = None
    """Given if the samples can be fetched from the file by range, and need no copy."""
    title: str = ""
    """The text above or beside the rows that says which sensor they are from."""

    def axis(self, signal: int) -> int | None:
        """The column that times a signal: one with a known unit if possible, the nearest before."""

        def merit(index: int) -> tuple[bool, ...]:
            column = self.columns[index]
            moves = len(column.head) < 2 or column.head[0] != column.head[-1]
            known, stated = (
                column.seconds is not None,
                column.stated_unit not in (None, TIME_OF_DAY),
            )
            return column.role == "time", moves, known, stated

        nearest_first = (*range(signal - 1, -1, -1), *range(signal + 1, len(self.columns)))
        axes = (index for index in nearest_first if self.columns[index].role != "signal")
        return max(axes, key=merit, default=None)


def is_aside(size: int, largest: int, error: PumpwatchError) -> bool:
    """Whether a sheet or an archive's file that was refused is only notes or a spectrum."""
    return size <= largest / 4 or str(error) == NOT_A_WAVEFORM
