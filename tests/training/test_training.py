import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from pumpwatch.diagnosis.assessor import Assessor
from pumpwatch.diagnosis.machine import Machine
from pumpwatch.diagnosis.measure.features import NAMES
from pumpwatch.errors import PumpwatchError
from pumpwatch.recordings.facts import Facts
from pumpwatch.recordings.manifest import Entry
from pumpwatch.recordings.wav import wav_bytes
from pumpwatch.simulation.pump import Pump
from pumpwatch_training.evaluation.cross_validation import cross_validate
from pumpwatch_training.fitting.bundle import fit_bundle
from pumpwatch_training.fitting.folds import make_folds
from pumpwatch_training.table import load_table
from pumpwatch_training.training import train

PUMPS = {"normal": Pump(), "cavitation": Pump(cavitation=0.6), "unbalance": Pump(unbalance=0.4)}


@pytest.fixture
def record(tmp_path):
    def entry(label, seconds=1, *, pump=None, unit="g", rate_hz=10240, **row):
        seed = 1000 + len(list(tmp_path.glob("*.wav")))
        samples = (pump or PUMPS[label]).vibration(seconds, seed=seed, rate_hz=rate_hz)
        (path := tmp_path / f"{seed}.wav").write_bytes(
            wav_bytes(samples, unit=unit, rate_hz=rate_hz)
        )
        return Entry(path, label, **row)

    return entry


def table_of(entries):
    return load_table(entries, Facts(), Machine(2960))


def judged(bundle, pump):
    return Assessor(Machine(), bundle).assess(pump.window(7)).verdict


@pytest.mark.parametrize("faults", [["cavitation"], ["cavitation", "unbalance"]])
@pytest.mark.parametrize("recipe", ["default", "tfen", "entropy", "wavelet"])
def test_every_recipe_works_from_two_windows_and_unequal_classes(record, tmp_path, recipe, faults):
    table = table_of([record("normal", 3), *map(record, faults)])
    bundle = train(table, tmp_path / "model", recipe).bundle
    assert bundle.labels == ("normal", *faults)
    assert judged(bundle, PUMPS["cavitation"]) == "cavitation"
    assert "weakest estimate" in bundle.summary["What that shows"]
    inputs = {NAMES[column].split("_")[0] for column in bundle.models.columns}
    expected = {"tfen": {"tfen"}, "entropy": {"tfen"}, "wavelet": {"wavelet", "shaft"}}
    assert (
        inputs == expected[recipe] if recipe in expected else inputs > {"tfen", "band", "wavelet"}
    )


def test_the_entropy_recipe_leaves_out_bands_that_were_not_recorded(record):
    table = table_of([record(label, 2, rate_hz=5000) for label in ("normal", "cavitation")])
    bundle, fitted = fit_bundle(table, "entropy")
    names = {NAMES[column] for column in fitted.columns}
    assert "tfen_frame_32_from_1280_hz" in names
    assert "tfen_frame_32_from_1920_hz" not in names
    assert judged(bundle, PUMPS["cavitation"]) == "cavitation"


def test_healthy_recordings_alone_give_a_working_bundle(record, tmp_path):
    bundle = train(table_of([record("normal")]), tmp_path / "model").bundle
    assert bundle.models is None
    assert [judged(bundle, pump) for pump in PUMPS.values()] == ["normal", "unknown", "rotor"]


def test_the_same_data_give_the_same_bundle(record, tmp_path):
    entries = [record("normal"), record("cavitation")]
    assert len({train(table_of(entries), tmp_path / name).bundle.id for name in "ab"}) == 1


@pytest.mark.long
def test_labels_that_mean_nothing_do_not_cross_validate_well(record, tmp_path):
    entries = [record(label, pump=Pump()) for label in ["normal", "a", "b"] * 6]
    trained = train(table_of(entries), tmp_path / "model")
    assert trained.evaluation.forced_accuracy < 0.65
    assert "Caution" in trained.bundle.describe()


@pytest.mark.parametrize("convert", [np.copy, lambda samples: (3 * samples).round(3)])
def test_one_recording_under_two_labels_is_refused(record, tmp_path, convert):
    first, copy = record("normal"), tmp_path / "copy.wav"
    copy.write_bytes(wav_bytes(convert(soundfile.read(first.path)[0]), unit="g"))
    with pytest.raises(PumpwatchError, match="same samples under two labels"):
        table_of([first, Entry(copy, "cavitation")])


@pytest.mark.parametrize(("shift", "rate_hz"), [(1, 10240), (2560, 10240), (1001, 12000)])
def test_a_shifted_copy_under_another_label_is_refused(record, tmp_path, shift, rate_hz):
    first, copy = record("normal", 2, rate_hz=rate_hz), tmp_path / "copy.wav"
    samples = (3 * soundfile.read(first.path)[0][shift:]).round(3)
    copy.write_bytes(wav_bytes(samples, unit="g", rate_hz=rate_hz))
    with pytest.raises(PumpwatchError, match="same samples under two labels"):
        table_of([first, Entry(copy, "cavitation")])


def test_copies_and_stops_are_left_out_and_said(record, tmp_path):
    first = record("normal")
    copy = Entry(shutil.copy(first.path, tmp_path / "copy.wav"), "normal")
    table = table_of([first, copy, record("normal", pump=Pump(rpm=0))])
    assert len(table.measurements) == 2
    assert "copies" in table.notes[0]
    assert "stopped" in table.notes[1]


