import shutil
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pumpwatch.diagnosis.assessor import Assessor
from pumpwatch.diagnosis.machine import BearingOrders, Machine
from pumpwatch.diagnosis.overall import overall
from pumpwatch.errors import PumpwatchError
from pumpwatch.simulation.pump import Pump
from pumpwatch.window import Window
from pumpwatch_training.demo.story import train_on

PUMP = Pump()
T = np.arange(5120) / 10240


def watch(assessor, pump, windows=6, seed=0):
    return [assessor.assess(pump.window(seed + index)) for index in range(windows)]


def verdicts(assessments):
    return {assessment.verdict for assessment in assessments}


def in_g(samples):
    return Window(np.asarray(samples, np.float32), "g")


def shaking(mm_s, hz=49.3):
    return in_g(mm_s * 2**0.5 * 2 * np.pi * hz / 9806.65 * np.sin(2 * np.pi * hz * T))


@pytest.mark.parametrize(
    ("mm_s", "zone", "severity"),
    [(3.0, "A", "ok"), (4.9, "B", "ok"), (5.3, "C", "warning"), (8.7, "D", "alarm")],
)
def test_level_alone_judges_from_the_first_window(mm_s, zone, severity):
    seen = Assessor(Machine(2960)).assess(shaking(mm_s))
    assert (seen.level.zone, seen.severity) == (zone, severity)
    assert seen.verdict == ("no_finding" if severity == "ok" else "rotor")
    assert ("unbalance" in seen.reason) == (severity != "ok")


def test_limits_can_be_overridden_and_an_unknown_unit_gives_no_velocity():
    assert Assessor(Machine(zone_limits_mm_s=(1, 2, 2.5))).assess(shaking(3)).level.zone == "D"
    for unit in (None, "mV"):
        level = Assessor(Machine()).assess(replace(shaking(20), unit=unit)).level
        assert (level.velocity_mm_s, level.zone) == (None, None)


@pytest.mark.parametrize("nominal_rpm", [2900, 2960, 3000])
@pytest.mark.parametrize("defect", ["outer_race", "inner_race", "ball"])
def test_bearing_lines_name_the_defect_with_no_training(defect, nominal_rpm):
    assessor = Assessor(replace(PUMP.machine, rpm=nominal_rpm), learnable=False)
    seen = watch(assessor, Pump(**{defect: 0.3}))[-1]
    assert (seen.verdict, seen.basis, seen.advice) == (defect, "lines", "inspect the bearing")
    assert seen.rpm == pytest.approx(2960, rel=0.004)


def test_a_faint_new_line_is_found_by_gathering_windows_that_are_not_contiguous(baseline):
    seen = watch(Assessor(PUMP.machine, baseline=baseline), Pump(outer_race=0.03), 20)
    assert (seen[0].verdict, seen[-1].verdict) == ("normal", "outer_race")
    assert overall(seen).verdict == "outer_race"


@pytest.mark.parametrize("later", [Pump(unbalance=0.45), Pump(outer_race=0.05)])
def test_two_seconds_in_zone_d_are_not_hidden_by_a_longer_warning(later):
    assessor = Assessor(PUMP.machine, learnable=False)
    violent, mild = watch(assessor, Pump(unbalance=1), 4), watch(assessor, later, 32)
    assert overall(violent + mild).level.zone == "D"
    assert overall(violent[1:] + mild).severity == "warning"


def test_lines_that_have_gone_are_not_held_against_the_next_window():
    assessor = Assessor(PUMP.machine, learnable=False)
    watch(assessor, Pump(outer_race=0.8), 20)
    assert verdicts(watch(assessor, PUMP, 20)) == {"no_finding"}


