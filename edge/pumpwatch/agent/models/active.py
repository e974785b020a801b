"""The model and the baseline in force, kept in step with the inventory."""

from dataclasses import replace

from pumpwatch.agent.models.learning import BESIDE_A_FAULT, WAITING, LearningSession, blocked_by
from pumpwatch.agent.models.outcome import begin_again, finish
from pumpwatch.agent.models.recent import RecentFindings
from pumpwatch.agent.sensing.standstill import FalseRun
from pumpwatch.agent.storage.captures import MODELS_BASELINE
from pumpwatch.agent.storage.inventory import Learning, baseline_path, model_path
from pumpwatch.agent.storage.latch import StandingFall
from pumpwatch.agent.storage.state import State
from pumpwatch.agent.storage.store import Store
from pumpwatch.diagnosis.acceptance import Acceptance
from pumpwatch.diagnosis.assessment import UNKNOWN, Assessment
from pumpwatch.diagnosis.assessor import Assessor
from pumpwatch.diagnosis.baseline.model import Baseline
from pumpwatch.diagnosis.bundle import Bundle, load_bundle
from pumpwatch.diagnosis.machine import Machine
from pumpwatch.errors import PumpwatchError
from pumpwatch.settings.agent import BaselineSettings

_STAND_IN_DB = 6.0  # two sound pumps of one type differ this much by their mounts and pipes

SignalForm = tuple[str | None, float]
"""The unit and the bandwidth of a signal."""


def load_baseline(state: State, token: str) -> Baseline:
    path = baseline_path(state, token)
    try:
        return Baseline.from_bytes(path.read_bytes())
    except (PumpwatchError, OSError) as error:
        raise PumpwatchError(f"{path}: {error}") from error


