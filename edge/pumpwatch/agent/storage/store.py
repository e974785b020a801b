"""Writing the state folder. It has one writer: the agent, or a command while none runs."""

import logging
from binascii import crc32
from contextlib import suppress
from dataclasses import replace
from threading import RLock
from typing import Any

from pumpwatch.agent.alarms.finding import PresentFinding, as_sentences
from pumpwatch.agent.alarms.state_machine import AlarmState
from pumpwatch.agent.alarms.timers import ROUNDING_S
from pumpwatch.agent.sensing.stops import Stops
from pumpwatch.agent.storage.capture_folder import CaptureFolder
from pumpwatch.agent.storage.captures import capture_names
from pumpwatch.agent.storage.clock import Clock, clock_synced
from pumpwatch.agent.storage.inventory import (
    DamagedInventoryError,
    Inventory,
    read_inventory,
    write_inventory,
)
from pumpwatch.agent.storage.latch import Cause, StandingFall, read_latch, write_latch
from pumpwatch.agent.storage.log import Log
from pumpwatch.agent.storage.records import RecordFile
from pumpwatch.agent.storage.schema import Event
from pumpwatch.agent.storage.state import State
from pumpwatch.plain import encodable

_MAX_TEXT_CHARS = 1_000
_MOST_UNLOGGED = 200  # events that wait in the latch; more than its file can hold
_SHELF_AHEAD_S = (1.0, 60.0)

logger = logging.getLogger("pumpwatch")


