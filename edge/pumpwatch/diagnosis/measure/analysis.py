"""What is computed from one window alone: pure, and nearly all of the work."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from pumpwatch.diagnosis.machine import ZoneLimits
from pumpwatch.diagnosis.measure.features import LIGHT_CEEMD, CeemdSetting, waveform_features
from pumpwatch.diagnosis.measure.level import Level
from pumpwatch.diagnosis.measure.noise import Remainder
from pumpwatch.diagnosis.measure.traces import Traces
from pumpwatch.dsp.envelope import EDGES, spectra_of_envelopes, squared_envelopes
from pumpwatch.dsp.spectrum import centred, decibels, power_of, prominence, transforms
from pumpwatch.dsp.statistics import time_statistics
from pumpwatch.dsp.velocity import velocity_mm_s
from pumpwatch.window import Floats, Integrity, Samples, Window

_LARGEST = 1e15  # no sensor gives more in any unit; squares of it still fit float32


@dataclass(frozen=True, eq=False)
class Spectra:
    """A window's levels and spectra."""

    start_s: float
    unit: str | None
    bandwidth_hz: float
    integrity: Integrity
    level: Level
    quarters_db: Floats
    """The level of each quarter of the window, in which a run-up or coast-down shows."""
    power: Samples
    envelope: Floats
    """The envelope spectra, over their noise floors."""
    remainder: Remainder
    from_velocity: bool


@dataclass(frozen=True, eq=False)
class Analysis:
    spectra: Spectra
    traces: Traces
    received_rpm: float | None
    waveform_features: dict[float, Samples]
    """By the bandwidth they were cut to. A bundle and a baseline nearly always share one."""
    redecomposed: dict[tuple[float, CeemdSetting], Samples]
    """The same from the modes of a bundle's own CEEMD setting, if that is not the light one."""


def analyse(
    window: Window,
    limits_mm_s: ZoneLimits,
    bandwidths_hz: Collection[float] | None = None,
    *,
    decompose: bool = True,
    ceemd: CeemdSetting = LIGHT_CEEMD,
) -> Analysis:
    """Features are computed for each of `bandwidths_hz`, by default the window's own."""
    bandwidths_hz = [window.bandwidth_hz] if bandwidths_hz is None else bandwidths_hz
    samples, integrity = window.samples.astype(np.float64), window.integrity
    if not np.abs(samples).max() < _LARGEST:  # NaN too: read as a dead sensor
        samples, integrity = np.zeros_like(samples), None
    varying = centred(samples)
    under_hann, under_edges, untapered = transforms(varying, 1, EDGES, 0)
    power = power_of(under_hann)
    velocity = zone = None
    if window.unit == "g":
        velocity = velocity_mm_s(power)
        zone = "ABCD"[sum(velocity > limit for limit in limits_mm_s)]
    bandwidth_hz = min(bandwidths_hz, default=window.bandwidth_hz)
    envelopes = squared_envelopes(under_edges, bandwidth_hz=bandwidth_hz)
    quarters = varying.reshape(4, -1)
    quarters = quarters - quarters.sum(axis=1, keepdims=True) / quarters.shape[1]
    spectra = Spectra(
        window.start_s,
        window.unit,
        window.bandwidth_hz,
        integrity or Integrity.of(samples),
        Level(*time_statistics(samples), velocity, zone),
        decibels(np.vecdot(quarters, quarters) / quarters.shape[1]),
        power.astype(np.float32),
        prominence(spectra_of_envelopes(envelopes)),
        Remainder.of(power, window.unit, window.bandwidth_hz),
        window.from_velocity,
    )
    features = {
        hz: waveform_features(untapered, bandwidth_hz=hz, decompose=decompose)
        for hz in bandwidths_hz
    }
    redecomposed = {
        (hz, ceemd): waveform_features(untapered, bandwidth_hz=hz, ceemd=ceemd)
        for hz in bandwidths_hz
        if ceemd != LIGHT_CEEMD
    }
    traces = Traces.of(window.start_s, varying, power, envelopes, spectra.envelope)
    return Analysis(spectra, traces, window.rpm, features, redecomposed)
