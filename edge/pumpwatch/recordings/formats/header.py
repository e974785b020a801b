"""What the lines above a text file's rows, or the cells beside them, say: names, units and rate."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

from pumpwatch.errors import PumpwatchError
from pumpwatch.recordings.channels import (
    OTHER_UNIT,
    names_acceleration,
    other_sensor,
    split_heading,
)
from pumpwatch.recordings.columns import NOT_A_WAVEFORM
from pumpwatch.recordings.formats.layout import NUMBER, Layout, is_empty, kind_of, split
from pumpwatch.recordings.rates import Rate, rate_of_field
from pumpwatch.recordings.spreadsheet import large_number
from pumpwatch.recordings.units import SECONDS, known_unit

MAX_HEADER_LINES = 1_000

# "Sample rate (Hz): 10240", "fs=10.24 kHz", "dt;9,765625E-5;s"
_FIELD = re.compile(
    r"([^\W\d][^\d:=;,\t\"]{0,40})[\s:=;,\"]+\+?"
    r"(\d+(?:[ '.,]\d{3}(?!\d))*(?:[.,]\d+)?(?:[eE][-+]?\d+)?)"
    r"(?:[\s;,\"(\[]*((?i:k?hz|k?s/s|k?sps|[mµμu]?s(?:ec)?))\b)?"
)
_UNIT_LABEL = re.compile(r"(?i)\W*(?:(x|horizontal)|y|vertical)?[ _]?(?:units?|einheit)\W*")
_LEGEND = re.compile(r"(?i)legend|channel ?names?|headers|columns")
_ANNOUNCED = re.compile(r"(?i)(?:acceleration|gyroscope|magnetic field) in (\S+)$")  # by a sketch
# "Gyroscope data" or "Sensor: LSM6DSO Gyroscope", but not "Calculating gyro offsets".
_TITLE = re.compile(r"(?i)\W*(sensor( ?(type|name))?\W+(\w+ )?)?[a-z_.]+( (data|sensor))?\W*")
_SIDE_ROWS = 30  # a scope's settings beside its first samples


@dataclass(frozen=True)
class Header:
    line_count: int
    names: list[str]
    units: list[str | None]
    """One for each column, like the names."""
    unit: str | None
    """Of all the channels."""
    time_unit: str | None
    rate: Rate | None


def find_header(lines: list[str], layout: Layout) -> Header:
    count = _line_count(lines, layout)
    width, used = len(layout.kinds), layout.used
    above = [line[:20_000].strip(" #%") for line in lines[:count] if re.search(r"\w", line)]
    above = [re.sub(r"(?<=[,;\t])CH\d: ?(?=[-+\d]|m?V\b)", "", line) for line in above]
    beside = [
        ",".join(
            c
            for c, kind in zip(split(row, layout.delimiter), layout.kinds, strict=False)
            if kind == "text"
        )
        for row in lines[count:][: _SIDE_ROWS * (used[0] > 0)]
    ]
    names = units = rate = None
    legend: dict[int, str] = {}
    sources: list[str] = []
    stated: dict[bool, str] = {}  # the unit of time, and of the channels
    for line in filter(None, [*reversed(above), *beside]):
        cells = _cells(line, layout) if line in above else None
        label, *values = [
            c.strip(' "[]') for c in re.split(r"[,;\t:=]", line) if c.strip(' "')
        ] or [""]
        values = [value for value in values if value != label]  # it may stand before each channel
        if found := _stated_rate(line):
            rate = rate or found
            sources = re.findall(r"\bCH\d[^,]*", line)[: len(used)] or sources
        elif (field := _UNIT_LABEL.fullmatch(label)) and len(set(values)) == 1:
            stated.setdefault(bool(field[1]), values[0])
        elif _LEGEND.fullmatch(label) and len(values) in (len(used), len(used) - 1):
            legend = dict(zip(used[-len(values) :], values, strict=False))  # time has no entry
        elif label == "Source":
            sources, names = values, names or [""] * width  # the rows above it are settings
        elif cells and _are_units([cells[index] for index in used]):
            units = units or [None if _is_label(cell) else _bare(cell) for cell in cells]
        elif cells and not names and not _is_setting(line):
            names = cells
    names = [legend.get(i, "") for i in range(width)] if legend else names or [""] * width
    # Each of a scope's channels has its own time column, or they follow the one.
    places = used[1::2] if len(used) == 2 * len(sources) else used[-len(sources) :]
    for index, source in zip(places, sources, strict=False):
        names[index] = source if names[index] in ("", "Value") else names[index]
    if len(announced := {known_unit(m[1]) for m in map(_ANNOUNCED.match, above) if m}) == 1:
        stated.setdefault(False, announced.pop() or "")
    for upper, lower in pairwise(split(line, layout.delimiter) for line in above):
        for name, figure in zip(upper, lower, strict=False):  # a row of names over one of figures
            if not rate and NUMBER.fullmatch(figure) and not re.search(r"\d", name):
                rate = _stated_rate(f"{name}={figure}")
    if "hz" in (time_unit := stated.get(True, "")).lower():
        raise PumpwatchError(NOT_A_WAVEFORM)
    # A scope's horizontal unit may be only its screen's, so a time column's own comes first.
    if known_unit((units or names)[used[0]]) or split_heading(names[used[0]])[1]:
        time_unit = ""
    if rate and not rate.unit_known and (seconds := SECONDS.get(known_unit(time_unit) or "")):
        rate = replace(rate, hz=rate.hz / seconds, unit_known=True)
    return Header(
        count, names, units or [None] * width, stated.get(False), known_unit(time_unit), rate
    )


def sensor_title(lines: list[str], line_count: int, layout: Layout) -> str:
    """The word beside the rows, or else the line above them, that names their sensor."""
    rows = [split(line, layout.delimiter) for line in lines[line_count:][:_SIDE_ROWS]]
    for index in (index for index, kind in enumerate(layout.kinds) if kind == "text"):
        said = sorted({row[index] for row in rows if row[index:] and _TITLE.fullmatch(row[index])})
        if (others := [*filter(other_sensor, said)]) and names_acceleration(*said):
            raise PumpwatchError(
                f"its rows are of several kinds, the accelerometer's and {others[0][:40]!r}. "
                "Save the accelerometer's alone."
            )
        if others:
            return others[0]
    above = [line[:200] for line in lines[:line_count]]
    titles = (line for line in above if _TITLE.fullmatch(line) and other_sensor(line))
    return "" if names_acceleration(*above) else next(titles, "")


def _line_count(lines: list[str], layout: Layout) -> int:
    start = 0
    while True:
        candidates = range(start, min(len(lines), MAX_HEADER_LINES + 1))
        first = next((i for i in candidates if layout.is_data(lines[i])), None)
        if first is None:
            raise PumpwatchError(
                f"no row of samples is among its first {MAX_HEADER_LINES:,} lines. "
                "Remove what comes before the table."
            )
        following = [line for line in lines[first + 1 : first + 9] if not is_empty(line)]
        cells = split(lines[first], layout.delimiter)
        if not (
            _belongs_to_header(cells, following, layout) or _stands_apart(lines, first, layout)
        ):
            return first
        start = first + 1


def _belongs_to_header(cells: list[str], following: list[str], layout: Layout) -> bool:
    """A header block may hold a bare date or number, and pandas numbers its columns."""
    numbered = cells[1:] if not cells[0] else cells
    if len(cells) > 1 and numbered == [str(i) for i in range(len(numbered))]:
        return not cells[0] or "." in "".join(following)
    if "clock" not in layout.kinds and kind_of(" ".join(cells).strip()) == "clock":
        return True
    if len(cells) < len(layout.used):  # or a monitor was opened in the middle of a row
        return True
    if len([cell for cell in cells if cell]) < len(layout.used):
        return not all(map(layout.is_data, following))
    if not following or layout.is_data(following[0]):
        return False
    words = [cell for cell in split(following[0], layout.delimiter) if kind_of(cell) == "text"]
    return len(words) >= len(layout.used) and (len(layout.used) > 1 or cells[0].isdigit())


def _stands_apart(lines: list[str], first: int, layout: Layout) -> bool:
    """Whether a row begins with a whole number that is far from the samples below it.

    That is their count, rate or column number, or the end of a number that a monitor cut into.
    """
    if not (own := split(lines[first], layout.delimiter)[0]).isdecimal():
        return False
    below = (
        line.split(layout.delimiter, 1)[0].strip()
        for line in lines[first + 4 : first + 1_000]
        if line.strip()
    )
    values = [float(cell.replace(",", ".")) for cell in below if NUMBER.fullmatch(cell)]
    low, high = min(values, default=0), max(values, default=0)
    return high > low and abs(float(own) - (low + high) / 2) > 2 * (high - low)


def _cells(line: str, layout: Layout) -> list[str] | None:
    """A header line's cell for each column, if it has them."""
    width = len(layout.kinds)
    if layout.delimiter:
        cells = split(line, layout.delimiter)
    elif width == 1:
        cells = [line.strip().strip('"')]
    else:  # spaces separate the columns, and may stand in their names as well
        ways = (re.split(gap, line.strip()) for gap in (r"\s{2,}|[\t,;]", r"\s+(?![\s(\[])"))
        cells = [cell.strip(' "') for cell in min(ways, key=lambda way: abs(len(way) - width))]
    if "text" not in map(kind_of, cells):  # the end of a row
        return None
    if len(cells) == layout.used[-1] and len(cells) < width:  # no heading over the first column
        cells.insert(0, "")
    if len(cells) <= layout.used[-1] or (len(cells) > width and not layout.delimiter):
        return None
    return (cells + [""] * width)[:width]


