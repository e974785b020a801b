"""A window's way from source to relay: assess, decide, drive, record."""

from dataclasses import replace

from pumpwatch.agent.alarms.changes import change_between
from pumpwatch.agent.alarms.finding import PresentFinding, present_finding
from pumpwatch.agent.alarms.state_machine import AlarmState, elapse, observe, observe_temperature
from pumpwatch.agent.captures.capturer import Capturer
from pumpwatch.agent.control.commands import execute
from pumpwatch.agent.control.status import Status
from pumpwatch.agent.models.active import ActiveModels
from pumpwatch.agent.models.shadow import ShadowJudge
from pumpwatch.agent.reporting.log_keeper import LogKeeper
from pumpwatch.agent.reporting.notices import Notices
from pumpwatch.agent.reporting.outputs import outputs_for
from pumpwatch.agent.reporting.problems import monitor_problems
from pumpwatch.agent.reporting.publisher import StatusPublisher
from pumpwatch.agent.reporting.trial import count_trial
from pumpwatch.agent.reporting.urgency import UrgencyKeeper
from pumpwatch.agent.sensing.contact import Contact
from pumpwatch.agent.sensing.sensor_health import LONGEST_WINDOW_S, SensorHealth
from pumpwatch.agent.sensing.sources import Reading
from pumpwatch.agent.sensing.speeds import SpeedInputs
from pumpwatch.agent.sensing.stillness import told_of_running
from pumpwatch.agent.storage.schema import Event
from pumpwatch.agent.storage.standstill_keeper import StandstillKeeper
from pumpwatch.agent.storage.store import Store
from pumpwatch.diagnosis.assessment import Assessment
from pumpwatch.hardware.lines import IoLines
from pumpwatch.settings.file import Settings
from pumpwatch.window import Window


