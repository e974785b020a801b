"""Writing the log. Whatever happens to the disk becomes `problem`, never an exception."""

import sqlite3
from collections import deque
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import astuple, replace
from itertools import count
from threading import Thread

from pumpwatch.agent.storage.history import open_read_only
from pumpwatch.agent.storage.migrations import migrate
from pumpwatch.agent.storage.schema import (
    COLUMNS,
    Event,
    Summary,
    WindowRow,
    from_columns,
    to_columns,
)
from pumpwatch.agent.storage.state import State
from pumpwatch.agent.storage.summaries import combined, summary_of
from pumpwatch.atomic import unused

_KEPT_ROWS = {"windows": 2 * 86_400, "minutes": 731 * 1_440, "hours": 731 * 24}
# Under a small cap a table gives up rows, so that the log leaves room for the captures.
_SHARE_OF_CAP = {"windows": 0.1, "minutes": 0.46, "hours": 0.04}
_ROW_BYTES = 220  # measured on rows with every indicator
_MOST_UNUSED_SHARE = 0.1  # of the cap; only lowering the cap frees more of the file than this
_PRUNED_TOGETHER = 120  # a minute of windows; one row at a time would rewrite a page for each
_WAL_PAGES = 400
_CHECK_WAIT_S = 0.5  # the start waits this long for the search for damage, which then goes on
_HOUR_ROWS = 200  # restarts make short minutes, so an hour can have more than 60
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Log:
    """Rows wait in memory for `flush`, which spares the card, and stay there while it fails."""

    def __init__(self, state: State, *, last_event_id: int) -> None:
        self._state = state
        self._db: sqlite3.Connection | None = None
        self._damaged = False
        self._minute: list[WindowRow] = []
        self._windows: deque[WindowRow] = deque(maxlen=7_200)
        self._minutes: deque[Summary] = deque(maxlen=1_440)
        self._events: deque[Event] = deque(maxlen=10_000)
        self.max_mb: float | None = None
        """Old rows are pruned only when this is set."""
        self.problem: str | None = None
        self.set_aside: str | None = None
        """The name that a damaged log was given."""
        self.last_written_id = 0
        """Of the newest event that is on the disk."""
        if state.log.exists():
            with suppress(sqlite3.Error), closing(open_read_only(state)) as db:
                self.last_written_id = db.execute("SELECT max(id) FROM events").fetchone()[0] or 0
        self._ids = count(max(last_event_id, self.last_written_id) + 1)

    def add_event(self, event: Event) -> Event:
        """An event with id 0 is given the next; one with an earlier one's id sets its label."""
        self._events.append(event if event.id else replace(event, id=next(self._ids)))
        return self._events[-1]

    def skip_to_id(self, least: int) -> int:
        """Make the next event's id at least `least`, and return that id."""
        next_id = max(next(self._ids), least)
        self._ids = count(next_id)
        return next_id

    def restore_event(self, event: Event) -> None:
        """Add an event that was kept elsewhere, unless the log got it in time."""
        if event.id > self.last_written_id:
            self._events.append(event)

    def add_window(self, row: WindowRow) -> None:
        self._minute.append(row)
        self._windows.append(row)

    def end_minute(self, *, clock_synced: bool) -> None:
        if self._minute:
            self._minutes.append(combined([summary_of(row, clock_synced) for row in self._minute]))
            self._minute = []

    def check(self) -> None:
        """Search the whole file for damage, in a thread. The next flush acts on what it finds."""

        def search() -> None:
            try:
                with closing(open_read_only(self._state)) as db:
                    self._damaged = db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok"
            except sqlite3.Error as error:
                self._damaged = _is_damage(error)

        thread = Thread(target=search, name="log check", daemon=True)
        thread.start()
        thread.join(_CHECK_WAIT_S)

    def shrink(self) -> None:
        """Give the card back the room of the rows that were pruned when the cap was lowered."""
        if self._db and self.max_mb:
            with suppress(sqlite3.Error):
                unused_bytes = self._db.execute("PRAGMA freelist_count").fetchone()[0] * 4_096
                if unused_bytes > self.max_mb * 1e6 * _MOST_UNUSED_SHARE:
                    self._db.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")

    def flush(self, *, events_only: bool = False) -> bool:
        """Write what waits in memory. Returns whether it reached the disk."""
        try:
            if self._damaged and not self.set_aside:
                self._start_afresh()
            self._damaged = False
            try:
                self._write(events_only)
            except sqlite3.DatabaseError as error:
                if not _is_damage(error):
                    raise
                self._start_afresh()
                self._write(events_only)
        except (sqlite3.Error, OSError) as error:
            self.close()
            self.problem = f"The log cannot be written ({error}). Free space, or change the card."
        else:
            self.problem = None
        return self.problem is None

    def close(self) -> None:
        if self._db is not None:
            self._db.close()
            self._db = None

    @property
    def damage(self) -> str | None:
        name = self.set_aside
        return name and f"The log was damaged, and is set aside as {name}. Check the card."

    @property
    def size_bytes(self) -> int:
        """With room for the write-ahead file at its largest."""
        with suppress(OSError):
            return self._state.log.stat().st_size + (_WAL_PAGES + 100) * 4_096
        return 0

    def _open(self) -> sqlite3.Connection:
        if not self._state.log.exists():
            self._state.log.touch(0o660)  # SQLite's own mode would shut the group out
        # The wait is short, because a program that locks the log must not hold up the relay.
        self._db = db = sqlite3.connect(self._state.log, timeout=0.25, check_same_thread=False)
        db.executescript(
            f"""PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF;
            PRAGMA wal_autocheckpoint = {_WAL_PAGES};
            PRAGMA journal_size_limit = {(_WAL_PAGES + 50) * 4_096};"""
        )
        migrate(db)
        return db

    def _write(self, events_only: bool) -> None:
        if not self._state.log.exists():
            self.close()  # somebody has removed it, and rows would go on into nothing
        db = self._db or self._open()
        with db:
            for event in self._events:
                row = astuple(event)
                db.execute(
                    f"""INSERT INTO events VALUES ({_marks(len(row))})
                    ON CONFLICT DO UPDATE SET label = excluded.label""",
                    row,
                )
            if not events_only:
                self._write_routine(db)
        self.last_written_id = max([self.last_written_id, *(event.id for event in self._events)])
        self._events.clear()
        if not events_only:
            self._windows.clear()
            self._minutes.clear()

    def _write_routine(self, db: sqlite3.Connection) -> None:
        if self.max_mb:
            self._make_room(db, self.max_mb)
        insert_rows(db, "windows", self._windows)
        for minute in self._minutes:
            _roll_up_last_hour(db, minute.time_s)
            insert_rows(db, "minutes", [minute])

    def _make_room(self, db: sqlite3.Connection, max_mb: float) -> None:
        """Prune by count and never by age, which a wrong clock would turn into deleting everything.

        It comes before the new rows, so that they take the freed pages in the same commit and those
        are written once.
        """
        for table, rows in _KEPT_ROWS.items():
            kept = min(rows, int(max_mb * 1e6 * _SHARE_OF_CAP[table] / _ROW_BYTES))
            last_id = (db.execute(f"SELECT max(id) FROM {table}").fetchone()[0] or 0) - kept
            last_id -= last_id % _PRUNED_TOGETHER
            db.execute(f"DELETE FROM {table} WHERE id <= ?", [last_id])

    def _start_afresh(self) -> None:
        self.close()
        log = self._state.log
        name = unused(log.with_name("log.damaged"), ".sqlite").name
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                log.with_name(log.name + suffix).rename(log.with_name(name + suffix))
        self.set_aside = name


def _marks(values: int) -> str:
    return ", ".join("?" * values)


def insert_rows(db: sqlite3.Connection, table: str, rows: Iterable[WindowRow | Summary]) -> None:
    names = COLUMNS[table]
    statement = f"INSERT INTO {table} ({', '.join(names)}) VALUES ({_marks(len(names))})"
    db.executemany(statement, map(to_columns, rows))


def _roll_up_last_hour(db: sqlite3.Connection, next_minute_s: float) -> None:
    """Add the row of the newest minute's hour, if the next minute is in another one."""
    hour = "CAST(time_s / 3600 AS INTEGER)"
    last = db.execute(f"SELECT id, {hour} FROM minutes ORDER BY id DESC LIMIT 1").fetchone()
    if last and last[1] != int(next_minute_s / 3_600):
        rows = db.execute(
            f"""SELECT {", ".join(COLUMNS["minutes"])} FROM minutes
            WHERE id > ? - {_HOUR_ROWS} AND {hour} = ? ORDER BY id""",
            last,
        )
        insert_rows(db, "hours", [combined([from_columns(Summary, row) for row in rows])])


def _is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE
