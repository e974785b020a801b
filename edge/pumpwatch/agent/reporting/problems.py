"""The monitor's own problems, as opposed to the pump's."""

from pumpwatch.agent.alarms.finding import as_sentences
from pumpwatch.agent.models.active import ActiveModels
from pumpwatch.agent.sensing.sensor_health import SensorHealth
from pumpwatch.agent.storage.store import Store
from pumpwatch.diagnosis.assessment import SENSOR_FAULT

_NO_WINDOWS = "No windows come from the sensor. Run: pumpwatch doctor"
_UNCHECKED = (
    "The vibration cannot be judged: it has no unit, and there is no bearing, baseline or model. "
    "Give one of them."
)


def monitor_problems(
    store: Store,
    models: ActiveModels,
    sensor: SensorHealth,
    inputs: dict[str, str | None],
    previous: dict[str, str],
) -> dict[str, str]:
    """The text of each present problem by its subject, with a blind sensor first.

    `inputs` are those of the converter, the thermometer, the contact and the speed. `previous` is
    the last result, whose explanation of a blind sensor stands until there is a newer one.
    """
    found = store.problems | models.problems | inputs
    found["learning"] = models.session.problem if models.session else None
    found["checks"] = _UNCHECKED if sensor.unchecked and not models.session else None
    cause = found.pop("sensor", None)  # a hiccup of the ADC matters only once it blinds
    if sensor.blind:
        if sensor.latest and sensor.latest.verdict == SENSOR_FAULT:
            cause = as_sentences(sensor.latest.reason, sensor.latest.advice)
        found = {"sensor": cause or previous.get("sensor", _NO_WINDOWS)} | found
    return {subject: text for subject, text in found.items() if text}
