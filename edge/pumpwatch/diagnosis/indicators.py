"""The sizes of a window that the log keeps."""

import math
from collections.abc import Sequence

from pumpwatch.diagnosis.assessment import Finding, Indicators
from pumpwatch.diagnosis.machine import DEFECTS, Machine
from pumpwatch.diagnosis.measure.measurement import Measurement
from pumpwatch.diagnosis.measure.tones import tone_powers, tones_hz
from pumpwatch.dsp.envelope import carrier_power
from pumpwatch.dsp.velocity import G_MM_S2

FULL_DEPTH = 5 * 2**0.5  # of five lines, when a band holds nothing but sharp impacts


def indicators_of(
    measurement: Measurement, findings: Sequence[Finding], machine: Machine
) -> Indicators:
    rpm = measurement.speed.rpm
    powers = tone_powers(measurement.power, rpm, machine.vanes, measurement.bandwidth_hz)
    tones_mm_s = (
        math.sqrt(power) * G_MM_S2 / (2 * math.pi * hz)
        if hz and measurement.unit == "g" and math.isfinite(power)
        else None
        for hz, power in zip(tones_hz(rpm, machine.vanes), powers, strict=True)
    )
    impacts, fitted = measurement.impacts, machine.bearings and rpm
    parts = (impacts.depth_of(defect) if fitted else None for defect in DEFECTS)
    # Depth is a share of the band's power, and so stops growing once impacts fill the band.
    band_power = carrier_power(measurement.power, bandwidth_hz=measurement.bandwidth_hz)
    return Indicators(rpm, *tones_mm_s, *parts)._replace(
        bearing=impacts.depth,
        impacts_rms=math.sqrt(band_power * min(impacts.depth / FULL_DEPTH, 1)),
        change_db=next((f.size for f in findings if f.detector == "baseline"), None),
    )
