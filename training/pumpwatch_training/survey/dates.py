"""The dates of a sheet, as people and spreadsheets spell them."""

import re
import warnings
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Literal

from dateutil.parser import parse

from pumpwatch.errors import PumpwatchError

DateOrder = Literal["day-first", "month-first"]

_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?) ?([/., -]) ?(\d\d?) ?\2 ?(\d{4}|\d\d)(?![\d:])")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_YEARS = range(1971, 2200)
_GAPS = (datetime(2000, 1, 1), datetime(2004, 3, 1))  # fill what a date leaves out, to find it


def order_of(texts: Iterable[str]) -> DateOrder | None:
    """The order that the first date with a day above 12 shows, if there is one."""
    for found in filter(None, map(_YEAR_LAST.search, texts)):
        if max(int(found[1]), int(found[3])) > 12:
            return "day-first" if int(found[1]) > 12 else "month-first"
    return None


def time_s_of(text: str, order: DateOrder | None) -> float:
    """Unix time of a date, which is local unless it says not. An ambiguous one is refused."""
    try:
        moment = _moment(text, order)
        if moment.year in _YEARS:
            return moment.timestamp()
    except (ValueError, OverflowError):
        pass
    read_as = f", read {order.replace('-', ' ')}" if order and _YEAR_LAST.search(text) else ""
    raise PumpwatchError(
        f"the time {text[:40]!r} is not a whole date{read_as}. Write it like 2026-03-14."
    )


def _moment(text: str, order: DateOrder | None) -> datetime:
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):  # a spreadsheet's count of days
        return _SPREADSHEET_EPOCH + timedelta(days=float(text.replace(",", ".")))
    if re.fullmatch(r"1\d{9}(\.\d+)?", text):
        return datetime.fromtimestamp(float(text))
    text = _YEAR_LAST.sub(lambda found: _year_first(found, order), text)
    if re.fullmatch(r"\d{6}", text):
        raise ValueError  # 240301 could be in any order
    with warnings.catch_warnings(action="ignore"):  # a zone's name that it does not know
        moments: list[datetime] = [parse(text, default=default) for default in _GAPS]
    if moments[0] != moments[1]:
        raise ValueError
    return moments[0]


def _year_first(found: re.Match[str], order: DateOrder | None) -> str:
    first, mark, second, year = found.groups()
    if mark == "-" and len(year) == 2:
        raise PumpwatchError(
            f"the date {found[0]!r} is ambiguous, as its year may be first or last. Write it like "
            "2026-03-14."
        )
    if order is None and mark != "." and int(first) != int(second):  # dots mean day first
        raise PumpwatchError(
            f"the date {found[0]!r} is ambiguous, as no date of the sheet shows whether the day "
            "or the month is first. Pass --dates day-first or --dates month-first."
        )
    day, month = (second, first) if order == "month-first" else (first, second)
    year = year if len(year) == 4 else str(datetime.strptime(year, "%y").year)
    return datetime(int(year), int(month), int(day)).date().isoformat()
