"""The tfen recipe's models see 60 trials everywhere, while baselines keep the light setting."""

import numpy as np
import pytest

from pumpwatch.diagnosis.assessor import Assessor
from pumpwatch.diagnosis.bundle import load_bundle
from pumpwatch.diagnosis.machine import Machine
from pumpwatch.diagnosis.measure.features import LIGHT_CEEMD, NAMES, columns_of
from pumpwatch.dsp.ceemd import ceemd
from pumpwatch.dsp.spectrum import band_limit
from pumpwatch.dsp.tfen import band_tfen, tfen
from pumpwatch.recordings.facts import Facts
from pumpwatch_training.dataset import find_recordings
from pumpwatch_training.demo.story import PUMP
from pumpwatch_training.fitting.bundle import fit_bundle
from pumpwatch_training.table import load_table
from pumpwatch_training.training import train

ENTROPIES = columns_of("tfen", "late_tfen")


@pytest.fixture(scope="module")
def table(demo_data):
    entries = [e for e in find_recordings([demo_data]) if e.label in ("normal", "outer_race")]
    return load_table(entries, Facts(), PUMP.machine).thinned(2)


@pytest.fixture(scope="module")
def stored(table, tmp_path_factory):
    path = tmp_path_factory.mktemp("tfen") / "tfen.model"
    train(table, path, "tfen")
    return load_bundle(path)


def test_the_models_are_trained_and_judge_with_60_trials(table, stored):
    assert stored.describe()["CEEMD"] == "60 trials, 10 sifts"
    window, hz = table.window(-1), stored.bandwidth_hz
    found = Assessor(Machine(), stored).assess(window)
    row = found.measurement.row(hz, stored.ceemd)
    samples = band_limit(window.samples.astype(np.float64), bandwidth_hz=hz)
    np.testing.assert_array_equal(row[ENTROPIES], tfen(ceemd(samples, trials=60, sifts=10)[0]))
    trained_on = table.with_ceemd(stored.ceemd).rows
    np.testing.assert_array_equal(row[ENTROPIES], trained_on[-1, ENTROPIES])
    np.testing.assert_allclose(stored.models.fill, trained_on[:, stored.models.columns].mean(0))
    (finding,) = (finding for finding in found.findings if finding.detector == "model")
    assert finding.probabilities == stored.models.judge(row)[1]


def test_the_variants_are_measured_only_with_that_setting(table, stored):
    samples = band_limit(
        table.window(0).samples.astype(np.float64), bandwidth_hz=table.bandwidth_hz
    )
    modes, row = ceemd(samples, trials=60, sifts=10)[0], table.with_ceemd(stored.ceemd).rows[0]
    for name, signal, variant in (
        ("tfen_magnitude_64_bins_1", modes[0], {"magnitude": True}),
        ("tfen_magnitude_4_bins_0", samples - samples.mean(), {"magnitude": True, "block_bins": 4}),
        ("tfen_magnitude_4_bins_6", modes[5], {"magnitude": True, "block_bins": 4}),
    ):
        assert row[NAMES.index(name)] == pytest.approx(tfen(signal, **variant), abs=1e-4)
        assert np.isnan(table.rows[0, NAMES.index(name)])
    bands = band_tfen(samples - samples.mean(), frame_samples=128, band_bins=4)
    assert row[NAMES.index("tfen_frame_128_from_960_hz")] == pytest.approx(bands[3], abs=1e-4)


def test_baselines_are_the_same_whichever_model_is_installed(table, stored):
    default, _ = fit_bundle(table, "default")
    assert stored.baseline.to_bytes() == default.baseline.to_bytes()
    light, both = (
        Assessor(Machine(), bundle).assess(table.window(0)).measurement
        for bundle in (default, stored)
    )
    np.testing.assert_equal(light.features, both.features)
    assert not light.has_row(stored.bandwidth_hz, stored.ceemd)  # so a shadow measures for itself
    assert both.has_row(default.bandwidth_hz, default.ceemd)


def test_health_alone_needs_no_second_decomposition(table):
    assert fit_bundle(table.only(table.labels == "normal"), "tfen")[0].ceemd == LIGHT_CEEMD