def _is_setting(line: str) -> bool:
    """Such as "Operator: JS", but not "Ch1: DE (g)"."""
    return bool(re.match(r"[^:=(\[]*\w\s*(: |=)", line)) and not line.endswith((")", "]"))


def _is_label(cell: str) -> bool:
    """What stands in a row of units, above a column that has none."""
    return cell == "Sequence" or bool(_UNIT_LABEL.fullmatch(cell))


def _bare(cell: str) -> str | None:
    return cell.strip("()[] -") or None


def _are_units(cells: list[str]) -> bool:
    filled = {cell: bare for cell in cells if (bare := _bare(cell))}
    sure = [c for c, bare in filled.items() if known_unit(bare) or _is_label(c)]
    # Unless a longer one settles it, letters such as n and v are as likely to be names.
    if not any(cell not in ("n", "N", "v", "m", "V") or len(cells) == 1 for cell in sure):
        return False
    return all(c in sure or c[0] in "[(" or OTHER_UNIT.fullmatch(c) for c in filled)


def _stated_rate(line: str) -> Rate | None:
    for name, figure, unit in _FIELD.findall(line[:500]):
        in_hz = not re.search(r"(?i)k(hz|s)|^[^k]?s(ec)?$", unit) and not re.search(
            r"(?i)khz|interval|period|\(.?s\)", name
        )
        decimal = figure.replace(",", ".")
        value = float(decimal) if NUMBER.fullmatch(figure) else None
        if in_hz:
            value = large_number(figure) or value
        if value and (rate := rate_of_field(f"{name} {unit}", value, printed=decimal)):
            return rate
    return None
