"""Judging the readings of one point, against a baseline that is learned from its own."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from pumpwatch.diagnosis.assessment import NO_FINDING, NORMAL, Assessment
from pumpwatch.diagnosis.assessor import Assessor
from pumpwatch.diagnosis.baseline.levels import TONES
from pumpwatch.diagnosis.baseline.model import Baseline
from pumpwatch.diagnosis.baseline.spectra import SpectraSum
from pumpwatch.diagnosis.machine import Machine
from pumpwatch.diagnosis.measure.measurement import Measurement, Measurer
from pumpwatch.diagnosis.overall import overall
from pumpwatch.diagnosis.trend import Outlook, TrendReading, outlook_of, reading_of, with_reading
from pumpwatch.dsp.spectrum import BIN_HZ, FREQUENCIES_HZ, amplitudes
from pumpwatch.errors import PumpwatchError
from pumpwatch.recordings.reader import Recording, read_channels
from pumpwatch.window import Floats, Samples
from pumpwatch_training.survey.route import RoutePoint, Visit

_FIRST_VISITS = 3  # make a baseline. It then stays, so that slow wear does not become normal.
_LEARNED_WINDOWS = 20  # of a recording, at most: more say nothing of the next visit
# The scatter between visits shows only once there are several. Until then a tone, which moves most
# with the sensor's place and the pump's warmth, is allowed this much more, divided by their number.
_UNSEEN_TONE_DB = 3.0
_ALONE = "it is marked normal and is the whole baseline, so there is nothing to compare it with"
_LOG_BINS = np.unique(np.geomspace(10 / BIN_HZ, FREQUENCIES_HZ.size - 1, 360).astype(int))
SPECTRUM_HZ = FREQUENCIES_HZ[_LOG_BINS]


@dataclass(frozen=True)
class JudgedVisit:
    """One channel of one recording."""

    visit: Visit
    unit: str | None
    whole: Assessment
    reading: TrendReading | None
    """None if the pump was not seen to run."""
    learned: bool
    spectrum: Samples
    """The highest amplitude from each of `SPECTRUM_HZ` to the next, as far as the band goes."""


@dataclass(frozen=True)
class Track:
    """All that was recorded at one point, on one channel."""

    point: str
    channel: str | None
    """Its name, if all the channels of the files were judged."""
    visits: list[JudgedVisit]
    """Oldest first, and never empty."""
    outlook: Outlook


@dataclass(frozen=True)
class JudgedPoint:
    point: RoutePoint
    tracks: list[Track]
    refused: list[tuple[Visit, str]]
    """The recordings that could not be read, each with its message."""


class Reference:
    """The healthy readings of one track that share a unit and a band, and their baseline."""

    def __init__(self) -> None:
        self.visits = 0
        self._rows: list[Samples] = []
        self._occasions: list[int] = []
        self._spectra = SpectraSum.empty()
        self._baseline: Baseline | None = None

    def learn(self, measurements: list[Measurement], bandwidth_hz: float) -> None:
        for measurement in measurements:
            self._rows.append(measurement.features[bandwidth_hz])
            self._occasions.append(self.visits)
            self._spectra = self._spectra.plus(measurement)
        self.visits, self._baseline = self.visits + 1, None

    def baseline(self, recording: Recording) -> Baseline | None:
        if self._baseline is None and len(self._rows) >= 2:
            self._baseline = Baseline.fit(
                np.array(self._rows),
                np.array(self._occasions),
                self._spectra,
                unit=recording.unit,
                bandwidth_hz=_band_hz(recording),
            )
            self._baseline.headroom[:, TONES] += _UNSEEN_TONE_DB / self.visits
        return self._baseline


def judge_point(point: RoutePoint) -> JudgedPoint:
    """Readings that are marked normal make the baseline; with none, the first sound ones do."""
    references: dict[object, Reference] = defaultdict(Reference)
    judged: dict[str | None, dict[int, JudgedVisit]] = defaultdict(dict)
    refused = {}
    marked = [i for i, visit in enumerate(point.visits) if visit.normal]
    # The latest reading is always compared, even if it is part of the baseline.
    compared = [i for i, v in enumerate(point.visits) if not v.normal or v is point.visits[-1]]
    for index, vouched in [(i, True) for i in marked] + [(i, False) for i in compared]:
        visit = point.visits[index]
        try:
            for recording in read_channels(visit.path, visit.facts):
                channel = recording.channel if visit.facts.all_channels else None
                reference = references[channel, recording.unit, _band_hz(recording)]
                baseline = None if vouched else reference.baseline(recording)
                result, sound = _judge(visit, recording, baseline)
                if visit.normal and reference.visits == 1 and result.whole.verdict == NORMAL:
                    alone = replace(result.whole, verdict=NO_FINDING, basis="none", reason=_ALONE)
                    result = replace(result, whole=alone)
                wanted = reference.visits < _FIRST_VISITS or result.whole.unlearned_speed
                if sound and (vouched or (wanted and not marked and not result.whole.abnormal)):
                    reference.learn(sound, _band_hz(recording))
                    result = replace(result, learned=True)
                judged[channel][index] = result
        except PumpwatchError as error:
            refused[index] = visit, str(error)
    tracks = [
        _track(point, channel, [visits[i] for i in sorted(visits)])
        for channel, visits in judged.items()
    ]
    return JudgedPoint(point, tracks, [refused[i] for i in sorted(refused)])


def _band_hz(recording: Recording) -> float:
    """In steps, as a rate that is read from time stamps differs a little from file to file."""
    return recording.bandwidth_hz // 50 * 50 or recording.bandwidth_hz


def _judge(
    visit: Visit, recording: Recording, baseline: Baseline | None
) -> tuple[JudgedVisit, list[Measurement]]:
    """The recording's result, and those of its windows that a baseline could be learned from."""
    assessor = Assessor(visit.machine, baseline=baseline)
    known = baseline.has_learned if baseline else None
    measurer = Measurer(visit.machine, [_band_hz(recording)], decompose=False, learned=known)
    stride = -(-recording.window_count // _LEARNED_WINDOWS)
    windows, running, power = [], [], np.zeros(FREQUENCIES_HZ.size)
    for index, measurement in enumerate(map(measurer.measure, recording.windows())):
        windows.append(replace(assessor.judge(measurement), measurement=None))
        power += measurement.power
        if index % stride == 0 and windows[-1].running:
            running.append((measurement, windows[-1].abnormal))
    whole = overall(windows)
    # A knock is not learned, but a finding throughout is if the sheet calls the reading normal.
    sound = [m for m, abnormal in running if whole.running and (whole.abnormal or not abnormal)]
    reading = reading_of(windows, visit.time_s, found=whole.severity != "ok")
    spectrum = _spectrum(power / len(windows), recording.bandwidth_hz)
    learned = visit.normal and bool(sound)
    result = JudgedVisit(
        visit, recording.unit, whole, reading if whole.running else None, learned, spectrum
    )
    return result, sound


def _spectrum(power: Floats, bandwidth_hz: float) -> Samples:
    _, heights = amplitudes(power, bandwidth_hz=bandwidth_hz)
    return np.maximum.reduceat(heights, _LOG_BINS[heights.size > _LOG_BINS]).astype(np.float32)


def _track(point: RoutePoint, channel: str | None, visits: list[JudgedVisit]) -> Track:
    machine = visits[-1].visit.machine
    if len({each.visit.machine.rpm for each in visits}) > 1:  # each row gives its own speed
        machine = Machine(zone_limits_mm_s=machine.zone_limits_mm_s)
    readings: list[TrendReading] = []
    outlook = Outlook()
    for each in visits:
        if each.reading:
            readings = with_reading(readings, each.reading)
            outlook = outlook_of(readings, each.whole.severity, machine, outlook)
    return Track(point.name, channel, visits, outlook)
