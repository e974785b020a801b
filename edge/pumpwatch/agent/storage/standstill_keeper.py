"""What the stopped pump feels, as kept across restarts. Losing it costs only one more stop."""

from contextlib import suppress

import numpy as np

from pumpwatch.agent.sensing.footprints import Footprint
from pumpwatch.agent.sensing.standstill import FalseRun, Standstill, StandstillDetector
from pumpwatch.agent.sensing.stillness import StopDetector
from pumpwatch.agent.storage.state import State
from pumpwatch.agent.storage.state_file import (
    DamagedStateFileError,
    read_state_file,
    write_state_file,
)
from pumpwatch.agent.storage.store import Store
from pumpwatch.diagnosis.neighbour import NeighbourImpacts
from pumpwatch.dsp.spectrum import decibels

_REST_WINDOWS = 7_200  # an hour between two writes in one stop, to spare the card


class StandstillKeeper:
    """A `StopDetector` that starts from the state folder, and saves what it learns there."""

    def __init__(self, store: Store) -> None:
        self._store, self._forgotten = store, store.standstills_forgotten
        self._saved = _read(store.state)
        self._saved_impacts, self._rest = _read_impacts(store.state), 0
        self.detector = StopDetector(self._saved, self._saved_impacts)

    @property
    def stop_seen(self) -> bool:
        return self.detector.standstill.known is not None or self._store.latch.stops.count > 0

    def save(self, *, running: bool) -> FalseRun | None:
        """Call it after each window, with the lock. Returns a false run that the window showed."""
        if self._forgotten != self._store.standstills_forgotten:
            self._forgotten = self._store.standstills_forgotten
            self.detector.standstill = StandstillDetector(None)
        detector = self.detector.standstill
        if detector.known and detector.known is not self._saved:
            self._saved = detector.known
            _write(self._store.state, detector.known)
        self._rest = 0 if running else max(self._rest - 1, 0)
        if not self._rest and (impacts := self.detector.impacts.known) is not self._saved_impacts:
            self._saved_impacts, self._rest = impacts, _REST_WINDOWS
            _write_impacts(self._store.state, impacts)
        false_run, detector.false_run = detector.false_run, None
        return false_run


def _read(state: State) -> Standstill | None:
    with suppress(DamagedStateFileError, OSError):
        if record := read_state_file(state.standstill):
            spectra = (10 ** (np.array(record[name]) / 10) for name in ("running_db", "felt_db"))
            return Standstill(record["unit"], *map(Footprint, spectra))
    return None


def _write(state: State, known: Standstill) -> None:
    spectra = {"running_db": known.running, "felt_db": known.felt}
    record = {name: decibels(each.power).round(1).tolist() for name, each in spectra.items()}
    with suppress(OSError):  # the log reports the disk
        write_state_file(state.standstill, record | {"unit": known.unit})


def _read_impacts(state: State) -> NeighbourImpacts | None:
    with suppress(DamagedStateFileError, OSError):
        if record := read_state_file(state.neighbour):
            record["bands"] = np.array(record["bands"])
            return NeighbourImpacts(**record)
    return None


def _write_impacts(state: State, impacts: NeighbourImpacts | None) -> None:
    record = vars(impacts) | {"bands": impacts.bands.tolist()} if impacts else {}
    with suppress(OSError):  # the log reports the disk
        write_state_file(state.neighbour, record)
