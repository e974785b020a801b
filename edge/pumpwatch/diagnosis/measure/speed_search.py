"""Scoring shaft speeds by the peaks that lie at their harmonics."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pumpwatch.diagnosis.machine import BearingOrders
from pumpwatch.diagnosis.measure.combs import find_combs, is_synchronous
from pumpwatch.diagnosis.measure.orders import OrderSpectra
from pumpwatch.dsp.peaks import Peaks
from pumpwatch.dsp.spectrum import TINY
from pumpwatch.window import Floats, Indices

_HARMONICS = np.arange(1.0, 13)[:, None]  # twelve take in a pump's vane pass and twice it
_HALVES = np.arange(1, 2 * _HARMONICS.size + 1)[:, None] / 2
# Of tones, and of pulses, whose higher lines are mostly a bearing's.
_WEIGHTS = (_HARMONICS[:, 0] ** -0.6, 1.2 * _HARMONICS[:3, 0] ** -0.5)
# Half of a comb's rate, or a third, fits all its lines too. So a speed is scored without its even
# harmonics, without every third, and so on, and keeps the worst of those scores.
_WITHOUT_MULTIPLES = 1.0 * (_HARMONICS.T % np.arange(2, 6)[:, None] > 0)
_HALF_ORDERS = 0.1  # what a peak between two harmonics counts against a speed
_MAINS = 0.8  # a peak on the mains counts for less, since it may be hum
_LARGEST_TONE = 1.0  # for lying on the largest tone in velocity, as a pump's shaft mostly does
_FITTING_BEARING = 8.0  # for putting deep impacts at a rate of the bearing's
_BEARING_FIT, _DEEP = 0.02, 0.5  # how near that rate, and the least depth
_STRONG_DB, _TONE_DOUBT = 12.0, 0.003  # a tone that pins a speed down, and how closely
_OWN_LINES = 2.0  # the score from its own harmonics at which a speed gets that in full
# A peak is placed to a share of the resolution, a further one if it is faint, and one of its Hz.
_PLACED, _PLACED_FAINT, _PLACED_SHARE = 0.2, 0.8, 0.002
_ANOTHER_SPEED = 0.025  # speeds closer than this are not rivals
_CLEAR_LEAD = 0.75  # the most that a rival may score, as a share


@dataclass(frozen=True, eq=False)
class Candidates:
    hz: Floats
    own_scores: Floats
    """From the peaks at each speed's harmonics."""
    scores: Floats
    """With what a bearing's impacts add, which can rank speeds but cannot show one."""

    def within(self, low_hz: float, high_hz: float) -> "Candidates":
        inside = (self.hz >= low_hz) & (self.hz <= high_hz)
        return Candidates(self.hz[inside], self.own_scores[inside], self.scores[inside])

    def weighted(self, weights: Floats) -> "Candidates":
        return Candidates(self.hz, self.own_scores, self.scores * weights)

    def best(self) -> "Best":
        if not self.hz.size:
            return Best(0.0, 0.0, clear=False)
        at = self.scores.argmax()
        rivals = self.scores[np.abs(self.hz / self.hz[at] - 1) > _ANOTHER_SPEED]
        clear = rivals.max(initial=0) < _CLEAR_LEAD * self.scores[at]
        return Best(float(self.hz[at]), float(self.own_scores[at]), bool(clear))


class Best(NamedTuple):
    hz: float
    own_score: float
    clear: bool
    """It leads every other speed by a good margin."""


def candidate_speeds(
    spectra: OrderSpectra, low_hz: float, high_hz: float, bearings: Sequence[BearingOrders]
) -> Candidates:
    """Each speed in the range of which some peak is a low harmonic, refined from all of them."""
    tones, pulses = spectra.tones, spectra.pulses
    hz = np.concatenate([tones.hz / _HARMONICS[:6], pulses.hz / _HARMONICS[:3]], axis=None)
    hz = hz[(hz > low_hz) & (hz < high_hz)]
    if not hz.size:
        return Candidates(hz, hz, hz)
    hz.sort()  # peaks are looked up much faster in order
    by_harmonic = np.zeros((_HARMONICS.size, hz.size))
    scores, moments, inertias = np.zeros((3, hz.size))
    for peaks, hum, weights in zip((tones, pulses), spectra.hum, _WEIGHTS, strict=True):
        if not peaks.hz.size:
            continue
        at, closeness = _matches(peaks, _HALVES[: 2 * weights.size] * hz, spectra.resolution_hz)
        strengths = (np.sqrt(peaks.excess_db) * np.where(hum, _MAINS, 1))[at] * closeness
        between, found = strengths[::2], strengths[1::2]
        by_harmonic[: weights.size] += found * weights[:, None]
        found = found**2
        moments += (found * peaks.hz[at[1::2]]).sum(axis=0)
        inertias += _HARMONICS[: weights.size, 0] @ found
        if peaks is tones:
            scores += _LARGEST_TONE * _velocity_shares(tones)[at[1]] * closeness[1]
        scores -= _HALF_ORDERS * (weights @ between)
    scores += (_WITHOUT_MULTIPLES @ by_harmonic).min(axis=0)
    hz = moments / inertias
    fits = _bearing_fits(spectra, hz, bearings) if bearings else 0
    return Candidates(
        hz, scores, scores + _FITTING_BEARING * fits * (scores / _OWN_LINES).clip(0, 1)
    )


def _matches(peaks: Peaks, wanted_hz: Floats, resolution_hz: float) -> tuple[Indices, Floats]:
    """The nearest peak to each frequency, and how close it is, from 1 to 0 at its tolerance."""
    tolerances_hz = _PLACED_SHARE * peaks.hz + resolution_hz * (
        _PLACED + _PLACED_FAINT * 10 ** (-peaks.excess_db / 20)
    )
    at = peaks.nearest(wanted_hz)
    return at, np.maximum(1 - ((peaks.hz[at] - wanted_hz) / tolerances_hz[at]) ** 2, 0)


def _velocity_shares(tones: Peaks) -> Floats:
    """Each clear tone's velocity over the largest. Below 10 Hz that lifts only noise."""
    clear = (tones.excess_db > 3) & (tones.hz > 5)
    velocities = clear * tones.rms[:, 0] / np.maximum(tones.hz, 10)
    return np.asarray(velocities / (velocities.max() + TINY))


def _bearing_fits(spectra: OrderSpectra, hz: Floats, bearings: Sequence[BearingOrders]) -> Floats:
    """For each speed, from 0 to 1: how well some deep comb then fits a part of a bearing."""
    fits = np.zeros(hz.size)
    strong_hz = spectra.tones.hz[spectra.tones.excess_db > _STRONG_DB]
    shafts_hz = strong_hz[(strong_hz > 0.99 * hz.min()) & (strong_hz < 1.01 * hz.max())]
    parts = np.array([order for bearing in bearings for order in bearing.defects])[:, None]
    for comb in find_combs(spectra, least_depth=_DEEP):
        # Otherwise five vanes would pull the speed to where they pass for an inner race.
        if comb.own_depth > _DEEP and not is_synchronous(comb.hz / shafts_hz, _TONE_DOUBT).any():
            orders = comb.hz / hz
            closeness = 1 - ((orders / parts - 1) ** 2).min(axis=0) / _BEARING_FIT**2
            fits = np.maximum(fits, closeness * min(comb.depth, 1) * ~is_synchronous(orders))
    return fits
