"""Spectra averaged in orders of shaft speed, so that evidence adds up while the speed moves.

The speed itself need not be known. Each window's peaks are matched to those of the average, which
tells by how much the speed has changed.
"""

import math
from collections import deque
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pumpwatch.diagnosis.measure.noise import on_mains
from pumpwatch.diagnosis.measure.records import FINE_BINS, FINE_HZ, RECORD_WINDOWS, record_spectra
from pumpwatch.diagnosis.measure.traces import Traces, clearest
from pumpwatch.dsp.envelope import CARRIERS
from pumpwatch.dsp.peaks import Peaks, find_peaks, noise_ceiling_db
from pumpwatch.dsp.spectrum import TINY, noise_floor
from pumpwatch.window import WINDOW_S, Floats, Samples

_WINDOWS = 20  # ten seconds: longer, and a change would show too late
_LONGEST_GAP_S = 0.2  # between joined windows; a longer one's side lobes would pass for lines
_FLOOR_BINS = 128  # 32 Hz: wider than any line, and narrower than a resonance
_FASTEST_CHANGE = 0.08  # of the speed, in a window; a larger step begins the average anew
_USUAL_CHANGE = 0.002  # in a window, on the mains or at a steady set point
_PLACED_HZ = 0.6  # how well half a second places a peak that is just clear of the noise
_CONVINCING = 1.3  # how much better than no change a change of speed must match
_LEAST_VOTES = 3.0  # and by this much: two peaks that are just clear of the noise
_REBASE = 0.12  # past this change from the reference speed, resampling would lose the top lines
_STRONG_DB = 13.0  # in one window, over the average's ceiling: it does not come and go by chance
_NEW_DB = 2.0  # over a window's own threshold, which is higher
_STILL_THERE = 0.2  # the least share of the strong peaks that a window of the same state shows
_ANOTHER_LEVEL = 10.0  # times the power: a start, a stop or another machine
_FADING = 0.3  # the weight of the newest joint in judging whether windows are contiguous
_CONTIGUOUS = 0.6  # one joint that is plainly out of phase falls below this
# Shares of the noise's ceiling in dB. Fainter peaks are kept, as they count only in a pattern.
_TONE_SHARE, _PULSE_SHARE = 0.55, 0.75
_SLOW_HZ = 24.0  # slower lines, such as the cage's, swell and fade impacts and do not make them
_OVERLAP_GAIN = 1.5  # tapered records that overlap hold more evidence than their new windows alone
# Floors that keep the rounding of a made-up signal from making peaks.
_ROUNDING = np.array([[1e-12]] + CARRIERS * [[1e-6]], np.float32)


