"""Notices: what a person should know of the pump or its baseline, though nothing is wrong."""

from pumpwatch.agent.alarms.finding import as_sentences
from pumpwatch.agent.alarms.timers import Timer
from pumpwatch.agent.models.active import ActiveModels
from pumpwatch.diagnosis.assessment import CHANGED, Assessment

_FORGOTTEN_S = 3_600.0  # of running without a notice, before the log calls it over
_ENDED = {
    "changed": "The pump is no longer unlike its baseline.",
    "speed": "The pump has kept to the speeds that are learned for an hour.",
    "neighbour": "A neighbour's impacts have not been felt for an hour.",
    "learning": "Learning is no longer held up.",
}
_QUESTIONED = (
    "The baseline may hold a fault; see `pumpwatch baseline`. Put that right and relearn or, if "
    "the pump is sound: pumpwatch baseline confirm"
)
_LEARN_SPEED = "If the pump is healthy, run it through the new range after: pumpwatch baseline add"


class Notices:
    """A notice shows at once. It is logged when it has lasted the on-delay, and then only once."""

    def __init__(self) -> None:
        self._timers: dict[str, Timer] = dict.fromkeys(_ENDED, Timer())
        self._texts: dict[str, str] = {}
        self._baseline = ""
        self._absent_s: dict[str, float] = {}  # of each that the log has announced

    def follow(
        self, assessment: Assessment, models: ActiveModels, length_s: float, delay_s: float
    ) -> list[str]:
        """Take in a window. Returns what to log."""
        if not assessment.running:
            return []
        if self._baseline != models.baseline_name:  # they were of the one before
            self._baseline, self._timers = models.baseline_name, dict.fromkeys(_ENDED, Timer())
        found, news = _found(assessment, models), []
        self._texts |= found
        for subject, timer in self._timers.items():
            if subject in found:
                timer = timer.aged(length_s).confirmed(length_s, length_s, delay_s)
            else:
                timer = timer.relieved(length_s, delay_s)
            self._timers[subject] = timer
            if timer.active:
                news += [] if subject in self._absent_s else [self._texts[subject]]
                self._absent_s[subject] = 0.0
            elif subject in self._absent_s:
                self._absent_s[subject] += length_s
                if self._absent_s[subject] > _FORGOTTEN_S:
                    del self._absent_s[subject]
                    news.append(_ENDED[subject])
        return news

    def standing(self, latest: Assessment | None, models: ActiveModels) -> list[str]:
        """The text of each. One that has lasted outlives a lull, so that it does not flicker."""
        lasting = {} if latest is None or not latest.running else self._texts
        found = {
            subject: text
            for subject, text in lasting.items()
            if self._timers[subject].active and subject != "learning"
        } | _found(latest, models)
        accepted = [f"Still watched for growth: {each.text}." for each in models.accepted]
        return [*found.values(), *accepted, *([_QUESTIONED] if models.in_question else [])]


def _found(assessment: Assessment | None, models: ActiveModels) -> dict[str, str]:
    found = {"learning": models.held_up}
    if assessment and assessment.verdict == CHANGED:
        found["changed"] = f"Changed: {as_sentences(assessment.reason, assessment.advice)}"
    if assessment and assessment.running and assessment.neighbour:
        found["neighbour"] = as_sentences(*assessment.neighbour)
    if assessment and assessment.unlearned_speed and not models.session:
        found["speed"] = (
            "The baseline has not learned this speed, so only the level and the bearings are "
            f"judged. {_LEARN_SPEED}"
        )
    return {subject: text for subject, text in found.items() if text}