@pytest.mark.parametrize(
    ("recordings", "message"),
    [
        ([("cavitation", {})], "no recordings labelled normal"),
        ([("normal", {}), ("cavitation", {"unit": "mV"})], "units are mixed"),
        ([("normal", {}), ("cavitation", {"unit": None})], "units are mixed"),
        ([("normal", {}), ("cavitation", {"seconds": 0.5})], "needs at least 2"),
        ([("normal", {"rate_hz": 500})], "too little"),
        ([("normal", {"pump": Pump(rpm=0)})], "left out as stopped"),
    ],
)
def test_misleading_data_are_refused(record, recordings, message):
    with pytest.raises(PumpwatchError, match=message):
        table_of([record(label, **options) for label, options in recordings])


def test_classes_are_cut_to_a_common_band(record, tmp_path):
    table = table_of([record("normal", 2), record("slower", 2, pump=Pump(), rate_hz=6400)])
    assert table.bandwidth_hz < 3200
    assert "cut to" in table.notes[0]
    healthy = train(table.only(table.labels == "normal"), tmp_path / "model").bundle
    assert Assessor(Machine(), healthy).assess(table.window(-1)).verdict == "normal"
    assert judged(healthy, Pump()) == "normal"


def test_several_speeds_are_not_remembered_as_one(record, tmp_path):
    slow = Pump(rpm=2000)
    entries = [record("normal", 2, rpm=2960), record("normal", 2, pump=slow, rpm=2000)]
    bundle = train(table_of(entries), tmp_path / "model").bundle
    assert bundle.machine.rpm is None
    assert judged(bundle, slow) == judged(bundle, Pump()) == "normal"


def test_parts_are_held_out_whole_when_each_class_has_two(record):
    entries = [record(label, part=label + part) for label in list(PUMPS)[:2] for part in "1122"]
    table = table_of(entries)
    assert "For every class, whole parts" in make_folds(table).describe()
    one_event = replace(
        table,
        recordings=[replace(recording, part=recording.label) for recording in table.recordings],
    )
    assert "not two named parts" in make_folds(one_event).describe()


@pytest.mark.parametrize(
    ("pump", "words", "verdict"),
    [
        (Pump(unbalance=0.5), "already rough in 1 of 1", "rotor"),
        (Pump(outer_race=0.5), "bearing impacts in 1 of 1", "bearing"),
    ],
)
def test_a_fault_that_is_labelled_normal_is_told_and_stands(record, tmp_path, pump, words, verdict):
    bundle = train(table_of([record("normal", 2, pump=pump)]), tmp_path / "model").bundle
    assert words in bundle.describe()["Not all healthy"]
    assert judged(bundle, pump) == verdict


def test_healthy_recordings_that_rise_little_by_little_are_left_out(record):
    table = table_of([record("normal", 2, pump=Pump(cavitation=n / 40)) for n in range(8)])
    assert "rises little by little" in table.cautions[0]
    assert set(table.recording_index) == {0}


@pytest.mark.parametrize("told", [True, False])
def test_a_slow_duty_is_not_dropped_as_stopped(data, told):
    entries = [
        Entry(
            data / "throttled" / f"{name}rpm_throttle0_{run}.wav", "normal", rpm=told * rpm or None
        )
        for name, rpm in ((700, 717), (1200, 1218))
        for run in (1, 3)
    ]
    table = load_table(entries, Facts(unit="m/s2"), Machine())
    assert np.sum(table.recording_index < 2) == 20


def test_a_fault_is_named_between_the_trained_speeds(record, tmp_path):
    entries = [
        record(label, pump=replace(PUMPS[label], rpm=rpm), rpm=rpm)
        for label in ("normal", "cavitation")
        for rpm in (1800, 2960)
    ]
    bundle = train(table_of(entries), tmp_path / "model").bundle

    def verdict(label, rpm):
        pump = replace(PUMPS[label], rpm=rpm)
        return Assessor(Machine(rpm), bundle).assess(pump.window(7)).verdict

    assert [verdict(label, 2300) for label in bundle.labels] == ["normal", "cavitation"]
    assert verdict("cavitation", 1400) == "no_finding"


@pytest.mark.parametrize(
    ("speeds", "held_out", "untested"),
    [((1800, 2300, 2960), "recordings", 8), ((1800, 2960), "stretches", 0)],
)
def test_every_fold_can_judge_the_slowest_and_fastest_speed(record, speeds, held_out, untested):
    entries = [
        record(label, 2, pump=replace(PUMPS[label], rpm=rpm), rpm=rpm)
        for label in ("normal", "cavitation")
        for rpm in speeds
    ]
    evaluation = cross_validate(table_of(entries), "default")
    assert "no_finding" not in evaluation.verdicts
    assert np.sum(evaluation.labels == "cavitation") == 4 * len(speeds)
    assert np.sum(evaluation.labels == "normal") == 4 * len(speeds) - untested
    assert evaluation.folds.held_out["normal"] == held_out
    assert ("8 healthy windows were not tested" in evaluation.folds.describe()) == bool(untested)
    assert evaluation.trust.headline == "Promising, but on little evidence"


def test_a_fault_outside_the_healthy_speeds_still_counts_as_missed(record):
    entries = [record("normal", pump=Pump(rpm=rpm), rpm=rpm) for rpm in (2300, 2600, 2960)]
    entries += [record("worn", pump=Pump(rpm=rpm, impeller=0.3), rpm=rpm) for rpm in (1200, 1500)]
    assert cross_validate(table_of(entries), "default").trust.headline == "Not to be relied on"