@dataclass(frozen=True, eq=False)
class OrderSpectra:
    """The average's peaks, at the frequencies that the present speed gives them."""

    tones: Peaks
    """Of the waveform's spectrum."""
    pulses: Peaks
    """Of the envelope spectra, with their RMS as a share of the squared envelope's mean."""
    resolution_hz: float
    impulsiveness: float
    """The variance of the most uneven envelope in a typical window, less its regular part."""
    change: float | None
    """The speed over that of the last spectra; None if the average has begun anew."""
    windows: int

    @cached_property
    def hum(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which of the tones, and which of the pulses, lie on the mains."""
        both = on_mains(np.concatenate([self.tones.hz, self.pulses.hz]))
        return both[: self.tones.hz.size], both[self.tones.hz.size :]

    @cached_property
    def landmarks(self) -> tuple[Peaks, Peaks]:
        """The clearest tones and pulses. Those on the mains are left out: they follow no shaft."""
        return clearest(self.tones.only(~self.hum[0])), clearest(self.pulses.only(~self.hum[1]))


@dataclass(frozen=True, eq=False)
class _Record:
    spectra: Samples
    """Times `weight`."""
    weight: float
    windows: int
    new_windows: int


class OrderAverage:
    """Takes the windows of one source in order.

    The speed is followed in every window. The peaks are searched again every two seconds. The
    average begins anew when a window shows another state, such as a start or new impacts.
    """

    def __init__(self) -> None:
        self._continuity = 1.0
        self._forget()

    def _forget(self) -> None:
        self._run: deque[tuple[Traces, float]] = deque(maxlen=RECORD_WINDOWS)
        self._records: deque[_Record] = deque()
        self._variances: deque[Floats] = deque(maxlen=_WINDOWS)
        self._windows = self._run_windows = self._unrecorded = 0
        self._log_speed = 0.0
        self._latest: OrderSpectra | None = None
        self.drift = 1.0
        """The present speed over that at which the latest spectra were taken."""

    def add(self, traces: Traces, expected_change: float = 1.0) -> OrderSpectra:
        """`expected_change` is the ratio of speeds that a tachometer or the plant reports."""
        change = self._change(traces, expected_change)
        if change is None:
            self._forget()
        else:
            self.drift *= change
            self._log_speed += math.log(change)
            if abs(self._log_speed) > _REBASE:
                self._rebase()
            if not self._follows_on(traces):
                self._run.clear()
                self._run_windows = self._unrecorded = 0
        self._run.append((traces, self._log_speed))
        self._variances.append(traces.variances)
        self._windows += 1
        self._run_windows += 1
        self._unrecorded += 1
        latest = self._latest
        due = self._windows <= 2 or self._windows % RECORD_WINDOWS == 0
        if latest and not due:
            if self._run_windows == 1 or self._unrecorded == RECORD_WINDOWS // 2:
                self._record()
            return latest
        self._record()
        self._latest, self.drift = self._average(self.drift if latest else None), 1.0
        return self._latest

    def _record(self) -> None:
        """Add the spectra of the latest windows, in place of those of a shorter part of them."""
        spectra = record_spectra(*zip(*self._run, strict=True))
        # By its noise, so that a knock, which raises that, does not rule the average.
        noise = np.sort(spectra[1:, ::16], axis=None)
        weight = 1 / (float(noise[noise.size // 2]) + _ROUNDING[1, 0] / 1000)
        spectra[0] /= spectra[0].sum() + TINY
        spectra *= np.float32(weight)
        growing = self._unrecorded < self._run_windows <= RECORD_WINDOWS
        new_windows = self._unrecorded + (self._records.pop().new_windows if growing else 0)
        self._records.append(_Record(spectra, float(weight), len(self._run), new_windows))
        self._unrecorded = 0
        while sum(record.new_windows for record in self._records) > _WINDOWS:
            self._records.popleft()

    def _change(self, traces: Traces, expected: float) -> float | None:
        """The ratio of this window's speed to the last one's; None if it is of another state."""
        if (latest := self._latest) is None:
            return None
        powers = traces.power, self._run[-1][0].power
        if max(powers) > _ANOTHER_LEVEL * min(powers):
            return None
        pairs = list(zip(latest.landmarks, (traces.tones, traces.pulses), strict=True))
        scale = self.drift * expected
        ratio = _best_ratio(pairs, scale)
        strong_db = _STRONG_DB - 10 * math.log10(latest.resolution_hz * WINDOW_S)
        gone = any(_mostly_missing(held, strong_db, new, scale * ratio) for held, new in pairs)
        gone = gone or _has_new_shaft_line(traces.tones, latest.tones, scale * ratio)
        return None if gone or self._shows_new(traces, latest, scale * ratio) else expected * ratio

    def _shows_new(self, traces: Traces, latest: OrderSpectra, scale: float) -> bool:
        """Whether two windows on end show a pulse that a long average would be slow to take in."""
        if latest.windows <= RECORD_WINDOWS:
            return False
        hz = traces.pulses.hz[(traces.pulses.excess_db > _NEW_DB) & (traces.pulses.hz > _SLOW_HZ)]
        hz = hz[self._run[-1][0].pulses.apart_hz(hz) < _tolerance_hz(hz)]
        held = latest.pulses.only(latest.pulses.excess_db > 2 * _NEW_DB)
        return bool((held.apart_hz(hz / scale) > _tolerance_hz(hz)).any())

    def _follows_on(self, traces: Traces) -> bool:
        """Whether it can be joined to the last. A capture's windows only seem to follow on."""
        last = self._run[-1][0]
        if not -1e-3 < traces.start_s - last.start_s - WINDOW_S < _LONGEST_GAP_S:
            return False
        if (continuity := traces.continuity(last)) is not None:
            self._continuity += _FADING * (continuity - self._continuity)
        return self._continuity > _CONTIGUOUS

    def _rebase(self) -> None:
        """Make the present speed the reference."""
        bins = np.arange(FINE_BINS)
        places = bins * math.exp(-self._log_speed)
        for record in self._records:
            for row in record.spectra:
                row[:] = np.interp(places, bins, row, right=np.median(row[-_FLOOR_BINS:]))
        self._run = deque(((one, at - self._log_speed) for one, at in self._run), RECORD_WINDOWS)
        self._log_speed = 0.0

    def _average(self, change: float | None) -> OrderSpectra:
        records = self._records
        weights = np.array([record.weight for record in records])
        power = sum((r.spectra for r in list(records)[1:]), records[0].spectra) / np.float32(
            weights.sum()
        )
        floor = noise_floor(power, span=_FLOOR_BINS) + _ROUNDING
        lengths = np.array([record.windows for record in records])
        shares = np.array([min(_OVERLAP_GAIN * r.new_windows / r.windows, 1) for r in records])
        independent = max(float(weights.sum() ** 2 / (weights**2 / shares).sum()), 1)
        ceiling_db = noise_ceiling_db(independent)
        bin_hz = FINE_HZ * math.exp(self._log_speed)
        tones = find_peaks(power[:1], floor[:1], bin_hz=bin_hz, above_db=_TONE_SHARE * ceiling_db)
        pulses = find_peaks(power[1:], floor[1:], bin_hz=bin_hz, above_db=_PULSE_SHARE * ceiling_db)
        regular = (pulses.rms[pulses.hz > _SLOW_HZ] ** 2).sum(axis=0)
        typical = np.sort(self._variances, axis=0)[(len(self._variances) - 1) // 2]
        return OrderSpectra(
            tones,
            pulses,
            float(weights.sum() / (weights @ lengths)) / WINDOW_S,
            float(((typical + 1) / (regular + 1) - 1).max()),
            change,
            len(self._variances),
        )


def _best_ratio(pairs: list[tuple[Peaks, Peaks]], scale: float) -> float:
    """The further factor that best lays each pair's first peaks, times `scale`, on its second."""
    logs, new_hz, excess_db = [], [], []
    for held, new in pairs:
        ratios = np.log(new.hz[:, None] / (scale * held.hz))
        i, j = (np.abs(ratios) < _FASTEST_CHANGE).nonzero()
        logs.append(ratios[i, j])
        new_hz.append(new.hz[i])
        excess_db.append(np.minimum(new.excess_db[i] + 1, held.excess_db[j]))
    log = np.concatenate(logs)
    if not log.size:
        return 1.0
    width = _PLACED_HZ / np.concatenate(new_hz) + _USUAL_CHANGE / 2
    vote = np.sqrt(np.concatenate(excess_db))
    tried = np.concatenate([log, [0.0]])
    agreeing = np.maximum(1 - ((tried[:, None] - log) / (2 * width)) ** 2, 0)
    scores = agreeing @ vote
    best = int(scores.argmax())
    steady = scores[best] < _CONVINCING * scores[-1] + _LEAST_VOTES
    weights = agreeing[-1 if steady else best] * (vote / width) ** 2
    return math.exp(weights @ log / (weights.sum() + steady / _USUAL_CHANGE**2))


def _tolerance_hz(hz: Floats) -> Floats:
    """How far one window's peak may lie from another's, and still be the same line."""
    return 2 * _PLACED_HZ + 1.5 * _USUAL_CHANGE * hz


def _has_new_shaft_line(tones: Peaks, held: Peaks, scale: float) -> bool:
    """Whether a window's largest tone in velocity is strong, and is none of those `held`.

    That shows a step in speed even if the vane pass lands on a harmonic of the old speed. A
    neighbour's tone is held at its own frequency, and the pump's moved by `scale`.
    """
    if not tones.hz.size:
        return False
    largest = (tones.rms[:, 0] / tones.hz).argmax()
    hz = tones.hz[largest] / np.array([scale, 1])
    return bool(
        tones.excess_db[largest] > _STRONG_DB and (held.apart_hz(hz) > _tolerance_hz(hz)).all()
    )


def _mostly_missing(peaks: Peaks, above_db: float, others: Peaks, scale: float) -> bool:
    """Whether `others` lack nearly all of the strong `peaks`, moved by `scale`."""
    strong = peaks.excess_db > above_db
    if np.count_nonzero(strong) < 2:
        return False
    hz, rms = peaks.hz[strong] * scale, peaks.rms[strong].max(axis=1)
    shown = others.apart_hz(hz) < _tolerance_hz(hz)
    return bool(shown @ rms < _STILL_THERE * rms.sum())
