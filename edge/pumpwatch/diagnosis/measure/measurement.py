"""Measuring the windows of one source: their spectra, then the speed, then the features."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from pumpwatch.diagnosis.machine import BearingOrders, Machine
from pumpwatch.diagnosis.measure.analysis import Analysis, Spectra, analyse
from pumpwatch.diagnosis.measure.features import (
    LIGHT_CEEMD,
    CeemdSetting,
    all_features,
    with_waveform,
)
from pumpwatch.diagnosis.measure.impacts import Impacts, find_impacts
from pumpwatch.diagnosis.measure.orders import OrderAverage, OrderSpectra
from pumpwatch.diagnosis.measure.speed import Speed, SpeedTracker
from pumpwatch.parallel import map_on_cores
from pumpwatch.window import WINDOW_SAMPLES, Samples, Window


@dataclass(frozen=True, eq=False)
class Measurement(Spectra):
    """All that the detectors judge a window by."""

    speed: Speed
    rpm: float | None
    """The speed to compare by: that which was received, else the nameplate's, else that found."""
    impacts: Impacts
    features: dict[float, Samples]
    """By the bandwidth they were cut to. Those of modes come from the light CEEMD."""
    redecomposed: dict[tuple[float, CeemdSetting], Samples]
    """As in `Analysis`."""

    def has_row(self, bandwidth_hz: float, ceemd: CeemdSetting) -> bool:
        if ceemd == LIGHT_CEEMD:
            return bandwidth_hz in self.features
        return (bandwidth_hz, ceemd) in self.redecomposed

    def row(self, bandwidth_hz: float, ceemd: CeemdSetting) -> Samples:
        """The features, with those of modes from this CEEMD setting."""
        row = self.features[bandwidth_hz]
        if ceemd == LIGHT_CEEMD:
            return row
        return with_waveform(row, self.redecomposed[bandwidth_hz, ceemd])


class Measurer:
    """`analyse` is pure and may run anywhere; `finish` follows the speed, and so runs in order."""

    def __init__(
        self,
        machine: Machine,
        bandwidths_hz: Collection[float] | None = None,
        *,
        decompose: bool = True,
        ceemd: CeemdSetting = LIGHT_CEEMD,
        learned: Callable[[float], bool] | None = None,
    ) -> None:
        """Features are computed for each of `bandwidths_hz`, by default the window's own.

        Without `decompose`, those of modes and wavelet packets are NaN, which saves most time.
        Another `ceemd` is run as well as the light one, which baselines need. A shaft that is
        plainly not at the speed given is compared at its own, if `learned` is true of that.
        """
        self._machine, self._learned = machine, learned
        self.analyse = partial(
            analyse,
            limits_mm_s=machine.limits_mm_s,
            bandwidths_hz=bandwidths_hz,
            decompose=decompose,
            ceemd=ceemd,
        )
        self.forget()

    def forget(self) -> None:
        """Drop what earlier windows showed, before an unrelated recording."""
        self._average, self._tracker = OrderAverage(), SpeedTracker(self._machine)
        self._received_rpm: float | None = None
        self._found: tuple[OrderSpectra, Impacts] | None = None

    def measure(self, window: Window) -> Measurement:
        return self.finish(self.analyse(window))

    def measure_all(self, windows: Iterable[Window]) -> Iterator[Measurement]:
        """As `measure` on each in turn, using all cores."""
        return map(self.finish, map_on_cores(self.analyse, windows))

    def finish(self, analysis: Analysis) -> Measurement:
        spectra, machine = analysis.spectra, self._machine
        received, earlier = analysis.received_rpm, self._received_rpm
        expected_change = received / earlier if received and earlier else 1.0
        average = self._average.add(analysis.traces, expected_change)
        if self._found is None or self._found[0] is not average:
            speed = self._tracker.follow(average, received)
            self._found = average, find_impacts(average, speed, machine)
        impacts = self._found[1]
        speed = impacts.speed._replace(hz=impacts.speed.hz * self._average.drift)
        self._received_rpm = received if speed.source == "received" else None
        rpm = self._received_rpm or machine.rpm or speed.rpm
        if speed.disagrees and speed.rpm and self._learned and self._learned(speed.rpm):
            rpm = speed.rpm
        features = {
            hz: all_features(
                row, spectra.power, spectra.envelope, machine, rpm=rpm, bandwidth_hz=hz
            )
            for hz, row in analysis.waveform_features.items()
        }
        return Measurement(
            **vars(spectra),
            speed=speed,
            rpm=rpm,
            impacts=impacts,
            features=features,
            redecomposed=analysis.redecomposed,
        )


def measure(
    window: Window, machine: Machine, bandwidths_hz: Collection[float] | None = None
) -> Measurement:
    """One window by itself."""
    return Measurer(machine, bandwidths_hz).measure(window)


def warm_up() -> None:
    """Load or compile the kernels, so that the first real window is as quick as the rest."""
    sweep = np.sin(np.arange(WINDOW_SAMPLES) ** 1.7).astype(np.float32)
    measure(Window(sweep, None), Machine(3000, BearingOrders(3.6, 5.4, 4.7)))
