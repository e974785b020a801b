"""Columns of numbers from loggers, scopes and spreadsheets, read block by block."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from pathlib import Path

from pumpwatch.errors import PumpwatchError
from pumpwatch.recordings.columns import HEAD_ROWS, TIME_OF_DAY, Column, ColumnSet
from pumpwatch.recordings.decoding import open_text
from pumpwatch.recordings.formats.cells import parse_columns
from pumpwatch.recordings.formats.header import MAX_HEADER_LINES, find_header, sensor_title
from pumpwatch.recordings.formats.layout import ALONG_ROWS, Layout, find_layout, is_empty, split
from pumpwatch.recordings.formats.serial import plain_rows
from pumpwatch.recordings.samples import Array

BLOCK_CHARS = 1 << 20
_MAX_LINE_CHARS = 100_000
_MAX_FOOTER_LINES = 100
_LAYOUT_LINES = 2 * MAX_HEADER_LINES + 100


def column_sets(path: Path, stack: ExitStack) -> list[ColumnSet]:
    return [text_columns(lambda: line_blocks(path))]


def line_blocks(path: Path) -> Iterator[str]:
    """Whole lines, about `BLOCK_CHARS` at a time."""
    with open_text(path) as file:
        text = file.read(BLOCK_CHARS)
        # A serial log may begin with a little noise, as the board starts.
        if all(re.search(r"[\0-\x08]", part[:1_000]) for part in (text, text[:4_000][-1_000:])):
            raise PumpwatchError(
                "it is in no format that pumpwatch reads. Export it as text, Excel, WAV, NumPy, "
                "MATLAB, Parquet, TDMS, UFF58 or LVM."
            )
        while text:
            rest = file.readline(_MAX_LINE_CHARS)
            if len(rest) == _MAX_LINE_CHARS:
                raise PumpwatchError(ALONG_ROWS)
            yield (text + rest).replace("−", "-")
            text = file.read(BLOCK_CHARS)


def text_columns(source: Callable[[], Iterator[str]], name: str = "") -> ColumnSet:
    """`source` gives the text from its start. It is called again only to find a bad row's line."""
    texts = source()
    first = next(texts, "")
    rewrite, labels = plain_rows(lines := first.split("\n", _LAYOUT_LINES)[:_LAYOUT_LINES])
    if rewrite is not str:
        first, lines = rewrite(first), rewrite("\n".join(lines)).split("\n")
    layout = find_layout(lines)
    header = find_header(lines, layout)
    body = first[sum(len(line) + 1 for line in lines[: header.line_count]) :]
    rows = _without_footer(body, map(rewrite, texts), layout)
    opening = parse_columns(next(rows), layout, layout.used)
    names, rate, columns = header.names, header.rate, []
    if labels:
        names = [
            own if own[:1].strip() else name + own for name, own in zip(names, labels, strict=True)
        ]
        # A sketch prints its chip's data rate, and then reads the chip at a pace of its own.
        rate = None if "data rate" in first[: len(first) - len(body)].lower() else rate
    for index, values in zip(layout.used, opening, strict=True):
        unit = TIME_OF_DAY if layout.kinds[index] == "clock" else header.units[index]
        column = Column(names[index], unit, values[:HEAD_ROWS], rate, header.unit)
        timed = header.time_unit and column.role == "time" and not column.stated_unit
        columns.append(replace(column, unit=header.time_unit) if timed else column)

    def blocks(wanted: list[int]) -> Iterator[list[Array]]:
        yield [opening[index] for index in wanted]
        for text in rows:
            yield parse_columns(text, layout, [layout.used[i] for i in wanted])

    def place(sample: int) -> str:
        every = (line for text in source() for line in rewrite(text).removesuffix("\n").split("\n"))
        below = islice(enumerate(every, start=1), header.line_count, None)
        number, line = next(islice((row for row in below if not is_empty(row[1])), sample, None))
        return f"line {number} ({line.strip()[:60]!r})"

    cells = zip(
        names, layout.kinds, split(lines[header.line_count], layout.delimiter), strict=False
    )
    unread = (c for heading, kind, c in cells if kind == "text" and Column(heading).role == "time")
    numbered = lines[0].strip() == "0" and not header.line_count
    title = sensor_title(lines, header.line_count, layout)
    return ColumnSet(columns, blocks, place, name, next(unread, None), numbered, title=title)


def _without_footer(text: str, rest: Iterator[str], layout: Layout) -> Iterator[str]:
    while True:
        end = len(text)
        for _ in range(_MAX_FOOTER_LINES):
            start = text.rfind("\n", 0, max(end - 1, 0)) + 1
            if layout.is_data(text[start:end].removesuffix("\n")):
                break
            end = start
        if (following := next(rest, None)) is None:
            break
        # What may be a footer waits for the next block, where a row of data would show it up.
        yield text[:end]
        text = text[end:] + following
    before = text[max(start - 10_000, 0) : start]
    yield text[: start if _cut_off(text[start:end], before, layout) else end]


def _cut_off(last: str, before: str, layout: Layout) -> bool:
    """Whether a logger stopped within its last row: 1.5e-03 must not be read as 1.5."""
    cells, final = split(last.rstrip("\n"), layout.delimiter), layout.used[-1]
    if len(cells) <= final or last.endswith("\n"):
        return len(cells) <= final
    others = (split(line, layout.delimiter) for line in before.split("\n")[1:-1])
    shortest = min((len(row[final].lstrip("+-")) for row in others if row[final:]), default=0)
    return not cells[final][-1:].isalnum() or len(cells[final].lstrip("+-")) < shortest