class Loop:
    """Made by `agent.running.running`. Call `step` with each reading."""

    def __init__(
        self,
        store: Store,
        models: ActiveModels,
        publisher: StatusPublisher,
        settings: Settings,
        lines: IoLines,
    ) -> None:
        self.settings = settings
        self.capturer = Capturer(store, settings.storage, models.assessor.machine)
        self.shadow = ShadowJudge(store, models)
        self._store, self._models, self._publisher, self._lines = store, models, publisher, lines
        self._log_keeper = LogKeeper(store, publisher)
        self._urgency = UrgencyKeeper(store.state)
        self._sensor = SensorHealth()
        self._contact = Contact()
        self._standstill = StandstillKeeper(store)
        self._stops = self._standstill.detector
        self._speeds = SpeedInputs()
        self._notices = Notices()
        self._reading = Reading(None)
        self._judged: Window | None = None  # the latest, with the speed that was chosen for it
        self._problems: dict[str, str] = {}
        self._uptime_s = 0.0
        self._uncaptured: Event | None = None  # heat is also raised between two windows
        self._pressed = True  # so that a button that is stuck acknowledges nothing

    def step(self, reading: Reading) -> Status:
        self._read_inputs(reading.elapsed_s)
        assessment, bundle = self._assess(reading)  # slow, so commands are served meanwhile
        with self._store.lock:
            self._advance(reading, assessment)
            raised = self._decide(assessment)  # saves a latch before it shows
            self._urgency.add(assessment, self._sensor.length_s, self._store.alarms)
            finding = self.drive()
            # Last, so that a slow card does not delay the relay.
            self._record(assessment and finding.laid_over(assessment), bundle, raised)
            status = self._publisher.status
        if assessment and self._judged:
            self.shadow.follow(
                self._judged, assessment, self.settings.alarms, self._sensor.length_s
            )
        return status

    def _read_inputs(self, elapsed_s: float) -> None:
        self._contact = self._contact.read(self._lines.get("running"), elapsed_s)
        pressed = bool(self._lines.get("button"))
        if pressed and not self._pressed:
            execute(self._store, self._publisher.status, "ack", "button", {})
        self._pressed = pressed

    def _assess(self, reading: Reading) -> tuple[Assessment | None, str | None]:
        """The window's assessment and the id of the bundle that made it."""
        window = reading.window
        if window is None:
            return None, None
        with self._store.lock:
            self._models.form = (window.unit, window.bandwidth_hz)
            self._models.refresh()
            assessor = self._models.assessor
            self.capturer.machine = assessor.machine
        window = replace(window, rpm=self._speeds.choose(reading.offered_speeds, assessor.machine))
        self._judged = window
        gap_s = self._sensor.silent_s + reading.elapsed_s
        assessor.neighbour = self._stops.impacts.known
        assessment = self._stops.follow(
            assessor.assess(window),
            assessor.machine,
            gap_s,
            contact=self._contact.closed,
            in_doubt=self._store.inventory.in_doubt,
        )
        self._contact = self._contact.checked_against(assessment)
        run_up_s = self.settings.alarms.startup_delay_s
        assessment = self._contact.applied_to(assessment, run_up_s)
        if not self._contact.says_stopped:
            assessment = self._speeds.applied_to(assessment, run_up_s)
        self._speeds.check(assessment)
        return assessment, assessor.bundle.id if assessor.bundle else None

    def _advance(self, reading: Reading, assessment: Assessment | None) -> None:
        """Move the clocks, the counts and the sensor's health on by one reading."""
        self._reading, elapsed_s = reading, reading.elapsed_s
        self._uptime_s += elapsed_s
        self._store.advance_clock(elapsed_s)
        self._publisher.count(reading)
        self._sensor = self._sensor.after(assessment, elapsed_s, self.settings.alarms.blind_after_s)

    def _decide(self, assessment: Assessment | None) -> Event | None:
        """Update the alarms and the stops. Returns the warning or alarm that this raised."""
        store, settings, sensor = self._store, self.settings, self._sensor
        elapsed_s, temperature_c = self._reading.elapsed_s, self._reading.temperature_c
        before = after = elapse(store.alarms, elapsed_s)
        if store.alarms.shelved_s and not before.shelved_s:
            store.change(before, "unshelve", "The shelf has expired.")
        if assessment:
            after = observe(after, assessment, settings.alarms, length_s=sensor.length_s)
            sudden, contact_open = self._stops.fall.fallen, self._contact.says_stopped
            stops = store.latch.stops.after(
                assessment, sensor.length_s, sudden=sudden, contact_open=contact_open
            )
            store.follow_stops(stops)
            store.follow_fall(self._models.standing_fall)
            delay_s = settings.alarms.on_delay_s
            for text in self._notices.follow(assessment, self._models, sensor.length_s, delay_s):
                store.note("notice", text)
        if temperature_c is not None:
            length_s = min(elapsed_s, LONGEST_WINDOW_S)
            after = observe_temperature(
                after, temperature_c, settings.temperature, settings.alarms, length_s=length_s
            )
        excused = self._models.vouched or bool(sensor.latest and sensor.latest.accepted)
        change = change_between(before, after, self._finding(after), excused=excused)
        if change is None:
            store.set_alarms(after)
        elif change.kind == "cleared":
            store.change(after, *change)
        else:
            latest = sensor.latest
            facts = {"verdict": latest.verdict, "health": latest.health} if latest else {}
            return store.change(after, change.kind, change.text, change.finding, **facts)
        return None

    def drive(self) -> PresentFinding:
        """Bring the relay, the LEDs and the status up to date. It also runs after a command."""
        alarms, models, sensor = self._store.alarms, self._models, self._sensor
        inputs = self._speeds.problems | self._reading.problems
        inputs["running contact"] = self._contact.problem
        self._problems = monitor_problems(self._store, models, sensor, inputs, self._problems)
        finding, learning = self._finding(alarms), models.session is not None
        notices, troubled = self._notices.standing(sensor.latest, models), bool(self._problems)
        outputs = outputs_for(
            alarms, sensor, finding, learning=learning, noticed=bool(notices), troubled=troubled
        )
        if self.settings.alarms.trial:
            outputs = outputs.in_trial(sensor)
        outputs.drive(self._lines, self._uptime_s)
        speed_source = self._speeds.origin(sensor.latest)
        outlook = self._urgency.outlook(alarms, models.assessor.machine)
        self._publisher.publish(
            self.settings,
            models,
            sensor,
            finding,
            outputs,
            self._problems,
            speed_source,
            notices,
            outlook,
        )
        return finding

    def _record(
        self, assessment: Assessment | None, bundle: str | None, raised: Event | None
    ) -> None:
        """Write the log and the captures, and offer the window to a baseline being learned."""
        window, elapsed_s = self._reading.window, self._reading.elapsed_s
        if self._log_keeper.add(assessment, bundle, raised, self._problems, elapsed_s):
            self.capturer.prune()  # once a minute, as the log grows
        count_trial(self._store, min(elapsed_s, LONGEST_WINDOW_S) * self._sensor.working, raised)
        self._store.run_shelf_down(self._uptime_s)
        self._uncaptured = raised or self._uncaptured
        if window and assessment:
            self.capturer.baseline = self._models.baseline_name
            self.capturer.add(window, assessment, self._sensor.length_s, self._uncaptured)
            self._uncaptured = None
            if false_run := self._standstill.save(running=assessment.running):
                self._models.unlearn(false_run)
            told = assessment.running and told_of_running(assessment, self._contact.closed)
            self._models.learn(assessment, told=told, stop_seen=self._standstill.stop_seen)
        elif self._sensor.latest is None:
            self.capturer.forget()
            self._uncaptured = None

    def close(self) -> None:
        """Drop the relay, then save all that is still in memory."""
        self._lines.set("relay", False)
        self.capturer.finish()
        if self._models.session:
            self._models.session.save()
        self._store.trial.flush()
        self._store.shadow.flush()
        self._log_keeper.close()
        self._publisher.close(self._problems)

    def _finding(self, alarms: AlarmState) -> PresentFinding:
        temperature_c, limits = self._reading.temperature_c, self.settings.temperature
        return present_finding(self._sensor.latest, alarms, temperature_c, limits)
