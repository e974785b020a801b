"""Worse or only different, at any speed, on the simulated pump."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pumpwatch.diagnosis.assessor import Assessor
from pumpwatch.diagnosis.baseline.learner import Learner
from pumpwatch.diagnosis.baseline.model import Baseline
from pumpwatch.diagnosis.baseline.spectra import SpectraSum
from pumpwatch.diagnosis.baseline.speeds import speed_groups
from pumpwatch.diagnosis.explanation import ROTOR_CAUSES
from pumpwatch.diagnosis.machine import Machine
from pumpwatch.diagnosis.measure.measurement import Measurer
from pumpwatch.simulation.pump import Pump

PUMP = Pump()
DRIVEN = replace(PUMP.machine, rpm=None, rpm_range=(1000, 2960))
SEEDS = count(700_000)


def windows(pump, number, gain_db=0.0):
    for _ in range(number):
        window = pump.window(next(SEEDS))
        yield replace(window, samples=window.samples * np.float32(10 ** (gain_db / 20)))


def watch(assessor, pump, number=8, gain_db=0.0):
    return [assessor.assess(window) for window in windows(pump, number, gain_db)]


def outcomes(assessments):
    return {(one.verdict, one.severity) for one in assessments}


def learned(pumps, each):
    """A baseline of these pumps in turn, each told its own speed."""
    spectra, rows = SpectraSum.empty(), []
    for pump in pumps:
        for measurement in map(Measurer(pump.machine).measure, windows(pump, each)):
            spectra = spectra.plus(measurement)
            [(bandwidth_hz, row)] = measurement.features.items()
            rows.append(row)
    occasions = np.arange(len(rows)) // 4
    return Baseline.fit(np.array(rows), occasions, spectra, unit="g", bandwidth_hz=bandwidth_hz)


@pytest.fixture(scope="module")
def driven():
    return Baseline.from_bytes(learned([Pump(rpm=1800), PUMP], 12).to_bytes())


@pytest.mark.parametrize(
    ("gain_db", "verdict", "severity"),
    [
        (-6, "changed", "ok"),
        (4, "changed", "ok"),
        (7, "unknown", "warning"),
        (13, "unknown", "alarm"),
    ],
)
def test_severity_follows_the_rise(baseline, gain_db, verdict, severity):
    assessor = Assessor(Machine(2960, zone_limits_mm_s=(20, 30, 40)), baseline=baseline)
    seen = watch(assessor, PUMP, 4, gain_db)
    assert outcomes(seen) == {(verdict, severity)}
    assert seen[-1].indicators.change_db == pytest.approx(gain_db, abs=2.5)
    assert seen[-1].abnormal == (severity != "ok")


@pytest.mark.parametrize("flow", [0.2, 0.5])
def test_throttling_raises_no_alarm(baseline, flow):
    seen = watch(Assessor(PUMP.machine, baseline=baseline), Pump(flow=flow), 4)
    assert all(one.severity != "alarm" and one.verdict != "normal" for one in seen)


def test_a_rise_at_shaft_speed_is_the_rotors_while_the_velocity_is_still_allowed(baseline):
    seen = watch(Assessor(PUMP.machine, baseline=baseline), Pump(unbalance=0.2), 2)[-1]
    assert (seen.verdict, seen.severity, seen.level.zone) == ("rotor", "warning", "B")
    assert ROTOR_CAUSES in seen.reason


def test_a_rotor_that_has_risen_into_zone_c_lists_its_causes_once(baseline):
    reason = watch(Assessor(PUMP.machine, baseline=baseline), Pump(unbalance=0.4), 2)[-1].reason
    assert [reason.count(words) for words in ("zone C", " is up ", ROTOR_CAUSES)] == [1, 1, 1]


@pytest.mark.parametrize("defect", ["outer_race", "inner_race", "ball"])
def test_impacts_are_no_hint_of_cavitation(baseline, defect):
    seen = watch(Assessor(Machine(2960), baseline=baseline), Pump(**{defect: 0.8}), 5)
    assert not any("cavitation" in one.reason for one in seen)


def test_between_learned_speeds_health_is_normal_and_a_fault_is_found(driven):
    assessor = Assessor(DRIVEN, baseline=driven)
    assert outcomes(watch(assessor, Pump(rpm=2300))[3:]) == {("normal", "ok")}
    assert outcomes(watch(assessor, Pump(rpm=2300, unbalance=0.25), 4)) == {("rotor", "warning")}
    assert driven.describe()["Speeds"].startswith("1,800 rpm for 6 s; 2,960 rpm for 6 s")


def test_a_wrong_speed_that_is_given_does_not_make_a_healthy_pump_worse(driven):
    assessor = Assessor(Machine(2100), baseline=driven)
    seen = watch(assessor, PUMP)
    assert outcomes(seen[3:]) == {("normal", "ok")}
    assert "not at the speed given" in seen[-1].reason
    assert watch(assessor, replace(PUMP, unbalance=0.3), 4)[-1].verdict == "rotor"


def test_outside_the_learned_speeds_only_the_absolute_checks_judge(driven):
    assessor, slow = Assessor(DRIVEN, baseline=driven), Pump(rpm=1400)
    seen = watch(assessor, slow)[-1]
    assert (seen.verdict, seen.unlearned_speed) == ("no_finding", True)
    assert "outside the speeds that were learned (1,800-2,960 rpm)" in seen.reason
    assert driven.spectrum_for(seen.measurement) is None
    assert watch(assessor, replace(slow, outer_race=0.5))[-1].basis == "lines"
    wider = driven.joined(learned([slow], 8))
    assert watch(Assessor(DRIVEN, baseline=wider), Pump(rpm=1600))[-1].verdict == "normal"


def test_with_the_speed_lost_only_a_likeness_or_a_rise_over_every_duty_is_told(driven):
    def verdict(pump):
        assessor = Assessor(DRIVEN, baseline=driven)
        lost = replace(assessor.measurer.measure(pump.window(0)), rpm=None)
        return assessor.judge(lost).verdict

    assert verdict(PUMP) == "normal"
    assert verdict(Pump(rpm=2300)) == "no_finding"
    assert verdict(Pump(cavitation=0.5)) == "unknown"


def test_the_drawn_spectrum_is_that_of_the_speed(driven):
    hz, amplitude = driven.spectrum_at(2300)
    assert hz[amplitude[hz < 60].argmax()] == pytest.approx(2300 / 60, abs=2)
    _, at_full_speed = driven.spectrum_at(2960)
    ratio = np.median(amplitude[hz > 1000] / at_full_speed[hz > 1000])
    assert ratio == pytest.approx((2300 / 2960) ** 2, rel=0.1)


@given(st.lists(st.floats(600, 3600) | st.just(np.nan), min_size=2, max_size=60))
def test_speed_groups_share_no_window_and_hold_most(rpms):
    members = np.concatenate(speed_groups(np.array(rpms)))
    assert len(set(members)) == len(members) >= len(rpms) / 2


@pytest.mark.parametrize("machine", [DRIVEN, PUMP.machine], ids=["range", "nameplate"])
@pytest.mark.parametrize("known", [False, True])
def test_a_slow_pump_runs_and_one_that_feels_its_neighbour_is_stopped(baseline, machine, known):
    assessor = Assessor(machine, baseline=baseline if known else None)
    assert outcomes(watch(assessor, Pump(rpm=0.4 * 2960), 12)[4:]) == {("no_finding", "ok")}
    assert outcomes(watch(assessor, PUMP, gain_db=-22)[4:]) == {("stopped", "ok")}


@pytest.mark.parametrize("rpm", [2960, 1480])
def test_with_no_speed_given_the_baselines_shaft_line_tells_a_slow_pump_from_a_stop(rpm):
    def pump(share, **faults):
        return Pump(rpm=share * rpm, **faults)

    gain_db = 40 * np.log10(2960 / rpm)  # as loud at its own speed as the usual pump
    learner, assessor = Learner(10), Assessor(Machine())
    for one in watch(assessor, pump(1), 20, gain_db):
        learner.offer(one)
    assessor = Assessor(Machine(), baseline=learner.finish())
    slow = watch(assessor, pump(0.4), 12, gain_db)[4:]
    assert all(one.running and one.severity == "ok" for one in slow)
    for neighbour in (pump(1), pump(1, outer_race=0.8)):
        assert outcomes(watch(assessor, neighbour, 8, gain_db - 22)[4:]) == {("stopped", "ok")}


def test_a_stop_says_so_if_it_holds_clear_impacts(baseline):
    assessor = Assessor(PUMP.machine, baseline=baseline)
    assert "impacts" not in watch(assessor, PUMP, gain_db=-22)[-1].reason
    seen = watch(assessor, Pump(outer_race=0.8), gain_db=-22)[-1]
    assert (seen.verdict, seen.severity) == ("stopped", "ok")
    assert "clear impacts" in seen.reason
    assert "its neighbours' if not" in seen.advice


def test_a_neighbour_at_full_speed_is_not_the_slowest_duty(driven):
    seen = watch(Assessor(DRIVEN, baseline=driven), PUMP, gain_db=-15)
    assert outcomes(seen[2:]) == {("stopped", "ok")}


def test_a_sudden_fall_warns_once_it_has_lasted_and_until_it_ends(baseline):
    assessor = Assessor(PUMP.machine, baseline=baseline)
    watch(assessor, PUMP, 4)
    assert outcomes(watch(assessor, PUMP, 3, -9) + watch(assessor, PUMP, 1)) <= {
        ("changed", "ok"),
        ("normal", "ok"),
    }
    seen = watch(assessor, PUMP, 20, -9)
    assert outcomes(one for one in seen[6:] if one.running) == {("unknown", "warning")}
    assert "9 dB down, as from dry running or a loose sensor" in seen[-1].reason
    assert watch(assessor, PUMP, 1)[0].verdict == "normal"


@pytest.mark.parametrize(
    ("machine", "story"),
    [
        (PUMP.machine, [(PUMP, 1, -n / 2) for n in range(20)]),
        (DRIVEN, [(Pump(rpm=1800), 12, 0)]),
        (PUMP.machine, [(Pump(rpm=1600), 12, 0)]),
        (Machine(), [(Pump(rpm=1700), 12, 0)]),
        (PUMP.machine, [(Pump(rpm=0), 2, 0), (PUMP, 10, -9)]),
    ],
    ids=["slowly", "drive", "below nameplate", "no speed given", "neighbour after a stop"],
)
def test_what_is_no_sudden_fall(baseline, driven, machine, story):
    assessor = Assessor(machine, baseline=driven if machine.rpm_range else baseline)
    seen = [one for step in [(PUMP, 8, 0), *story] for one in watch(assessor, *step)]
    assert {one.severity for one in seen} == {"ok"}


def test_cavitation_that_grew_while_it_was_learned_is_no_duty():
    grown = learned([Pump(cavitation=max(n - 3, 0) / 12) for n in range(16)], 2)
    assert grown.grew_db > 20
    assessor = Assessor(PUMP.machine, baseline=grown)
    assert watch(assessor, PUMP, 1)[0].verdict == "normal"
    assert "cavitation" in watch(assessor, Pump(cavitation=0.3), 1)[0].reason


def test_one_change_of_duty_is_learned():
    throttled = Pump(flow=0.1)
    both = learned([PUMP, throttled], 16)
    assessor = Assessor(PUMP.machine, baseline=both)
    assert outcomes(watch(assessor, throttled, 4) + watch(assessor, PUMP, 8)) == {("normal", "ok")}
