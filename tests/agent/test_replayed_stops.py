"""`pumpwatch replay` tells a stopped pump as the agent does, where the signal follows on."""

import json

import numpy as np
import pytest

from pumpwatch.agent.storage.history import History
from pumpwatch.agent.storage.state import State
from pumpwatch.recordings.wav import wav_bytes
from pumpwatch.simulation.pump import Pump
from tests.agent.rig import HEALTHY, STOPPED, Scaled, write_wav

BESIDE_A_FAULT = Pump(rpm=0, neighbour=Pump(outer_race=0.8))


@pytest.fixture
def replayed(cli):
    return lambda *words: [
        json.loads(line) for line in cli("replay", *words, "--json").splitlines()
    ]


@pytest.fixture
def standby(tmp_path):
    """Three files: the pump runs, coasts down, and then feels a faulty neighbour."""
    coast = np.r_[HEALTHY.vibration(2, seed=1, speed=(1, 0)), STOPPED.vibration(6, seed=2)]
    (tmp_path / "b.wav").write_bytes(wav_bytes(coast, unit="g"))
    last = write_wav(tmp_path / "c.wav", (BESIDE_A_FAULT, 6))
    return write_wav(tmp_path / "a.wav", (HEALTHY, 6)), tmp_path / "b.wav", last


def test_a_neighbour_after_a_coast_down_is_what_the_agent_makes_of_it(
    standby, replayed, bundles, pumpwatch, tmp_path
):
    verdicts = [line["verdict"] for line in replayed(*standby, "--model", bundles[0])]
    assert set(verdicts[-12:]) == {"stopped"}
    pumpwatch("run", "--replay", *standby, "--model", bundles[0], "--state", tmp_path / "s")
    with History(State(tmp_path / "s")) as history:
        assert [row.verdict for row in history.windows()] == verdicts


def test_no_coast_down_is_pieced_together_across_a_gap(standby, replayed):
    assert replayed(*standby, "--every", 600)[-1]["verdict"] == "bearing"


def test_a_stop_within_one_recording_is_remembered_across_a_gap(standby, replayed, tmp_path):
    run_and_stop = HEALTHY.vibration(6, seed=0), HEALTHY.vibration(2, seed=1, speed=(1, 0))
    whole = np.concatenate([*run_and_stop, STOPPED.vibration(6, seed=2)])
    (tmp_path / "whole.wav").write_bytes(wav_bytes(whole, unit="g"))
    assert replayed(tmp_path / "whole.wav", standby[-1], "--every", 600)[-1]["verdict"] == "stopped"


@pytest.mark.parametrize(("gain", "modelled"), [(0.1, False), (0.35, True)])
def test_a_fall_is_sudden_unless_a_gap_may_hide_it(replayed, bundles, tmp_path, gain, modelled):
    loud = Scaled(HEALTHY, 1 if modelled else 2)
    files = [
        write_wav(tmp_path / "loud.wav", (loud, 5)),
        write_wav(tmp_path / "quiet.wav", (Scaled(loud, gain), 5)),
        *(["--model", bundles[0]] if modelled else []),
    ]
    assert "the vibration fell" in replayed(*files)[-1]["reason"]
    assert "the vibration fell" in replayed(*files, "--every", 5)[-1]["reason"]
    # Ten minutes can hide a coast-down, but not the running in of a bearing.
    assert ("dry running" in replayed(*files, "--every", 600)[-1]["reason"]) == modelled
    assert "the vibration fell at once" not in replayed(*files, "--every", 600)[-1]["reason"]
    assert "the vibration fell" not in replayed(*files, "--every", "1d")[-1]["reason"]
