"""How learning ends: with a baseline and its check, or by beginning again."""

from dataclasses import replace

from pumpwatch.agent.models.learning import LearningSession
from pumpwatch.agent.models.review import FAINT, NO_STOP, review
from pumpwatch.agent.sensing.standstill import FalseRun
from pumpwatch.agent.storage.inventory import Learning
from pumpwatch.agent.storage.store import Store
from pumpwatch.diagnosis.baseline.model import Baseline
from pumpwatch.diagnosis.machine import Machine

_REVIEWS_KEPT = 4  # so that the inventory's file can hold them
_SAME_LEVEL = 1.4  # 3 dB
_STARTED = (
    "The pump has started, so what was taken for its vibration until now was a neighbour's. "
    "Learning begins again."
)


def finish(
    store: Store,
    session: LearningSession,
    machine: Machine,
    before: Baseline | None,
    *,
    start_known: bool,
) -> None:
    """Put the learned baseline in force, and log its check. `before` is the one it replaces.

    `start_known` says that a start or a stop was seen, or that a contact or a speed input is wired.
    """
    baseline, learning, inventory = session.learner.finish(), session.learning, store.inventory
    if before:
        baseline = replace(baseline, combs=baseline.combs.with_foreign_of(before.combs))
    if not session.keep(baseline):
        return
    unchecked = None if start_known or learning.purpose != "first" else NO_STOP
    checked = review(
        baseline,
        machine,
        before=None if learning.purpose == "add" else before,
        accepted=inventory.accepted,
        unchecked=unchecked if learning.confirmed else FAINT,
    )
    token = learning.token
    reviews = list((inventory.reviews | {token: checked.texts}).items())[-_REVIEWS_KEPT:]
    try:
        store.update_inventory(
            baselines=(*inventory.baselines, token),
            learning=None,
            reviews=dict(reviews),
            doubted=None if learning.confirmed else token,
            questioned=token if checked.grave and learning.purpose != "add" else None,
        )
    except OSError as error:
        session.postpone(error)
        return
    session.discard()
    if learning.purpose == "first" and (baseline.grew_db or checked.grave):
        store.captures.retract({""})
    store.note("baseline", f"Learned baseline {token}, which now judges the pump.")
    for subject, text in checked.texts.items():
        store.note("baseline", f"{subject}: {text}")
    store.log.flush(events_only=True)


def begin_again(store: Store, own: Baseline | None, false_run: FalseRun) -> None:
    """Drop what was learned of a neighbour: learning so far, or a baseline of nothing else."""
    inventory, now_s = store.inventory, store.clock.now_s()
    baselines, learning, retracted = inventory.baselines, inventory.learning, {""}
    only_neighbour = own is not None and own.levels_rms.max() < _SAME_LEVEL * false_run.rms
    if only_neighbour and (false_run.certain or inventory.doubted == inventory.baseline):
        retracted.add(baselines[-1])
        baselines = baselines[:-1]
        learning = Learning("relearn" if baselines else "first", confirmed=True)
    if learning is None:
        return
    store.keep_inventory(baselines=baselines, learning=learning.afresh(now_s), doubted=None)
    if not baselines or len(retracted) > 1:
        store.captures.retract(retracted)
    store.note("baseline", _STARTED)
