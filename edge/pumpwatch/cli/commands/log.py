"""`pumpwatch log`."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from pumpwatch.cli.options import Commands, command
from pumpwatch.cli.state_option import add_state_option, state_from
from pumpwatch.errors import PumpwatchError

if TYPE_CHECKING:
    from pumpwatch.agent.storage.state import State

Rows = Iterable[Sequence[Any]]

_SCREENFUL = 30
_SUMMARY = "time verdict health health_min velocity_mm_s rms rpm bearing temperature_c level"
_ON_SCREEN = {
    "events": "id time kind label text",
    "windows": "time verdict health velocity_mm_s rms rpm bearing alarm condition relay bundle",
    "minutes": _SUMMARY,
    "hours": _SUMMARY,
    "captures": "id time kind event verdict windows flagged label labelled file",
}
_CAPTURE_COLUMNS = (
    "id time_s kind event windows label labelled note rate_hz unit rpm bundle file verdict flagged"
)


def register(commands: Commands) -> None:
    parser = command(commands, "log", log)
    parser.add_argument("table", nargs="?", choices=list(_ON_SCREEN), default="events")
    parser.add_argument(
        "-n",
        "--limit",
        type=int,
        metavar="N",
        help=f"only the last N rows (default: {_SCREENFUL} on the screen, all in CSV or JSON)",
    )
    parser.add_argument("--since", metavar="TIME", help="such as 2026-03-14T08:30, or 2h")
    form = parser.add_mutually_exclusive_group()
    form.add_argument(
        "--indicators", action="store_true", help="show every indicator, as CSV and JSON always do"
    )
    form.add_argument("--csv", action="store_true", help="print CSV, safe for a spreadsheet")
    form.add_argument("--json", action="store_true", help="print a line of JSON for each row")
    add_state_option(parser)


def log(args: Namespace) -> None:
    """Show the events, or the windows, minutes, hours or captures, oldest first."""
    from pumpwatch.agent.control.status import present_s, read_status
    from pumpwatch.agent.storage.history import History
    from pumpwatch.cli.times import parse_time_s

    state = state_from(args).require()
    since_s = parse_time_s(args.since, present_s(read_status(state))) if args.since else None
    limit = args.limit
    if limit is None:
        limit = -1 if args.csv or args.json or args.since else _SCREENFUL
    elif not 0 <= limit < 2**31:
        raise PumpwatchError(f"--limit {limit} is not a number of rows. Give 0 or more.")
    if args.indicators and args.table in ("events", "captures"):
        raise PumpwatchError("Only windows, minutes and hours have indicators. Name one of them.")
    if args.table == "captures":
        _show(args, _CAPTURE_COLUMNS.split(), _captures(state, limit, since_s))
        return
    with History(state) as history:
        _show(args, *history.tail(args.table, limit, since_s))


def _captures(state: State, limit: int, since_s: float | None) -> Iterator[tuple[Any, ...]]:
    from pumpwatch.agent.storage.captures import list_captures

    for c in reversed(list_captures(state, limit=limit if limit >= 0 else None)):
        if since_s is None or c.time_s >= since_s:
            label = c.label if c.labelled else None
            what = (c.id, c.time_s, c.kind, c.event_id, len(c.times_s), label, len(c.labelled))
            facts = (c.note, c.rate_hz, c.unit, c.rpm_of(c.running), c.bundle, str(c.wav(state)))
            yield *what, *facts, c.verdict, len(c.flagged)


def _show(args: Namespace, columns: list[str], rows: Rows) -> None:
    import json

    from pumpwatch.agent.storage.schema import INDICATORS
    from pumpwatch.cli.text import local_time, print_table

    # Local time is what `pumpwatch label` takes; time_s, beside it, is the same everywhere.
    columns = [columns[0], "time", *columns[1:]]
    rows = ((row[0], local_time(row[1]), *row[1:]) for row in rows)
    if args.json:
        for row in rows:
            print(json.dumps(dict(zip(columns, row, strict=True))))
    elif args.csv:
        _print_csv(columns, rows)
    else:
        shown = _ON_SCREEN[args.table].split()
        if args.indicators:
            shown = ["time", *INDICATORS]
            if args.table != "windows":
                shown[shown.index("velocity_mm_s")] = "velocity_at_speed_mm_s"
        places = [columns.index(name) for name in shown]
        print_table([shown, *([_cell(row[place]) for place in places] for row in rows)])


def _print_csv(columns: list[str], rows: Rows) -> None:
    import csv
    import sys
    from functools import lru_cache

    from pumpwatch.recordings.spreadsheet import safe_cell

    safe = lru_cache(256)(safe_cell)
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(columns)
    table.writerows([safe(v) if type(v) is str else v for v in row] for row in rows)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 100 <= value < 1e6 else f"{value:.3g}"
    return "" if value is None else str(value)
