import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy

from benchmarks.references import literal_tfen
from pumpwatch.dsp.ceemd import ceemd
from pumpwatch.dsp.tfen import FRAME_SAMPLES, HOP_SAMPLES, band_tfen, energy_map, tfen
from pumpwatch.recordings.reader import read_recording
from pumpwatch.simulation.pump import Pump
from pumpwatch.window import RATE_HZ, WINDOW_SAMPLES

INDEX = np.arange(WINDOW_SAMPLES)
WHITE = np.random.default_rng(0).standard_normal(WINDOW_SAMPLES)


def tone(hz):
    return np.sin(2 * np.pi * hz * INDEX / RATE_HZ + 1)


def assert_literal(signals, atol=0.005, **variant):
    expected = [literal_tfen(s, **variant) for s in signals]
    np.testing.assert_allclose(tfen(signals, **variant), expected, atol=atol)


@pytest.mark.parametrize(
    ("magnitude", "block_bins"), [(True, 64), (True, 4), (False, 16), (False, 4)]
)
def test_the_variants_follow_their_definitions(magnitude, block_bins):
    modes = ceemd(Pump(ball=1).window(seed=2).samples)[0]
    clicks = [(place == INDEX) + 1e-3 * WHITE for place in (3, 2_000)]
    signals = np.array([*modes[::2], *clicks, tone(640)])
    assert_literal(
        signals, 0.015 if magnitude else 0.005, magnitude=magnitude, block_bins=block_bins
    )
    assert tfen(0 * WHITE, magnitude=magnitude, block_bins=block_bins) == 0


def test_blocks_that_do_not_divide_the_spectrum_are_refused():
    with pytest.raises(ValueError, match="blocks of"):
        tfen(WHITE, block_bins=20)


@pytest.mark.parametrize("pump", [Pump(), Pump(ball=1), Pump(cavitation=1), Pump(rpm=0)])
def test_modes_of_the_simulated_pump_follow_the_definition(pump):
    assert_literal(ceemd(pump.window(seed=2).samples)[0])


@pytest.mark.parametrize("folder", ["cwru", "ims", "paderborn", "throttled"])
def test_modes_of_real_machines_follow_the_definition(data, folder):
    window = next(read_recording(max((data / folder).glob("*.wav"))).windows())
    assert_literal(ceemd(window.samples)[0])


def test_tones_follow_the_definition_at_the_edges_of_bands_too():
    assert_literal(np.array([tone(hz) for hz in (5, 40, 80, 640, 1_280, 1_290, 5_080)]))


def test_clicks_follow_the_definition_wherever_they_fall():
    places = 0, 3, 20, 100, 255, 300, 520, 2_000, 4_900, 5_100, 5_117
    assert_literal(np.array([(place == INDEX) + 1e-3 * WHITE for place in places]))


@pytest.mark.parametrize("count", [1_024, 1_027, 2_222, 5_119])
def test_other_lengths_follow_the_definition(count):
    assert_literal((WHITE * tone(7))[np.newaxis, :count])


def test_white_noise_fills_every_block_and_a_tone_one_band():
    assert tfen(WHITE) == pytest.approx(np.log(7 * 1_151), abs=0.03)
    assert tfen(tone(300)) == pytest.approx(np.log(1_151), abs=0.01)


@given(st.floats(-35, 35))
def test_scale_does_not_matter(exponent):
    scaled = (WHITE * 10**exponent).astype(np.float32)
    assert tfen(scaled) == pytest.approx(tfen(WHITE), abs=1e-5)


def test_each_signal_is_judged_alone_and_silence_is_zero():
    signals = np.array([[WHITE, 0 * WHITE, tone(50)], [INDEX == 9, 1 + 0 * WHITE, INDEX > 4_000]])
    found = tfen(signals)
    assert found.dtype == np.float32
    assert np.isfinite(found).all()
    assert found[0, 1] == 0
    np.testing.assert_allclose(found, [[tfen(s) for s in row] for row in signals], rtol=1e-6)


@pytest.mark.parametrize("signal", [WHITE[:1_000], np.append(WHITE, np.nan)])
def test_short_or_missing_samples_are_refused(signal):
    with pytest.raises(ValueError, match="TfEn"):
        tfen(signal)


def test_the_map_shows_a_burst_at_its_time_and_frequency():
    energy = energy_map(tone(2_000) * np.exp(-(((INDEX - 3_200) / 100) ** 2)))
    assert energy.shape == (257, 73)
    bin_, frame = np.unravel_index(energy.argmax(), energy.shape)
    assert bin_ * RATE_HZ / FRAME_SAMPLES == 2_000
    assert frame * HOP_SAMPLES + FRAME_SAMPLES // 2 == 3_200


def test_a_bands_entropy_is_that_of_its_own_magnitudes():
    signal = WHITE + 5 * tone(1040)
    starts = range(0, WINDOW_SAMPLES - 511, 128)
    spectra = np.abs([np.fft.fft(signal[i : i + 512] * np.hamming(512)) for i in starts])
    expected = [entropy(spectra[:, low : low + 8].ravel()) for low in range(0, 256, 8)]
    found = band_tfen(1e-6 * signal, frame_samples=512, band_bins=8)
    np.testing.assert_allclose(found, expected)
    assert found.argmin() == 1040 // 160
    assert np.isfinite(band_tfen(0 * signal, frame_samples=32, band_bins=2)).all()
