"""Excel .xlsx and .xls workbooks, through python-calamine. A sheet is read as its text."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from datetime import date, datetime, time, timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile, ZipFile, is_zipfile

from pumpwatch.errors import PumpwatchError, needs_extra
from pumpwatch.recordings.columns import ColumnSet, is_aside
from pumpwatch.recordings.formats.text import text_columns
from pumpwatch.recordings.limits import (
    MAX_CELLS,
    MAX_UNPACKED_BYTES,
    MB,
    MIN_SAMPLES,
    check_count,
    check_size,
)

with needs_extra("train", "reading Excel workbooks"):
    from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError

_BLOCK_CELLS = 200_000


def column_sets(path: Path, stack: ExitStack) -> list[ColumnSet]:
    check_size(path.stat().st_size, MAX_UNPACKED_BYTES, "a workbook", "Save it as CSV.")
    if is_zipfile(path):  # an .xls sheet cannot be larger than 65,536 rows of 256 cells
        _check_extent(path)
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        ]
    sheets = [sheet for sheet in sheets if sheet.height]
    tallest = max((sheet.height for sheet in sheets), default=0)
    tables, problem = [], PumpwatchError("it is empty. Export it again.")
    for sheet in [sheet for sheet in sheets if sheet.height >= MIN_SAMPLES] or sheets:
        try:
            tables.append(text_columns(partial(_line_blocks, sheet), sheet.name))
        except PumpwatchError as error:
            if len(sheets) > 1 and not is_aside(sheet.height, tallest, error):
                raise PumpwatchError(f"{sheet.name[:60]!r}: {error}") from error
            problem = error
    if not tables:
        raise problem
    return tables


def first_sheet_lines(path: Path) -> list[str]:
    """The first sheet as the lines of a CSV file, with its dates in ISO 8601."""
    text = io.StringIO()
    try:
        if is_zipfile(path):
            _check_extent(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            csv.writer(text).writerows(
                book.get_sheet_by_index(0, load_merged_cells=True).to_python(skip_empty_area=False)
            )
    except (CalamineError, BadZipFile, PumpwatchError) as error:
        raise PumpwatchError(f"{path} cannot be read ({error}). Save it as CSV.") from error
    return text.getvalue().splitlines(keepends=True)


def _check_extent(path: Path) -> None:
    """calamine allocates a sheet's whole rectangle, so one far cell could take all memory."""
    cells = 0
    with ZipFile(path) as archive:
        members = archive.infolist()
        size = sum(member.file_size for member in members)
        check_size(size, MAX_UNPACKED_BYTES, "an unpacked workbook", "Save it as CSV.")
        for member in members:
            height = width = 0
            with archive.open(member) as file:
                text = b""
                while more := file.read(MB):
                    text = text[-32:] + more
                    letters = set(re.findall(rb" r=.([A-Z]{1,7})\d", text))
                    rows = set(re.findall(rb" r=.[A-Z]*(\d{1,10})", text))
                    width = max([width, *map(_column_number, letters)])
                    height = max([height, *map(int, rows)])
                    check_count(cells + height * width, MAX_CELLS, "cells in its used ranges")
            cells += height * width


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**i for i, letter in enumerate(reversed(letters)))


def _line_blocks(sheet: CalamineSheet) -> Iterator[str]:
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    while block := list(islice(rows, max(_BLOCK_CELLS // sheet.width, 2_000))):
        cells = ([repr(c) if type(c) is float else _text(c) for c in row] for row in block)
        yield "\n".join(map("\t".join, cells)) + "\n"


def _text(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, timedelta):
        cell = datetime.min + cell
    if isinstance(cell, date | time):  # midnight comes as a bare date
        return f"{cell:%H:%M:%S.%f}"
    return " ".join(str(cell).replace('"', "").replace("−", "-").split())
