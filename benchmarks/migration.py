"""Time the migration of a full two-year log of format 1: python -m benchmarks.migration"""

import os
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from pumpwatch.agent.running import running
from pumpwatch.agent.sensing.sources import Reading
from pumpwatch.agent.storage.history import History
from pumpwatch.agent.storage.log import Log
from pumpwatch.agent.storage.migrations import STEPS
from pumpwatch.agent.storage.state import State
from pumpwatch.hardware.lines import MemoryLines
from pumpwatch.settings.file import Settings
from pumpwatch.simulation.pump import Pump

DAY_S = 86_400
REPEATS = 5
SUMMARY = "120, 120, 0.97, 0.93, 1.8, 2.1, 0.2, 41.3, 0, 'normal', '0123456789ab', 1"
WINDOW = "'normal', 0.97, 'ok', 'model', 'ok', 'healthy', 1, 1.8, 0.2, 0.8, 3.1, 41.3, NULL"


def write_log(path: Path) -> None:
    tables = (
        ("windows", DAY_S, 0.5, WINDOW),
        ("minutes", 730 * DAY_S, 60, SUMMARY),
        ("hours", 730 * DAY_S, 3_600, SUMMARY),
    )
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(f"PRAGMA journal_mode = WAL; {STEPS[0]} PRAGMA user_version = 1;")
        for table, span_s, row_s, values in tables:
            start_s = time.time() - span_s
            times_s = ([start_s + i * row_s] for i in range(int(span_s / row_s)))
            db.executemany(f"INSERT INTO {table} VALUES (NULL, ?, {values})", times_s)


def migration_s(state: State) -> float:
    began_s = time.perf_counter()
    with closing(Log(state, last_event_id=0)) as log:
        assert log.flush()
    return time.perf_counter() - began_s


def relay_s(state: State) -> float:
    began_s = time.perf_counter()
    with running(state, Settings(), MemoryLines(), "simulation") as agent:
        assert agent.step(Reading(Pump().window(0))).relay
        return time.perf_counter() - began_s


def reading_s(state: State) -> float:
    began_s = time.perf_counter()
    with History(state) as history:
        assert list(history.indicators(730 * DAY_S))
    return time.perf_counter() - began_s


def main() -> None:
    with TemporaryDirectory() as folder:
        original = Path(folder, "original.sqlite")
        write_log(original)
        print(f"A two-year log of {original.stat().st_size / 1e6:.0f} MB")
        for name, measure, full in (
            ("Migration", migration_s, True),
            ("Start to relay, no log", relay_s, False),
            ("Start to relay, migrating", relay_s, True),
            ("Two years of indicators", reading_s, True),
        ):
            times_s = []
            for _ in range(REPEATS):
                with TemporaryDirectory(dir=folder) as copy:
                    if full:
                        shutil.copy(original, State(Path(copy)).log)
                        with State(Path(copy)).log.open("rb") as file:
                            os.fsync(file.fileno())  # or the migration's commit would wait for it
                    times_s.append(measure(State(Path(copy))))
            print(f"{name:28}{1e3 * median(times_s):6.0f} ms")


if __name__ == "__main__":
    main()