@pytest.mark.parametrize("vanes", [5, None])
def test_pulsing_at_vane_pass_is_not_an_inner_race(vanes):
    eight_balls = BearingOrders(3.06, 4.94, 4.03)  # the inner race lies 1.2% below vane pass
    assessor = Assessor(Machine(2900, eight_balls, vanes), learnable=False)
    rng = np.random.default_rng(0)
    pulses = np.exp(3 * np.cos(2 * np.pi * 5 * 2900 / 60 * T)) / 20
    hisses = 0.3 * pulses * rng.standard_normal((20, 5120))
    seen = [assessor.assess(in_g(Pump(rpm=2900).window(n).samples + hisses[n])) for n in range(20)]
    # With the vanes unknown, the speed must first be pinned down.
    assert verdicts(seen if vanes else seen[2:]) == {"no_finding"}


@pytest.mark.parametrize("hz", [50, 512, 1000])
@pytest.mark.parametrize("decimals", [4, 12])
def test_the_rounding_of_a_pure_tone_makes_no_lines(hz, decimals):
    window = in_g((1 + shaking(4, hz).samples).round(decimals))
    assessor = Assessor(PUMP.machine, learnable=False)
    assert verdicts(assessor.assess(window) for _ in range(8)) == {"no_finding"}


def test_a_slow_recording_says_how_little_it_holds():
    seen = Assessor(PUMP.machine).assess(replace(shaking(2, 20), bandwidth_hz=44.9))
    assert "nothing above 45 Hz" in seen.reason


def test_a_rise_of_everything_hints_at_nothing(baseline):
    seen = Assessor(PUMP.machine, baseline=baseline).assess(in_g(2 * PUMP.window(0).samples))
    assert seen.reason == "the whole spectrum is up 6 dB on baseline"


def test_with_no_speed_impacts_are_found_but_no_part_is_named():
    seen = watch(Assessor(Machine(bearing=PUMP.bearing), learnable=False), Pump(inner_race=0.3))[-1]
    assert (seen.verdict, seen.rpm) == ("bearing", None)


@pytest.mark.parametrize(
    ("fault", "verdict", "hint"),
    [
        ("unbalance", "rotor", "shaft speed (49 Hz) is up"),
        ("misalignment", "rotor", "twice shaft speed (99 Hz) is up"),
        ("impeller", "unknown", "a hint of impeller trouble"),
        ("cavitation", "unknown", "a hint of cavitation"),
    ],
)
def test_a_baseline_alone_says_what_changed(baseline, fault, verdict, hint):
    assessor = Assessor(PUMP.machine, baseline=baseline)
    assert verdicts(watch(assessor, PUMP)) == {"normal"}
    seen = watch(assessor, Pump(**{fault: 0.3}))[-1]
    assert (seen.verdict, seen.health < 0.8) == (verdict, True)
    assert hint in seen.reason.split(";")[0]
    assert " dB" in seen.reason
    assert seen.advice


def test_impacts_are_sized_by_their_depth(baseline):
    seen = watch(Assessor(PUMP.machine, baseline=baseline), Pump(outer_race=0.3))[-1]
    assert seen.reason.startswith("outer-race impacts at 176 Hz")
    assert seen.indicators.outer_race == seen.indicators.bearing > 3


@pytest.mark.parametrize("fault", ["outer_race", "inner_race", "impeller", "cavitation"])
def test_a_trained_fault_is_named_by_the_model(bundle, fault):
    seen = watch(Assessor(Machine(), bundle), Pump(**{fault: 0.6}))[-1]
    assert (seen.verdict, seen.basis, seen.severity) == (fault, "model", "alarm")
    assert sum(seen.probabilities.values()) == pytest.approx(1)


def test_the_fault_model_rests_while_health_is_good(bundle):
    for seen in watch(Assessor(Machine(), bundle), PUMP):
        assert (seen.verdict, seen.probabilities) == ("normal", {})


@pytest.mark.parametrize(
    ("fault", "verdict"), [("unbalance", "rotor"), ("misalignment", "rotor"), ("ball", "ball")]
)
def test_an_untrained_fault_never_gets_the_nearest_label(bundle, fault, verdict):
    assert verdicts(watch(Assessor(Machine(), bundle), Pump(**{fault: 0.8}))) == {verdict}


