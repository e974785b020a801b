import pytest

from pumpwatch.agent.storage.inventory import read_inventory
from pumpwatch.errors import PumpwatchError
from pumpwatch.simulation.pump import Pump
from tests.agent.rig import BROKEN, HEALTHY, STOPPED

QUICK = {"baseline": {"learn_hours": 0.01, "add_hours": 0.01}}  # 36 s
SLOWER = Pump(rpm=2500)


def test_it_learns_by_itself_across_a_restart_and_then_freezes(rig, cli):
    status = rig.start(**QUICK).play(HEALTHY, 18)
    assert (status.condition, status.leds["green"]) == ("learning", "slow")
    assert status.learning == pytest.approx(0.5, abs=0.02)
    rig.stop()
    assert "40% done" in cli("baseline", "--state", rig.state.folder)
    status = rig.start(**QUICK).play(HEALTHY, 24)
    assert (status.verdict, status.learning, status.baseline) == ("normal", None, "pump")
    [path] = rig.state.baselines.iterdir()
    learned = path.read_bytes()
    assert rig.play(Pump(impeller=0.8), 4).alarm != "ok"
    rig.stop()
    assert path.read_bytes() == learned
    assert "72 windows" in cli("baseline", "show", "--state", rig.state.folder)


def test_while_it_learns_it_alarms_and_learns_neither_the_fault_nor_a_stop(rig):
    assert rig.start(**QUICK).play(STOPPED, 2).learning == 0
    status = rig.play(BROKEN, 10)
    assert (status.alarm, status.learning) == ("alarm", 0)


@pytest.mark.long
def test_a_duty_is_added_and_a_relearned_baseline_keeps_the_old_one(rig, bundles, cli):
    state = ("--state", rig.state.folder)
    assert rig.start(model=bundles[0], baseline={"learn": False}).play(HEALTHY, 1).learning is None
    assert rig.play(SLOWER, 2).verdict == "no_finding"
    cli("baseline", "add", "--hours", "0.005", *state)
    assert rig.play(SLOWER, 22).baseline == "pump"
    assert [rig.play(pump, 3).verdict for pump in (HEALTHY, SLOWER)] == ["normal"] * 2

    rig.stop()
    cli("baseline", *state, "relearn", "--hours", "0.005")
    assert rig.start(**QUICK).play(HEALTHY, 19).learning is None
    assert rig.play(SLOWER, 2).verdict == "no_finding"
    assert len(read_inventory(rig.state).baselines) == 2
    cli("baseline", "restore", *state)
    assert rig.play(SLOWER, 2).verdict == "normal"

    cli("baseline", "relearn", *state)
    assert rig.play(HEALTHY, 0.5).baseline is None
    cli("baseline", "cancel", *state)
    assert rig.play(HEALTHY, 0.5).baseline == "pump"


def test_a_damaged_baseline_is_reported_and_not_quietly_learned_again(rig):
    rig.start(baseline={"learn_hours": 0.005}).play(HEALTHY, 19)
    rig.stop()
    [path] = rig.state.baselines.iterdir()
    path.write_bytes(path.read_bytes()[:500])
    status = rig.start(**QUICK).play(BROKEN, 3)
    assert (status.alarm, status.monitor, status.learning) == ("alarm", "maintenance", None)
    assert "damaged" in status.problems[0]


def test_there_must_be_a_baseline_to_add_to_or_go_back_to(rig):
    rig.start()
    with pytest.raises(PumpwatchError, match="no baseline to add to"):
        rig.send("learn", add=True)
    with pytest.raises(PumpwatchError, match="no earlier baseline"):
        rig.send("restore")
