"""Judging each window by a second model too, and counting where it differs from the one in force.

Nothing here reaches the alarms, the relay, the log's windows, or the monitor's problems.
"""

import logging
from copy import deepcopy
from typing import Any

from pumpwatch.agent.alarms.state_machine import AlarmState, elapse, observe, raised
from pumpwatch.agent.control.shadow_commands import new_comparison, shadow_bundle
from pumpwatch.agent.models.active import ActiveModels
from pumpwatch.agent.storage.inventory import model_path
from pumpwatch.agent.storage.store import Store
from pumpwatch.diagnosis.assessment import NO_FINDING, NORMAL, Assessment
from pumpwatch.diagnosis.assessor import Assessor
from pumpwatch.diagnosis.bundle import Bundle, load_bundle
from pumpwatch.errors import PumpwatchError
from pumpwatch.settings.agent import AlarmSettings
from pumpwatch.window import Window

_MOST_DIFFERENCES = 20  # kinds that are listed, so that the status stays small; all are counted
_MAX_PROBLEM_CHARS = 300


class ShadowJudge:
    def __init__(self, store: Store, models: ActiveModels) -> None:
        self._store, self._models = store, models
        self._bundle: Bundle | None = None
        self._assessor: Assessor | None = None
        self._beside: Assessor | None = None
        self._since_s: float | None = None
        self._alarms: dict[str, AlarmState] = {}

    def preload(self, bundle_id: str) -> None:
        """Load a bundle before it is put in the shadow. This is slow, and needs no lock."""
        self._bundle = load_bundle(model_path(self._store.state, bundle_id))

    def resume(self) -> None:
        """Load the one that was in the shadow when the agent last ran."""
        if (bundle_id := shadow_bundle(self._store)) and (record := self._store.shadow.record):
            try:
                self.preload(bundle_id)
                self._store.shadow.record = record | {"problem": None}
            except PumpwatchError as error:
                self._give_up(record, error)

    def follow(
        self, window: Window, current: Assessment, settings: AlarmSettings, length_s: float
    ) -> None:
        """Call without the lock, once the relay has moved. `current` is what the agent logged."""
        store = self._store
        with store.lock:
            record, bundle = store.shadow.record, self._bundle
            if not (record and bundle and bundle.id == record["bundle"]) or record["problem"]:
                self._assessor = None
                return
            if record["against"] != store.inventory.model:
                store.shadow.keep(record := new_comparison(store, bundle.id))
        try:
            candidate = self._judge(bundle, window, current)
            counted = self._counted(record, current, candidate, settings, length_s)
        except Exception as error:  # an untried model must never stop the monitor
            self._give_up(record, error)
            return
        with store.lock:
            if store.shadow.record is record:  # no command has changed it meanwhile
                store.shadow.advance(counted, length_s)

    def _judge(self, bundle: Bundle, window: Window, current: Assessment) -> Assessment:
        ruling, assessor = self._models.assessor, self._assessor
        if assessor is None or assessor.bundle is not bundle or self._beside is not ruling:
            assessor = self._assessor = self._models.assessor_with(bundle)
            self._beside = ruling
        assessor.allowance_db, assessor.neighbour = ruling.allowance_db, ruling.neighbour
        measurement = current.measurement
        alike = measurement and assessor.machine == ruling.machine
        if measurement and alike and measurement.has_row(bundle.bandwidth_hz, bundle.ceemd):
            return assessor.judge(measurement)  # measuring is most of a window's time
        return assessor.assess(window)

    def _counted(
        self,
        record: dict[str, Any],
        current: Assessment,
        candidate: Assessment,
        settings: AlarmSettings,
        length_s: float,
    ) -> dict[str, Any]:
        """The record after one more window. Each side has its own alarms, for counting only."""
        if record["since_s"] != self._since_s:
            self._since_s, self._alarms = record["since_s"], {}
        record = deepcopy(record)
        # Whether the pump runs is also told by the contact and the speed, which no model changes.
        sides = {"current": current, "shadow": candidate if current.running else current}
        for side, assessment in sides.items():
            before = elapse(self._alarms.get(side, AlarmState()), length_s)
            self._alarms[side] = observe(before, assessment, settings, length_s=length_s)
            if severity := raised(before, self._alarms[side]):
                record["raised"][side][severity] += 1
        if current.running:
            record["windows"] += 1
            if _outcome(current) != _outcome(candidate):
                _add_difference(record, current, candidate, self._store.clock.now_s())
        return record

    def _give_up(self, record: dict[str, Any], error: Exception) -> None:
        problem = f"The model in the shadow is not judging. {error}"[:_MAX_PROBLEM_CHARS]
        logging.getLogger("pumpwatch").warning("%s", problem)
        with self._store.lock:
            if self._store.shadow.record is record:
                self._store.shadow.keep(record | {"problem": problem})


def _outcome(assessment: Assessment) -> tuple[str, str]:
    """Finding nothing is the same outcome with a baseline as without."""
    verdict = assessment.verdict
    return NORMAL if verdict == NO_FINDING else verdict, assessment.severity


def _add_difference(
    record: dict[str, Any], current: Assessment, candidate: Assessment, time_s: float
) -> None:
    kind = {
        "current": current.verdict,
        "current_severity": current.severity,
        "shadow": candidate.verdict,
        "shadow_severity": candidate.severity,
    }
    record["differing"] += 1
    listed = record["differences"]
    found = next((each for each in listed if kind.items() <= each.items()), None)
    if found:
        found.update(windows=found["windows"] + 1, last_s=time_s)
    elif len(listed) < _MOST_DIFFERENCES:
        listed.append(kind | {"windows": 1, "first_s": time_s, "last_s": time_s})
