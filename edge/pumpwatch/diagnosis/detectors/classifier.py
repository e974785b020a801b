"""The trained models: how confident they are of health, and the fault that they recognise."""

from pumpwatch.diagnosis.assessment import ALARM_BELOW, HEALTHY_FROM, Finding, Remark
from pumpwatch.diagnosis.bundle import Bundle
from pumpwatch.diagnosis.explanation import INSPECT_BEARING
from pumpwatch.diagnosis.machine import DEFECTS
from pumpwatch.diagnosis.measure.measurement import Measurement


def classifier_findings(measurement: Measurement, bundle: Bundle) -> list[Finding]:
    """One finding, at a speed that the models know.

    It names a fault, and can warn, only if the window is like that fault's training windows. Far
    from all that it was trained on, a model only guesses.
    """
    models, rpm = bundle.models, measurement.rpm
    if models is None or not bundle.baseline.covers(rpm) or (models.line and rpm is None):
        return []
    row = measurement.row(bundle.bandwidth_hz, bundle.ceemd)
    confidence, probabilities = models.judge(row)
    label = max(probabilities, key=probabilities.__getitem__)
    health, fault = max(confidence, HEALTHY_FROM), None
    remark = Remark("it is like none of the faults that the model knows")
    between = models.line and not bundle.baseline.expected(rpm).seen.size
    resembles = models.resembles_between if between else models.resembles
    if resembles(row, label):
        health, fault = confidence, label
        remark = Remark(
            f"resembles the {label} recordings that the model was trained on "
            f"(p = {probabilities[label]:.2f})",
            INSPECT_BEARING if label in DEFECTS else f"inspect the pump for: {label}",
        )
    caution = bundle.caution
    remarks = (remark, Remark(caution.text)) if caution else (remark,)
    if caution and caution.unreliable:
        health = max(health, ALARM_BELOW)  # the other detectors can still raise the alarm
    size = 1 - confidence
    return [Finding("model", "pump", size, "probability", health, fault, remarks, probabilities)]