class ActiveModels:
    """Builds the assessor. A model or baseline that is damaged or unfit goes into `problems`."""

    def __init__(self, store: Store, settings: BaselineSettings, machine: Machine) -> None:
        self.settings, self.machine = settings, machine
        self.form: SignalForm | None = None
        self.problems: dict[str, str | None] = {}
        self.session: LearningSession | None = None
        self.assessor = Assessor(Machine())
        self.recent = RecentFindings()
        self.accepted: tuple[Acceptance, ...] = ()
        self._store = store
        self._own: Baseline | None = None
        self._extending: Baseline | None = None
        self._preloaded: Bundle | None = None
        self._built_from: object = None
        self._beside_a_fault = False

    def preload(self, bundle_id: str) -> None:
        """Load and check a bundle before a switch. This is the slow part, and needs no lock."""
        bundle = load_bundle(model_path(self._store.state, bundle_id))
        self._check(bundle)
        self._preloaded, self._built_from = bundle, None  # it may be a damaged one, now repaired

    def refresh(self) -> None:
        """Rebuild the assessor if the inventory, the settings or the signal's form has changed."""
        self._follow_settings()
        inventory = self._store.inventory
        # Those two flags need no new assessor, which would have to find the speed again.
        task = inventory.learning and replace(inventory.learning, confirmed=True, matched=True)
        built_from = (inventory.models, inventory.baselines, inventory.accepted, task)
        if self.session and task and self.session.learning.token == task.token:
            self.session.learning = inventory.learning or task
        if (built_from, self.machine, self.form) == self._built_from:
            return
        self._built_from = (built_from, self.machine, self.form)
        self.problems = {}
        bundle, baseline = self._bundle(inventory.model), self._baseline(inventory.baseline)
        learning = inventory.learning
        for acceptance in set(inventory.accepted) - set(self.accepted):
            self.recent.forget(acceptance.name)
        self._own, self.accepted = baseline, inventory.accepted
        self._extending = baseline or (bundle.baseline if bundle else None)
        if self.session and (not learning or self.session.learning.token != learning.token):
            self.session = None
        if learning:
            state = self._store.state
            self.session = self.session or LearningSession(
                state, learning, self.settings, self._extending
            )
        self.assessor = self.assessor_with(bundle)

    def assessor_with(self, bundle: Bundle | None) -> Assessor:
        """A new assessor, as it would be with that model in force. A sudden fall still stands."""
        inventory = self._store.inventory
        learning = inventory.learning
        assessor = Assessor(
            self.machine,
            bundle,
            self._own,
            learning=learning is not None and learning.purpose == "relearn",
            learnable=bool(learning),
            accepted=inventory.accepted,
            allowance_db=self._allowance_db,
        )
        fall = self._store.latch.fall
        if fall and assessor.fall and fall.baseline == self._name_if_judging and not self.vouched:
            assessor.fall.resume(fall.from_db)
        return assessor

    @property
    def in_question(self) -> bool:
        return self._store.inventory.in_question

    @property
    def vouched(self) -> bool:
        """A person has asked for the pump to be learned as it is."""
        learning = self._store.inventory.learning
        return learning is not None and (learning.purpose != "first" or learning.allowance_db > 0)

    @property
    def baseline_name(self) -> str:
        """The baseline that judges, as a capture names it."""
        return self._name_if_judging if self.assessor.baseline else ""

    @property
    def _name_if_judging(self) -> str:
        return (self._own and self._store.inventory.baseline) or MODELS_BASELINE

    @property
    def standing_fall(self) -> StandingFall | None:
        from_db = self.assessor.fall.standing_from_db if self.assessor.fall else None
        return None if from_db is None else StandingFall(self.baseline_name, from_db)

    @property
    def held_up(self) -> str | None:
        """Why learning does not go on, and what to do about it."""
        session = self.session
        if session and session.waits(self._store.clock.now_s()):
            return WAITING
        if session and session.stalled and self._beside_a_fault:
            return BESIDE_A_FAULT
        if session and session.stalled:
            return blocked_by(self.recent.sizes(), self.assessor.machine)
        return None

    def learn(self, assessment: Assessment, *, told: bool, stop_seen: bool) -> None:
        """Offer a window to the baseline being learned, and finish that when it is ready.

        `told` says that a contact or a speed input vouches for the pump's running, and `stop_seen`
        that one of its starts or stops has ever been seen.
        """
        store, session = self._store, self.session
        self.recent.add(assessment, self.assessor.allowance_db)
        # With its stand-in damaged, the pump's wear would be learned unseen.
        if session is None or (self.problems.get("model") and not self.vouched):
            return
        self._beside_a_fault = bool(assessment.neighbour) and not self.vouched
        if assessment.running and (self._beside_a_fault or not store.alarms.quiet):
            # A window that looks normal during a fault must not be learned.
            assessment = replace(assessment, verdict=UNKNOWN)
        ready = session.offer(assessment)
        if session.matched and not (session.learning.matched or ready):
            session.learning = replace(session.learning, matched=True, confirmed=True)
            store.keep_inventory(learning=session.learning)
            self.assessor.allowance_db = self._allowance_db
        if not session.learning.confirmed and (told or session.plainly_running):
            session.learning = replace(session.learning, confirmed=True)
            if ready and not told:  # all that it holds is faint, and now the pump plainly runs
                session.learning, ready = session.learning.afresh(store.clock.now_s()), False
                self.session = None
            store.keep_inventory(learning=session.learning)
        if ready and not session.waits(store.clock.now_s()):
            machine = self.assessor.machine
            finish(store, session, machine, self._extending, start_known=told or stop_seen)
            self.refresh()

    def unlearn(self, false_run: FalseRun) -> None:
        begin_again(self._store, self._own, false_run)
        self.refresh()

    @property
    def _allowance_db(self) -> float:
        """A model's baseline may be another pump's, until this one has been seen to match it."""
        if self.session is None:
            return 0.0
        learning = self.session.learning
        standing_in = learning.purpose == "first" and not learning.matched
        return max(learning.allowance_db, _STAND_IN_DB if standing_in else 0.0)

    def _follow_settings(self) -> None:
        store, inventory = self._store, self._store.inventory
        if inventory.learning:
            if not self.settings.learn and inventory.learning.purpose == "first":
                store.keep_inventory(learning=None)
        # Not even for a damaged baseline: learning anew, unasked, would take in any wear since.
        elif self.settings.learn and not (inventory.baseline or store.inventory_problem):
            store.keep_inventory(learning=Learning("first", began_s=store.clock.now_s()))

    def _check(self, reference: Bundle | Baseline) -> None:
        if self.form:
            reference.check(*self.form)

    def _bundle(self, bundle_id: str | None) -> Bundle | None:
        if bundle_id is None:
            return None
        loaded = (b for b in (self._preloaded, self.assessor.bundle) if b and b.id == bundle_id)
        try:
            bundle = next(loaded, None) or load_bundle(model_path(self._store.state, bundle_id))
            self._check(bundle)
        except (PumpwatchError, OSError) as error:
            self.problems["model"] = f"The model is not in use. {error}"
            return None
        return bundle

    def _baseline(self, token: str | None) -> Baseline | None:
        if token is None:
            return None
        try:
            baseline = load_baseline(self._store.state, token)
            self._check(baseline)
        except PumpwatchError as error:
            self.problems["baseline"] = (
                f"The pump's baseline is not in use. {error} See: pumpwatch baseline --help"
            )
            return None
        return baseline
