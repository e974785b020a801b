"""What is known of each monitor from its messages, and the row that follows. No socket, no clock.

Anyone who may publish can send anything, so each message is checked and its text made plain.
"""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from pumpwatch.diagnosis.assessment import Severity
from pumpwatch.diagnosis.trend import Urgency
from pumpwatch.plain import plain
from pumpwatch.plant.messages import FORMAT, RENEW_S
from pumpwatch.reports.ranking import PumpRow, Unseen, worst_first
from pumpwatch.reports.wording import sentence

MAX_MONITORS = 5_000
MAX_PAYLOAD_BYTES = 65_536  # a state with a dozen problems takes 3 kB
MISSED_MESSAGES = 3  # in a row make a monitor silent; one may be lost to a reconnection
_LONGEST_RENEWAL_S = 2 * RENEW_S  # or a monitor could keep the table waiting for hours
_NAME_CHARS, _TEXT_CHARS = 64, 400


def _shortened(text: str, limit: int = _TEXT_CHARS) -> str:
    return plain(text[:limit]) + "…" * (len(text) > limit)


Name = Annotated[str, AfterValidator(lambda text: _shortened(text, _NAME_CHARS))]
Text = Annotated[str, AfterValidator(_shortened)]


class _AnyMessage(BaseModel):
    """What tells a monitor's message, of any format, from another device's."""

    model_config = ConfigDict(strict=True, allow_inf_nan=False)
    format: int
    quality: object


class _Values(_AnyMessage):
    reason: Text = ""
    advice: Text = ""
    notices: list[Text] = Field(default_factory=list)


class _State(_Values):
    """The keys with defaults are those that version 0.1.0 does not publish."""

    name: Name
    source: Name
    live: bool
    quality: bool
    condition: Name
    alarm: Severity | None
    alarm_cause: Text
    acknowledged: bool | None
    problems: list[Text]
    verdict: Name | None
    trial: bool = False
    urgency: Urgency | None = None
    urgency_reason: Text = ""
    time_s: float | None = Field(default=None, ge=0, le=1e11)
    clock_synced: bool = False
    renew_s: float | None = Field(default=None, ge=1, le=_LONGEST_RENEWAL_S)


@dataclass(frozen=True)
class MonitorRow(PumpRow):
    topic: str = ""
    condition: str = ""
    """The monitor's own word; or dead, silent, unreadable, or unconfirmed until it is heard."""
    awaited: bool = False
    """It has not been heard yet, but is not overdue."""
    acknowledged: bool | None = None
    source: str | None = None


@dataclass
class _Monitor:
    state: _State | None = None
    """The last that could be read."""
    unreadable: str = ""
    heard_s: float | None = None
    """When it last spoke, by the listener's clock. A retained message proves nothing of now."""
    remarks: _Values | None = None
    alarm: tuple[Severity, str] = ("ok", "")
    """The last severity and cause that it gave, which a last will does not repeat."""


