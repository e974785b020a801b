"""Sheets and cells as people and spreadsheets keep them. Light to import: no numpy."""

import csv
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TypeVar

from pumpwatch.errors import PumpwatchError
from pumpwatch.recordings.decoding import open_text
from pumpwatch.recordings.limits import MAX_SHEET_BYTES, MB

_Row = TypeVar("_Row")
NOT_GIVEN = {"", "-", "?", "none", "unknown", "n/a", "#n/a", "na", "nan", "null"}  # in lower case
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")  # noqa: RUF001


def read_sheet(
    path: Path,
    columns: Collection[str],
    required: Collection[str],
    column_name: Callable[[str], str],
    convert: Callable[[dict[str, str]], _Row],
) -> list[_Row]:
    """Pass each row of a sheet or a workbook to `convert`, as its filled cells by column name.

    `column_name` respells a heading, and the header is the first line with all that are `required`.
    Titles, empty rows, comments, other columns and placeholders such as n/a are left out. An error
    from `convert` gets the file's name and the line.
    """
    if path.stat().st_size > MAX_SHEET_BYTES:
        raise PumpwatchError(f"{path} is over the limit of {MAX_SHEET_BYTES // MB} MB. Split it.")
    if path.suffix.lower() in (".xlsx", ".xls"):
        from pumpwatch.recordings.formats.workbook import first_sheet_lines

        lines = first_sheet_lines(path)
    else:
        with open_text(path, MAX_SHEET_BYTES) as file:
            lines = file.readlines()
    headers = (
        (start, gap, names)
        for start, line in enumerate(lines[:100], start=1)
        for gap in ",;\t|"
        for cells in csv.reader([line[:10_000]], delimiter=gap, skipinitialspace=True)
        if set(required) <= set(names := [column_name(cell) for cell in cells])
    )
    start, delimiter, names = next(headers, (0, "", []))
    if not names:
        raise PumpwatchError(
            f"{path} has no header with the columns {' and '.join(required)}. "
            f"Start it with: {','.join(columns)}"
        )
    if twice := [name for name in columns if names.count(name) > 1]:
        raise PumpwatchError(f"{path} has two {twice[0]} columns. Remove one.")
    rows = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    converted = []
    try:
        for row in rows:
            # A spreadsheet or pandas may have turned the channel 0 into 0.0.
            cells = [re.sub(r"^(\d+)[.,]0$", r"\1", plain_cell(cell.strip())) for cell in row]
            if not "".join(cells).strip("-: ") or _is_comment(cells, names[0]):
                continue
            if any(cells[len(names) :]):
                raise PumpwatchError("it has more cells than the header. Check its separators.")
            given = {
                name: cell
                for name, cell in zip(names, cells, strict=False)
                if name in columns and (name in required or cell.lower() not in NOT_GIVEN)
            }
            if missing := [name for name in required if not given.get(name)]:
                raise PumpwatchError(f"the {missing[0]} is missing. Fill it in, or remove the row.")
            converted.append(convert(given))
    except (PumpwatchError, csv.Error) as error:
        remedy = ". Check its quotation marks." if isinstance(error, csv.Error) else ""
        raise PumpwatchError(f"{path}, line {start + rows.line_num}: {error}{remedy}") from error
    if not converted:
        raise PumpwatchError(f"{path} lists no recordings. Add a row for each file.")
    return converted


def _is_comment(cells: list[str], first_column: str) -> bool:
    """A full row that begins like "# 2 feed pump" is none, unless that is a file's name."""
    numbered = re.match(r"# \d", cells[0]) and first_column != "file" and any(cells[1:])
    return cells[0].startswith(("# ", "```")) and not numbered


def safe_cell(text: str) -> str:
    """Put an apostrophe before text that would be taken for a formula. Not for numbers."""
    return f"'{text}" if text.lstrip("' ").startswith(_FORMULA_STARTS) else text


def plain_cell(cell: str) -> str:
    """Undo `safe_cell`."""
    return cell[1:] if safe_cell(cell[1:]) == cell else cell


def large_number(cell: str) -> float | None:
    """A speed or a rate, or None. Being at least 100, 10,240 and 1.797 can only be thousands."""
    text = re.sub(r"[\s'\u2019]", "", cell.lower())
    if grouped := re.fullmatch(r"([1-9]\d?)([.,])(\d{3}(?:(?!\2)[.,]\d+)?)", text):
        text = grouped[1] + grouped[3]
    if re.fullmatch(r"\d{3},\d{3}", text) or not re.fullmatch(r"\+?\d+([.,]\d*)?(e\+?\d+)?", text):
        return None
    return float(text.replace(",", "."))
