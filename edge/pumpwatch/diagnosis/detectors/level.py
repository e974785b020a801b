"""Velocity against the zones of ISO 10816-7."""

from pumpwatch.diagnosis.assessment import ROTOR, Finding, Remark, health_between
from pumpwatch.diagnosis.explanation import CHECK_ROTOR, ROTOR_CAUSES, TONE_WORDS
from pumpwatch.diagnosis.machine import SPEED_RANGE, Machine
from pumpwatch.diagnosis.measure.measurement import Measurement
from pumpwatch.diagnosis.measure.tones import tones_hz
from pumpwatch.dsp.spectrum import BIN_HZ, FREQUENCIES_HZ
from pumpwatch.dsp.velocity import velocity_mm_s

_LOBE_HZ = 2 * BIN_HZ  # a tone's power lies this far to each side in a Hann spectrum
_MOSTLY = 0.5  # of the velocity's square


def level_findings(measurement: Measurement, machine: Machine) -> list[Finding]:
    """One finding, if the unit gives a velocity: a warning in zone C, and an alarm in zone D."""
    velocity = measurement.level.velocity_mm_s
    if velocity is None:
        return []
    health = health_between(velocity, *machine.limits_mm_s[1:])
    if not measurement.level.rough:
        return [Finding("level", "pump", velocity, "mm/s", health)]
    zone = measurement.level.zone
    limit = machine.limits_mm_s[2 if zone == "D" else 1]
    reason = f"velocity {velocity:.1f} mm/s is in zone {zone} (above {limit:g})"
    tones = tones_hz(measurement.speed.rpm, machine.vanes)
    shaft, twice, vanes = (_share(measurement, hz) for hz in tones)
    if shaft + twice > _MOSTLY:
        tone = TONE_WORDS[twice > shaft].name
        remark = Remark(f"{reason}, mostly at {tone}, {ROTOR_CAUSES}", CHECK_ROTOR)
        return [Finding("level", ROTOR, velocity, "mm/s", health, ROTOR, (remark,))]
    remark = Remark(reason, "check the mounts, the alignment, the balance and the duty point")
    if vanes > _MOSTLY:
        tone, hint, advice = TONE_WORDS[2]
        remark = Remark(f"{reason}, mostly at {tone}, a hint of {hint}", advice)
    return [Finding("level", "pump", velocity, "mm/s", health, remarks=(remark,))]


def _share(measurement: Measurement, hz: float | None) -> float:
    """The share of the velocity's square that lies in a tone."""
    if hz is None:
        return 0.0
    low, high = SPEED_RANGE
    near = (low * hz - _LOBE_HZ < FREQUENCIES_HZ) & (high * hz + _LOBE_HZ > FREQUENCIES_HZ)
    return (velocity_mm_s(measurement.power * near) / velocity_mm_s(measurement.power)) ** 2