@dataclass
class Fleet:
    silent_after_s: float
    """For a monitor that does not say how often it speaks."""
    listening_since_s: float | None = None
    """None while there is no connection to the broker."""
    overfull: bool = False
    _monitors: dict[str, _Monitor] = field(default_factory=dict)

    def connected(self, now_s: float) -> None:
        """What was heard before is no proof of now."""
        self.listening_since_s = now_s
        for monitor in self._monitors.values():
            monitor.heard_s = None

    def hear(self, topic: str, payload: bytes, now_s: float, retained_at_s: float | None) -> bool:
        """Take a message, and say whether it was a monitor's.

        `retained_at_s` is the present Unix time if it is a retained message, and otherwise None.
        """
        topic, _, kind = topic.rpartition("/")
        monitor = self._monitors.get(topic)
        if (
            kind == "values"
            and monitor
            and retained_at_s is None
            and len(payload) <= MAX_PAYLOAD_BYTES
        ):
            with suppress(ValidationError):
                monitor.remarks, monitor.heard_s = _Values.model_validate_json(payload), now_s
                return True
        if kind != "state":
            return False
        if not payload:  # which is how a retired monitor is taken off the broker
            return self._monitors.pop(topic, None) is not None
        state = _read(payload)
        if monitor is None:
            if state is None:
                return False
            if len(self._monitors) >= MAX_MONITORS:
                self.overfull = True
                return False
            monitor = self._monitors[topic] = _Monitor()
        if not isinstance(state, _State):
            monitor.unreadable = state or "Its state cannot be read."
            return True
        monitor.state, monitor.remarks, monitor.unreadable = state, state, ""
        if state.alarm:
            monitor.alarm = state.alarm, state.alarm_cause
        if retained_at_s is None:
            monitor.heard_s = now_s
        elif state.time_s and state.renew_s and state.clock_synced:
            age_s = retained_at_s - state.time_s
            if age_s > -state.renew_s:  # or one of the two clocks is wrong
                monitor.heard_s = now_s - max(age_s, 0)
        return True

    def rows(self, now_s: float) -> list[MonitorRow]:
        """Worst first, and among equals by name."""
        rows = (self._row(topic, monitor, now_s) for topic, monitor in self._monitors.items())
        return worst_first(sorted(rows, key=lambda row: (row.name.casefold(), row.topic)))

    def _row(self, topic: str, monitor: _Monitor, now_s: float) -> MonitorRow:
        state, (severity, cause) = monitor.state, monitor.alarm
        row = MonitorRow(
            state.name if state else _shortened(topic, _NAME_CHARS),
            severity=severity,
            topic=_shortened(topic),
            source=state.source if state else None,
        )

        def unknown(condition: str, unseen: Unseen | None, why: str) -> MonitorRow:
            stood = f" Its {severity} stood when it was last heard: {cause}" * (severity != "ok")
            return replace(row, condition=condition, unseen=unseen, reason=why + stood)

        if state is None or monitor.unreadable:
            return unknown("unreadable", "blind", monitor.unreadable)
        problems = " ".join(map(sentence, state.problems[:3]))
        if not state.live or state.condition == "offline":
            return unknown("dead", "dead", problems or "The monitor is not running.")
        if self.listening_since_s is None:
            return unknown("silent", "silent", "There is no connection to the broker.")
        quiet_s = now_s - (self.listening_since_s if monitor.heard_s is None else monitor.heard_s)
        if quiet_s > (MISSED_MESSAGES * state.renew_s if state.renew_s else self.silent_after_s):
            least = "at least " * (monitor.heard_s is None)
            return unknown("silent", "silent", f"Not heard for {least}{_roughly(quiet_s)}.")
        if monitor.heard_s is None:
            return replace(unknown("unconfirmed", None, "Waiting to hear from it."), awaited=True)
        remarks = monitor.remarks or state
        trial = " It is in trial mode, so no alarm drops its relay." * state.trial
        blind = state.condition == "blind" or not (state.quality or state.condition == "starting")
        reason = cause if severity != "ok" else "" if blind else remarks.reason
        advice = remarks.advice if severity == "ok" else ""  # a cause has its own
        if state.condition == "notice" and remarks.notices:  # and so has a notice
            reason, advice = " ".join(map(sentence, remarks.notices[:3])), ""
        return replace(
            row,
            verdict=state.verdict,
            urgency=state.urgency,
            urgency_reason=state.urgency_reason,
            reason=(f"{sentence(reason)} {problems}".strip() or sentence(remarks.reason)) + trial,
            advice=sentence(advice),
            unseen="blind" if blind else None,
            troubled=bool(problems),
            condition="blind" if blind else state.condition,
            acknowledged=state.acknowledged,
        )


def _read(payload: bytes) -> _State | str | None:
    """The state; or why a monitor's state cannot be used; or None if it is no monitor's."""
    if len(payload) > MAX_PAYLOAD_BYTES:
        return None
    try:
        if _AnyMessage.model_validate_json(payload).format > FORMAT:
            return "Its messages are from a newer pumpwatch. Upgrade this one."
    except ValidationError:
        return None
    try:
        return _State.model_validate_json(payload)
    except ValidationError as error:
        return f"Its state cannot be read, at the key {error.errors()[0]['loc'][0]}."


def _roughly(seconds: float) -> str:
    for unit, unit_s in (("days", 86_400), ("hours", 3_600), ("minutes", 60)):
        if seconds >= 2 * unit_s:
            return f"{seconds // unit_s:.0f} {unit}"
    return f"{seconds:.0f} s"