@pytest.mark.parametrize("trained", [False, True])
def test_a_stop_and_a_start_never_read_as_healthy_or_faulty(bundle, trained):
    assessor = Assessor(PUMP.machine, bundle if trained else None)
    watch(assessor, PUMP)
    assert {seen.basis for seen in watch(assessor, Pump(rpm=0))} == {"stopped"}
    speeds = np.linspace(0, 1, 11)
    for seed, speed in enumerate(pairwise(speeds)):
        seen = assessor.assess(PUMP.window(seed, speed=speed))
        assert (seen.verdict, seen.health) == ("stopped", None)
    assert watch(assessor, PUMP)[-1].verdict == ("normal" if trained else "no_finding")


@pytest.mark.parametrize("trained", [False, True])
def test_a_level_that_swings_is_never_a_stop_while_it_is_in_zone_c_or_d(bundle, trained):
    assessor, tone = Assessor(Machine(), bundle if trained else None), shaking(13, 50).samples
    swings = (1 + 0.7 * np.sin(2 * np.pi * 0.8 * (T + n / 2)) for n in range(20))
    seen = [assessor.assess(in_g(tone * swing)) for swing in swings]
    assert all(one.abnormal for one in seen if one.level.rough)
    assert sum(one.running for one in seen) >= 16


def hum(g, hz, noise_g=0.002):
    lines = np.sin(2 * np.pi * hz * T) + 0.3 * np.sin(2 * np.pi * 3 * hz * T + 1)
    return in_g(g * lines + noise_g * np.random.default_rng(0).standard_normal(T.size))


@pytest.mark.parametrize(
    "window",
    [hum(0.03, 50), hum(0.15, 49.9), hum(0.1, 60.1), hum(0.1, 50, 0.025), hum(0.1, 50, 0)],
)
def test_hum_alone_is_not_a_running_pump(baseline, window):
    for known in (None, baseline):
        seen = Assessor(Machine(), baseline=known).assess(window)
        assert (seen.verdict, seen.health) == ("stopped", None)
        assert known or "mains hum" in seen.reason


def test_hum_is_known_in_any_unit_and_a_converters_noise_is_no_pump_either():
    assert Assessor(Machine()).assess(replace(hum(70, 50, 2), unit="mV")).hum
    assert Assessor(Machine()).assess(hum(0, 50, 0.025)).verdict == "stopped"


@pytest.mark.parametrize(
    "window",
    [
        hum(0.1, 49.5),
        hum(0.6, 50),
        in_g(hum(0.1, 50).samples + Pump(rpm=1480).window(0).samples),
        Pump(rpm=3000, unbalance=0.2).window(0),
        Pump(rpm=0.4 * 2960).window(0),
    ],
    ids=["shaft speed", "zone D", "pump and hum", "synchronous", "slow"],
)
def test_what_is_more_than_hum_is_judged(window):
    assert Assessor(Machine()).assess(window).running


def test_faint_lines_are_found_within_a_short_run(baseline):
    assessor = Assessor(PUMP.machine, baseline=baseline)
    watch(assessor, Pump(rpm=0), 2)
    seen = watch(assessor, Pump(outer_race=0.03), 20)
    assert seen[-1].verdict == "outer_race"


def test_health_is_given_only_if_something_was_checked():
    window = replace(Pump(impeller=0.8).window(0), unit=None)
    seen = Assessor(Machine(2960)).assess(window)
    assert (seen.verdict, seen.health, seen.running) == ("no_finding", None, True)
    assert Assessor(PUMP.machine).assess(window).health == 1


def test_a_model_of_one_fault_does_not_make_faint_lines_count(demo_data, tmp_path):
    for label in ("normal", "outer_race"):
        shutil.copytree(demo_data / label, tmp_path / "set" / label)
    bundle = train_on(tmp_path / "set", tmp_path / "one.model").bundle
    faint_and_unbalanced = Pump(outer_race=0.015, unbalance=0.6)
    assert verdicts(watch(Assessor(Machine(), bundle), faint_and_unbalanced, 20)) == {"rotor"}


