"""Reading the log, whether or not the agent is running."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

from pumpwatch.agent.storage.migrations import FORMAT, format_of, migrate
from pumpwatch.agent.storage.schema import (
    COLUMNS,
    INDICATORS,
    Event,
    Summary,
    WindowRow,
    from_columns,
)
from pumpwatch.agent.storage.state import State
from pumpwatch.agent.storage.state_file import refuse_newer
from pumpwatch.diagnosis.assessment import SEVERITIES
from pumpwatch.errors import PumpwatchError

_POINTS = 600  # about one for every two pixels of a chart
_LAST_ID = 2**63 - 1  # the largest integer that SQLite takes


class Point(NamedTuple):
    """One step of a trend: means, and the worst of each."""

    time_s: float
    health: float | None
    health_min: float | None
    velocity_mm_s: float | None
    velocity_max_mm_s: float | None
    rms: float | None
    temperature_c: float | None
    running: float
    """The share of the time."""
    alarm: str


class IndicatorRow(NamedTuple):
    """The indicators of one minute or hour: their means at its prevailing speed."""

    time_s: float
    windows: int
    """How many the means rest on."""
    rpm: float | None
    """That speed. If it is None, the values may be of several speeds."""
    values: dict[str, float | None]


def trend_step_s(span_s: float) -> float:
    """The time between the points of a trend over `span_s`."""
    return max(span_s / _POINTS, _row_s(span_s))


def _row_s(span_s: float) -> int:
    """Whether minutes or hours are read."""
    return 60 if span_s < 3_600 * _POINTS / 2 else 3_600


def _mean(column: str, weight: str = "running") -> str:
    return f"sum({column} * {weight}) / sum(({column} IS NOT NULL) * {weight})"


def open_read_only(state: State) -> sqlite3.Connection:
    """Raises sqlite3.Error for a log that cannot be read, and PumpwatchError for a newer one."""
    address = f"{state.log.resolve().as_uri()}?mode=ro"
    try:
        return _checked(state, address)
    except sqlite3.OperationalError:
        # A read-only or full disk has no place for the shared-memory file, and no writer either.
        return _checked(state, f"{address}&immutable=1")


def _checked(state: State, address: str) -> sqlite3.Connection:
    db = sqlite3.connect(address, uri=True)
    try:
        refuse_newer(state.log, format_of(db), FORMAT)
    except Exception:
        db.close()
        raise
    return db


class History:
    """A read-only view of the log, for one thread. Where there is no log yet, it is empty.

    It never migrates: in a log of an earlier format, the columns added since read as None.
    """

    def __init__(self, state: State) -> None:
        self._state = state

    def __enter__(self) -> Self:
        if self._state.log.exists():
            with self._explained():
                self._db = open_read_only(self._state)
                if format_of(self._db):
                    return self
                self._db.close()
        self._db = sqlite3.connect(":memory:")
        migrate(self._db)
        self._db.execute("UPDATE about SET log_id = ''")
        return self

    def __exit__(self, *error: object) -> None:
        self._db.close()

    @property
    def log_id(self) -> str:
        """Changes when a damaged log is replaced by a new one."""
        return str(next(self._rows("SELECT log_id FROM about"))[0])

    def events(self, after: int = 0, limit: int = -1) -> list[Event]:
        """Oldest first."""
        return self._events("WHERE id > ? ORDER BY id LIMIT ?", after, limit)

    def latest_events(
        self, limit: int, kind: str | None = None, up_to: int = _LAST_ID
    ) -> list[Event]:
        """Newest first, from the id `up_to` back."""
        clause = "WHERE kind = coalesce(?, kind) AND id <= ? ORDER BY id DESC LIMIT ?"
        return self._events(clause, kind, max(min(up_to, _LAST_ID), 0), limit)

    def find_events(
        self,
        kinds: Sequence[str] = (),
        *,
        words: str = "",
        since_s: float | None = None,
        up_to: int = _LAST_ID,
        limit: int = -1,
    ) -> list[Event]:
        """Newest first: those of any of `kinds` whose text or label has `words`, in any case."""
        text = "replace(text || ' ' || coalesce(label, ''), '_', ' ')"
        self._db.create_function("casefold", 1, str.casefold)  # SQLite's lower knows only ASCII
        clause = f"""WHERE id <= ?1 AND time_s >= coalesce(?2, time_s)
            AND (?3 = '' OR instr(?3, ' ' || kind || ' '))
            AND (?4 = '' OR instr(casefold({text}), ?4)) ORDER BY id DESC LIMIT ?5"""
        listed = "".join(f" {kind} " for kind in kinds)
        wanted = words.casefold().replace("_", " ")
        return self._events(clause, max(min(up_to, _LAST_ID), 0), since_s, listed, wanted, limit)

    def event(self, event_id: int) -> Event | None:
        found = self._events("WHERE id = ?", event_id) if 0 < event_id <= _LAST_ID else []
        return found[0] if found else None

    def windows(self, limit: int = -1) -> list[WindowRow]:
        """The latest, oldest first. The agent writes them once a minute."""
        return [from_columns(WindowRow, row[1:]) for row in self.tail("windows", limit)[1]]

    def minutes(self, limit: int = -1) -> list[Summary]:
        """The latest, oldest first."""
        return [from_columns(Summary, row[1:]) for row in self.tail("minutes", limit)[1]]

    def tail(
        self, table: str, limit: int = -1, since_s: float | None = None
    ) -> tuple[list[str], Iterator[tuple[Any, ...]]]:
        """The columns of a table, and its last `limit` rows, oldest first and one at a time."""
        skipped = f"SELECT id FROM {table} ORDER BY id DESC LIMIT 1 OFFSET ?"  # ids have gaps
        first = f"coalesce(({skipped}), 0)" if limit >= 0 else "?"
        query = f"{self._select(table)} WHERE id > {first} AND time_s >= coalesce(?, time_s)"
        return ["id", *COLUMNS[table]], self._rows(f"{query} ORDER BY id", limit, since_s)

    def trend(self, span_s: float) -> list[Point]:
        """The last `span_s`, in steps of `trend_step_s`. Where nothing was logged, no point."""
        rows = self._summaries(
            f"""avg(time_s), {_mean("health")}, min(health_min), {_mean("velocity_mm_s")},
                max(velocity_max_mm_s), {_mean("rms")}, {_mean("temperature_c", "windows")},
                1.0 * sum(running) / sum(windows), max(level)""",
            span_s,
            f"GROUP BY CAST(time_s / {trend_step_s(span_s)} AS INTEGER) ORDER BY 1",
        )
        return [Point._make((*row[:-1], SEVERITIES[row[-1]])) for row in rows]

    def indicators(
        self, span_s: float, names: Sequence[str] = INDICATORS
    ) -> Iterator[IndicatorRow]:
        """The named indicators wherever the pump ran in the last `span_s`, oldest first.

        Rows are minutes for a span of under 300 hours. For a longer one they are hours, and then
        the minutes of the present hour. They are never merged further, as that would mix speeds.
        """
        columns = {name: name for name in INDICATORS}
        # A row of format 1 has only the mean over all speeds.
        columns["velocity_mm_s"] = "coalesce(velocity_at_speed_mm_s, velocity_mm_s)"
        own = ["time_s", "coalesce(nullif(windows_at_speed, 0), running)", "rpm"]
        selected = ", ".join(own + [columns[name] for name in names])
        return (
            IndicatorRow(time_s, windows, rpm, dict(zip(names, values, strict=True)))
            for time_s, windows, rpm, *values in self._summaries(
                selected, span_s, "AND running ORDER BY time_s"
            )
        )

    def logged_span_s(self, span_s: float) -> float:
        """How far back the log reaches within the last `span_s`, with an hour to spare."""
        age_s = next(self._summaries("?1 - min(time_s)", span_s))[0]
        return span_s if age_s is None else min(span_s, float(age_s) + 3_600)

    def _summaries(self, columns: str, span_s: float, rest: str = "") -> Iterator[tuple[Any, ...]]:
        """Select from the minutes of the last `span_s`, or from its hours if it is long."""
        newest = next(self._rows("SELECT time_s FROM minutes ORDER BY id DESC LIMIT 1"), (0.0,))
        end_s = max(time.time(), newest[0])  # a replay runs ahead of the clock
        if _row_s(span_s) == 60:
            rows = self._latest_rows("minutes", span_s / 60)
        else:  # the newest hour gets its own row only when the next one begins
            rows = f"""{self._latest_rows("hours", span_s / 3_600)} UNION ALL
                {self._latest_rows("minutes", 60)}
                AND CAST(time_s / 3600 AS INTEGER) = {int(newest[0] / 3_600)}"""
        query = f"SELECT {columns} FROM ({rows}) WHERE time_s BETWEEN ?1 - ?2 AND ?1 {rest}"
        return self._rows(query, end_s, span_s)

    def _latest_rows(self, table: str, count: float) -> str:
        """A query for at least the last `count` rows, with slack for the short rows of restarts.

        Bounding the id spares an index on time.
        """
        newest = f"(SELECT max(id) FROM {table})"
        return f"{self._select(table)} WHERE id > {newest} - {2 * count + 1_000}"

    def _select(self, table: str) -> str:
        """A query for all of today's columns, with NULL for those that this log lacks."""
        present = {row[0] for row in self._rows("SELECT name FROM pragma_table_info(?)", table)}
        columns = (name if name in present else f"NULL AS {name}" for name in COLUMNS[table])
        return f"SELECT id, {', '.join(columns)} FROM {table}"

    def _events(self, clause: str, *values: object) -> list[Event]:
        rows = self._rows(f"{self._select('events')} {clause}", *values)
        return [Event(*row) for row in rows]

    def _rows(self, query: str, *values: object) -> Iterator[tuple[Any, ...]]:
        with self._explained():
            cursor = self._db.execute(query, values)
            while rows := cursor.fetchmany(1_000):
                yield from rows

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise PumpwatchError(
                f"{self._state.log} cannot be read: {error}. If it is damaged, restart the agent, "
                "which sets it aside and begins a new one."
            ) from error