class Store:
    """Whoever changes it holds `lock`. A failing disk shows in `problems` and stops nothing."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.lock = RLock()
        self.clock = Clock()
        self._saved = self.latch = read_latch(state)
        self._latch_problem: str | None = None
        self.inventory_problem: str | None = None
        try:
            self.inventory = read_inventory(state)
        except DamagedInventoryError as error:
            self.inventory, self.inventory_problem = Inventory(), str(error)
        self.standstills_forgotten = 0
        self.captures = CaptureFolder(state)
        self.trial, self.shadow = RecordFile(state.trial), RecordFile(state.shadow)
        # An id that a capture or the latch names is not used again, even if the log is lost.
        known = [event.id for event in self.latch.events]
        known += [event_id for _, event_id, _ in capture_names(state)]
        self.log = Log(state, last_event_id=max(known, default=0))
        for event in self.latch.events:
            self.log.restore_event(event)

    @property
    def alarms(self) -> AlarmState:
        return self.latch.alarms

    @property
    def problems(self) -> dict[str, str | None]:
        damage = self.log.damage
        return {
            "alarm state": self._latch_problem,
            "sensor's signal": self.latch.stops.problem,
            "inventory": self.inventory_problem,
            "log": self.log.problem,
            "damaged log": damage and f"{damage} Then acknowledge.",
            "captures": self.captures.problem,
            "storage": "Labelled captures have filled the storage. Raise [storage] max_mb."
            if self.captures.overfull
            else None,
        }

    @property
    def problem_id(self) -> str | None:
        """Identifies the problems that wait for `ack`: this damaged log, and this doubtful stop."""
        damaged, stops = self.log.set_aside, self.latch.stops
        if not (damaged or stops.problem):
            return None
        return (
            f"{crc32(repr((damaged, stops.problem, stops.problem and stops.count)).encode()):08x}"
        )

    def note(self, kind: str, text: str, **facts: Any) -> Event:
        """Add an event to the log. It is on the disk after the next flush."""
        facts = {"alarm": self.alarms.severity, "bundle": self.inventory.model} | facts
        facts = {name: encodable(v) if isinstance(v, str) else v for name, v in facts.items()}
        text = encodable(text[:_MAX_TEXT_CHARS])
        loud = kind in ("warning", "alarm", "fault")
        logger.log(logging.WARNING if loud else logging.INFO, "%s: %s", kind, text)
        event = Event(0, self.clock.now_s(), kind, text, clock_synced=clock_synced(), **facts)
        return self.log.add_event(event)

    def advance_clock(self, elapsed_s: float) -> None:
        if step_s := self.clock.advance(elapsed_s):
            self.note("clock", f"The clock stepped by {step_s:+,.0f} s.")

    def set_alarms(self, alarms: AlarmState) -> None:
        """Replace the alarms in memory, with no event and no write."""
        self.latch = replace(self.latch, alarms=alarms)

    def follow_stops(self, stops: Stops) -> None:
        """Replace the stops. A doubt is saved at once, so that a restart does not clear it."""
        before, self.latch = self.latch.stops, replace(self.latch, stops=stops)
        if stops.problem != before.problem:
            self.save_latch()

    def follow_fall(self, fall: StandingFall | None) -> None:
        """Replace the standing fall in memory. It is saved with the warning that it raises."""
        self.latch = replace(self.latch, fall=fall)

    def change(
        self,
        alarms: AlarmState,
        kind: str,
        text: str,
        finding: PresentFinding | None = None,
        **facts: Any,
    ) -> Event:
        """Replace the alarms, log an event, and save the latch before the change is shown.

        `finding` is what was raised, or what remains when the cause of a warning has gone.
        """
        event = self.note(kind, text, alarm=alarms.severity, **facts)
        unlogged = [each for each in self.latch.events if each.id > self.log.last_written_id]
        if len(unlogged) > _MOST_UNLOGGED:
            unlogged.remove(next((each for each in unlogged if each.kind != "alarm"), unlogged[0]))
        self.latch = replace(
            self.latch,
            alarms=alarms,
            cause=self._cause_after(event, finding),
            episode=None if alarms.severity == "ok" else self.latch.episode or event.id,
            events=(*unlogged, event),
        )
        if not self._can_wait(event):
            self.save_latch()
        return event

    def _can_wait(self, event: Event) -> bool:
        """Whether the latch can wait for its routine save, which spares the card.

        A clearing that is lost only clears again. And nothing is lost with yet another return of
        the same fault, under a saved alarm that still waits for a person.
        """
        if event.kind == "cleared":
            return True
        saved = self._saved
        return (
            event.kind in ("warning", "alarm")
            and saved.alarms.latched
            and not saved.alarms.acknowledged
            and bool(saved.cause.later)
            and any(e.verdict == event.verdict for e in saved.events[-1:] if e.kind == "alarm")
            and not self._latch_problem
        )

    def _cause_after(self, event: Event, finding: PresentFinding | None) -> Cause:
        """The cause after `event`: the first of this severity, with the latest beside it."""
        cause, severity = self.latch.cause, event.alarm
        if severity == "ok":
            return Cause()
        if finding is None:
            return cause
        text = finding.text[:_MAX_TEXT_CHARS]
        event_id = event.id if event.kind in (severity, "reset") else cause.event_id
        if event.kind in ("warning", "alarm") and severity == self.alarms.severity:
            return replace(cause, later=text, event_id=event_id)
        return Cause(text, finding.fault, as_sentences(finding.advice), event_id=event_id)

    def run_shelf_down(self, uptime_s: float) -> None:
        """Keep the saved shelf no longer than the real one, so that no kill can lengthen it.

        It is saved ahead of time: by a minute, or by less while the agent has run for less.
        """
        if 0 < self.alarms.shelved_s < self._saved.alarms.shelved_s and not self._latch_problem:
            least_s, most_s = _SHELF_AHEAD_S
            self.save_latch(ahead_s=min(max(uptime_s, least_s), most_s))

    def save_latch(self, *, only_if_failed: bool = False, ahead_s: float = 0.0) -> None:
        latch = self.latch
        if ahead_s:  # never to nothing, so that its end is still announced
            left_s = max(self.alarms.shelved_s - ahead_s, ROUNDING_S)
            latch = replace(latch, alarms=replace(self.alarms, shelved_s=left_s))
        current = latch == self._saved and self.state.latch.exists()
        if not self._latch_problem and (only_if_failed or current):
            return
        try:
            write_latch(self.state, latch)
        except OSError as error:
            self._latch_problem = (
                f"The alarm state cannot be saved ({error.strerror}), so a restart would lose it."
            )
        else:
            self._saved, self._latch_problem = latch, None

    def forget_standstill(self) -> None:
        """Drop what the stopped pump was known to feel, as after the sensor has been moved."""
        self.standstills_forgotten += 1
        with suppress(OSError):  # the log reports the disk
            self.state.standstill.unlink()

    def keep_inventory(self, **changes: Any) -> None:
        """Change the inventory, if need be in memory alone. The log reports a failing disk."""
        try:
            self.update_inventory(**changes)
        except OSError:
            self.inventory = replace(self.inventory, **changes)

    def update_inventory(self, **changes: Any) -> None:
        """Change the inventory. If that cannot be saved it raises OSError and changes nothing."""
        inventory = replace(self.inventory, **changes)
        write_inventory(self.state, inventory)
        self.inventory, self.inventory_problem = inventory, None