def test_a_lone_50_hz_tone_as_large_as_a_pumps_is_not_hum():
    noise = 0.005 * np.random.default_rng(0).standard_normal(T.size)
    assert Assessor(Machine()).assess(in_g(0.1 * np.sin(2 * np.pi * 50 * T) + noise)).running


def held(samples):
    return np.concatenate([samples[:3000], np.full(2120, samples[3000])])


@pytest.mark.parametrize(
    ("damage", "word"),
    [
        (np.zeros_like, "flat"),
        (lambda samples: np.full_like(samples, 50), "flat"),
        (lambda samples: samples * np.nan, "flat"),
        (held, "sticks"),
        (lambda samples: samples.clip(-0.15, 0.15), "clips"),
        (lambda samples: samples.clip(0, None), "clips"),
    ],
)
def test_a_blind_sensor_has_no_health(bundle, damage, word):
    seen = Assessor(Machine(), bundle).assess(in_g(damage(PUMP.window(0).samples)))
    assert (seen.verdict, seen.health) == ("sensor_fault", None)
    assert word in seen.reason


@pytest.mark.parametrize("trained", [False, True])
@pytest.mark.parametrize(
    "samples",
    [(400 * PUMP.window(0).samples).clip(-50, 50), shaking(200, hz=12).samples.clip(-0.5, 0.5)],
    ids=["broad", "slow"],
)
def test_clipping_from_violence_raises_the_alarm(bundle, trained, samples):
    seen = Assessor(Machine(), bundle if trained else None).assess(in_g(samples))
    assert (seen.verdict, seen.severity) == ("unknown", "alarm")


def test_violence_shows_even_through_a_small_range(bundle):
    samples = (20 * PUMP.window(0).samples).clip(-0.15, 0.15)
    assert Assessor(Machine(), bundle).assess(in_g(samples)).severity == "alarm"


@given(
    st.integers(0, 2**32), st.integers(-40, 37), st.sampled_from([1, 3, 15]), st.integers(1, 5120)
)
def test_any_signal_gets_a_sound_assessment(bundle, seed, decade, power, length):
    samples = np.zeros(5120)
    samples[:length] = np.random.default_rng(seed).uniform(-1, 1, length) ** power * 10.0**decade
    seen = Assessor(Machine(), bundle).assess(in_g(samples))
    assert seen.verdict != "normal"
    assert (seen.health is None) != seen.running
    assert seen.health is None or 0 <= seen.health < 0.8
    assert np.isfinite([seen.level.rms, seen.level.kurtosis, seen.level.velocity_mm_s]).all()
    assert seen.reason


@pytest.mark.parametrize(
    ("change", "message"),
    [({"unit": None}, "unknown unit"), ({"unit": "mV"}, "in mV"), ({"bandwidth_hz": 2880}, "2880")],
)
def test_other_units_and_narrower_bands_are_refused(bundle, change, message):
    with pytest.raises(PumpwatchError, match=message):
        Assessor(Machine(), bundle).assess(replace(PUMP.window(0), **change))


def test_all_cores_give_the_same_assessments(bundle):
    windows = [Pump(inner_race=seed / 200).window(seed) for seed in range(100)]
    one_by_one = list(map(Assessor(Machine(), bundle).assess, windows))
    assert list(Assessor(Machine(), bundle).assess_all(windows)) == one_by_one


@pytest.mark.parametrize(
    ("story", "verdict"),
    [
        ("nnnu", "normal"),
        ("nnuu", "unknown"),
        ("n" * 20 + "u" * 4, "unknown"),
        ("ssnn", "normal"),
        ("ssss", "stopped"),
        ("bbnn", "sensor_fault"),
        ("bbuu", "unknown"),
    ],
)
def test_what_speaks_for_a_recording(baseline, story, verdict):
    windows = {
        "n": PUMP.window(0),
        "u": Pump(cavitation=0.5).window(0),
        "s": Pump(rpm=0).window(0),
        "b": in_g(np.zeros(5120)),
    }
    seen = {k: Assessor(PUMP.machine, baseline=baseline).assess(w) for k, w in windows.items()}
    assert overall([seen[letter] for letter in story]).verdict == verdict
