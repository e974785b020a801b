"""A healthy pump on a drive, with another machine's impacts at a rate of their own."""

from dataclasses import replace

import pytest

from pumpwatch.diagnosis.assessor import Assessor
from pumpwatch.diagnosis.baseline.learner import Learner
from pumpwatch.diagnosis.bundle import Bundle
from pumpwatch.diagnosis.machine import Machine
from pumpwatch.recordings.facts import Facts
from pumpwatch.simulation.pump import Pump
from tests.agent.rig import HEALTHY, events

DRIVE = Machine(rpm_range=(2000, 2960))
OTHER = Pump(rpm=2650, outer_race=0.6)
FAST, SLOW = (Pump(rpm=rpm, neighbour=OTHER, felt=0.25) for rpm in (2960, 2300))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Learned at two speeds, as `train` does, so that the line is known to be foreign."""
    learner, assessor = Learner(16), Assessor(DRIVE)
    for seed in range(32):
        window = (FAST if seed < 16 else SLOW).window(10**6 + seed)
        learner.offer(replace(assessor.assess(window), verdict="normal"))
    bundle = Bundle("default", Facts(unit="g"), DRIVE, learner.finish(), None, {})
    path = tmp_path_factory.mktemp("model") / "drive.zip"
    path.write_bytes(bundle.to_bytes(window.samples[None]))
    return path


def test_with_no_baseline_the_line_is_a_finding(rig):
    assert rig.start(machine=DRIVE).play(FAST, 5).alarm != "ok"


@pytest.mark.parametrize(
    ("add", "meanwhile", "seconds"),
    [
        (False, FAST, 18),
        (False, HEALTHY, 18),
        (True, replace(FAST, rpm=2050), 18),
        (True, HEALTHY, 54),
    ],
    ids=["relearn", "relearn without it", "add a speed", "add without it"],
)
def test_a_foreign_line_raises_nothing_during_learning_or_after_it(
    rig, model, add, meanwhile, seconds
):
    assert rig.start(model=model, machine=DRIVE).play(FAST, 4).condition == "healthy"
    rig.play(meanwhile, 2)
    rig.send("learn", add=add, hours=seconds / 3_600)
    status = rig.play(meanwhile, seconds + 3)
    assert (status.learning, status.baseline) == (None, "pump")
    assert not events(rig.state, "warning", "alarm")
    # A baseline learned without the line may find it a rise, but never a bearing.
    assert "do not keep time" not in rig.play(FAST, 4).reason


@pytest.mark.parametrize("add", [False, True])
def test_the_pumps_own_bearing_is_still_raised_meanwhile(rig, model, add):
    rig.start(model=model, machine=DRIVE).play(FAST, 4)
    rig.send("learn", add=add)
    status = rig.play(replace(FAST, inner_race=0.5), 6)
    assert (status.alarm, status.verdict) == ("alarm", "bearing")
