"""A faulty neighbour's impacts, once the stopped pump has felt them."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

from pumpwatch.agent.models import installation
from pumpwatch.agent.sensing.stillness import StopDetector
from pumpwatch.agent.storage.captures import list_captures
from pumpwatch.diagnosis.assessor import Assessor
from pumpwatch.diagnosis.bundle import load_bundle
from pumpwatch.diagnosis.machine import BearingOrders, Machine
from pumpwatch.recordings.facts import Facts
from pumpwatch.recordings.reader import read_recording
from pumpwatch.recordings.wav import wav_bytes
from pumpwatch.simulation.pump import BEARING_6205, Pump
from pumpwatch.window import WINDOW_S, WINDOW_SAMPLES
from tests.agent.rig import HEALTHY, MACHINE, STOPPED, Scaled, events

FAULTY = Pump(rpm=2950, outer_race=0.8)
BOTH, STANDBY = Pump(neighbour=FAULTY), Pump(rpm=0, neighbour=FAULTY)


def stop_beside_the_fault_and_start(rig):
    rig.play(HEALTHY, 6)
    rig.ramp(HEALTHY, 2, 1, 0)
    rig.play(STOPPED, 6)
    assert rig.play(STANDBY, 19).condition == "stopped"
    rig.ramp(BOTH, 2, 0, 1)


def windows(pump, seconds):
    return [pump.window(seed) for seed in range(round(seconds / WINDOW_S))]


def felt_with_the_contact_open(*parts, machine=MACHINE):
    assessor, stops = Assessor(machine, learnable=False), StopDetector()
    for window in (window for part in parts for window in part):
        stops.follow(assessor.assess(window), machine, WINDOW_S, contact=False)
    return stops.impacts.known


def last_of(running, felt, machine=MACHINE):
    assessor = Assessor(machine, learnable=False)
    assessor.neighbour = felt
    return [assessor.assess(window) for window in running][-1]


@pytest.fixture(scope="module")
def felt():
    return felt_with_the_contact_open(windows(STANDBY, 12))


def test_they_give_a_notice_across_a_restart_until_this_pumps_own_are_stronger(
    rig, demo_bundle, bundles
):
    stop_beside_the_fault_and_start(rig.start(model=demo_bundle))
    assert rig.play(BOTH, 6).condition == "notice"
    installation.install(rig.state, bundles[0], shadow=True)
    status = rig.start().play(BOTH, 6)
    assert (status.condition, status.verdict, status.relay) == ("notice", "no_finding", True)
    assert "176 Hz were also felt while this pump stood still" in status.notices[0]
    assert status.shadow["differing"] == 0
    assert not events(rig.state, "warning", "alarm")
    status = rig.play(replace(BOTH, outer_race=0.5), 6)
    assert (status.alarm, status.verdict) == ("alarm", "outer_race")


def test_those_felt_before_the_first_start_count_once_it_is_seen(rig):
    rig.start(alarms={"on_delay_s": 60}).play(STANDBY, 13)
    rig.ramp(BOTH, 2, 0, 1)
    status = rig.play(BOTH, 10)
    assert (status.severity, "neighbour's" in status.reason) == ("ok", True)


def test_they_are_learned_only_if_a_person_asks_and_never_captured_as_health(rig):
    rig.start(inputs={"running": False}, baseline={"learn_hours": 0.005}).play(STANDBY, 12)
    rig.lines.set("running", True)
    status = rig.play(BOTH, 31)
    assert (status.learning, status.alarm) == (0, "ok")
    assert status.notices[-1].endswith("pumpwatch baseline relearn")
    rig.send("learn", add=False)
    status = rig.play(BOTH, 21)
    assert (status.baseline, status.condition, status.verdict) == ("pump", "notice", "no_finding")
    assert "healthy" not in {capture.kind for capture in list_captures(rig.state)}


@pytest.mark.parametrize(
    ("fault", "verdict"),
    [
        ({"inner_race": 0.3}, "inner_race"),
        ({"unbalance": 0.3}, "rotor"),
        ({"cavitation": 0.7}, "unknown"),
    ],
)
def test_another_fault_of_this_pump_is_found_beside_them(felt, bundles, fault, verdict):
    assessor = Assessor(MACHINE, load_bundle(bundles[0]))
    assessor.neighbour = felt
    *_, last = map(assessor.assess, windows(replace(BOTH, **fault), 4))
    assert (last.verdict, last.severity != "ok") == (verdict, True)


def test_a_narrow_rise_beside_them_is_told_as_that(felt, bundles):
    def with_a_resonance(window):
        hz = np.fft.rfftfreq(WINDOW_SAMPLES, WINDOW_S / WINDOW_SAMPLES)
        spectrum = np.fft.rfft(window.samples) * np.where(abs(hz - 620) < 70, 4, 1)
        return replace(window, samples=np.fft.irfft(spectrum).astype(np.float32))

    assessor = Assessor(MACHINE, load_bundle(bundles[0]))
    assessor.neighbour = felt
    *_, last = map(assessor.assess, map(with_a_resonance, windows(BOTH, 4)))
    assert re.match(r"5\d0-[67]\d0 Hz is up 1\d dB", last.reason)


def test_the_sidebands_of_a_slower_neighbour_are_not_taken_for_this_pumps_race(bundles):
    slower = Pump(rpm=2500, inner_race=1)
    assessor = Assessor(MACHINE, load_bundle(bundles[0]))
    assessor.neighbour = felt_with_the_contact_open(windows(Pump(rpm=0, neighbour=slower), 13))
    judged = map(assessor.assess, windows(Pump(neighbour=slower), 30))
    assert {each.severity for each in judged} == {"ok"}


def test_a_broken_contact_does_not_make_this_pumps_own_a_neighbours():
    running = windows(FAULTY, 12)
    assert last_of(running, felt_with_the_contact_open(running)).severity == "alarm"


def test_a_level_that_fell_at_once_is_no_stop_to_learn_from(rig, bundles):
    rig.start(model=bundles[0]).play(HEALTHY, 6)
    rig.ramp(HEALTHY, 2, 1, 0)
    rig.play(STOPPED, 6)
    rig.play(FAULTY, 4)
    assert rig.play(Scaled(FAULTY, 0.05), 13).verdict == "stopped"
    assert (rig.state.standstill.exists(), rig.state.neighbour.exists()) == (True, False)


def test_they_are_forgotten_when_the_neighbour_runs_without_them_and_not_when_it_rests():
    before, repaired = windows(STANDBY, 12), Pump(rpm=0, neighbour=HEALTHY)
    assert felt_with_the_contact_open(before, windows(STOPPED, 18))
    assert not felt_with_the_contact_open(before, windows(repaired, 18))


def test_a_replay_tells_them_too(tmp_path, cli):
    parts = [(HEALTHY, 6, 1, 1), (HEALTHY, 2, 1, 0), (STOPPED, 6, 0, 0), (STANDBY, 19, 0, 0)]
    parts += [(BOTH, 2, 0, 1), (BOTH, 6, 1, 1)]
    samples = [pump.vibration(seconds, seed=0, speed=speed) for pump, seconds, *speed in parts]
    (tmp_path / "pair.wav").write_bytes(wav_bytes(np.concatenate(samples), unit="g"))
    last = json.loads(cli("replay", tmp_path / "pair.wav", "--json").splitlines()[-1])
    assert (last["severity"], "neighbour's" in last["reason"]) == ("ok", True)


@pytest.mark.parametrize(
    ("names", "facts", "machine"),
    [
        (("cwru/Normal_0.wav", "cwru/OR007@6_1.wav"), Facts(unit="g"), Machine(1797, BEARING_6205)),
        (("harbin/Normal_900.wav", "harbin/IR5_900.wav"), Facts(), Machine(900, BEARING_6205)),
        (
            ("speeds/normal_1800rpm_00lb.flac", "speeds/outer_light_1800rpm_11lb.flac"),
            Facts(unit="64 g", channel="0"),
            Machine(1800, BearingOrders(3.048, 4.952, 3.984)),
        ),
    ],
)
def test_a_real_fault_is_a_neighbours_as_it_was_felt_and_this_pumps_when_stronger(
    data, names, facts, machine
):
    healthy, faulty = ([*read_recording(data / name, facts).windows()] for name in names)

    def mixed(own, other, count):
        for i in range(count):
            first, second = healthy[i % len(healthy)], faulty[i % len(faulty)]
            samples = own * first.samples + other * second.samples
            yield replace(second, samples=samples, start_s=i * WINDOW_S)

    felt = felt_with_the_contact_open(mixed(0, 0.3, 24), machine=machine)
    assert last_of(mixed(1, 0.3, 12), None, machine).severity != "ok"
    assert last_of(mixed(1, 0.3, 12), felt, machine).severity == "ok"
    assert last_of(mixed(1, 0.6, 12), felt, machine).severity != "ok"
