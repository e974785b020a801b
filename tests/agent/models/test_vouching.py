"""What a person may vouch for, and what is never learned or exported as health."""

import csv
import json
import re

import pytest

from pumpwatch.agent.captures.dataset import write_dataset
from pumpwatch.agent.control.status import read_status
from pumpwatch.agent.models.installation import baseline_that_judged
from pumpwatch.agent.storage.captures import list_captures
from pumpwatch.diagnosis.machine import Machine
from pumpwatch.errors import PumpwatchError
from pumpwatch.plant.messages import values_message
from pumpwatch.plant.registers import named_values
from pumpwatch.plant.web.headline import headline, remarks
from pumpwatch.simulation.pump import Pump
from tests.agent.rig import BROKEN, HEALTHY, STOPPED, Scaled, Shaking, events

QUICK = {"baseline": {"learn_hours": 0.005, "add_hours": 0.005}}  # 18 s
OLD, LINE, CAVITATING = Shaking(5.5), Pump(outer_race=0.15), Pump(cavitation=0.5)


def texts(rig, *kinds):
    rig.stop()
    return [event.text for event in events(rig.state, *kinds)]


def healthy_captures(rig):
    return [capture for capture in list_captures(rig.state) if capture.kind == "healthy"]


def test_an_accepted_level_is_learned_shown_kept_and_still_alarms(rig, cli):
    state = ("--state", rig.state.folder)
    status = rig.start(**QUICK).play(OLD, 31)
    assert (status.alarm, status.learning) == ("warning", 0)
    assert status.notices[0].endswith("pumpwatch baseline accept level")
    with pytest.raises(PumpwatchError, match=r"can be accepted: level at 5\.\d mm/s"):
        rig.send("accept", name="ball")
    assert "baseline" not in rig.send("accept", name="level")
    status = rig.start(**QUICK).play(OLD, 24)
    assert (status.condition, status.verdict, status.alarm) == ("notice", "normal", "ok")
    assert "tester accepted level at 5." in status.reason
    assert "zone C" in status.baseline_review["Already rough"]
    assert "by tester" in cli("baseline", *state)
    assert not healthy_captures(rig)
    cli("baseline", "withdraw", "Level", *state)
    assert rig.play(OLD, 4).alarm == "warning"
    rig.send("accept", name="level")
    assert rig.play(Shaking(8.7), 4).alarm == "alarm"
    assert "no longer counts" in texts(rig, "cleared")[0]


def test_accepting_a_level_says_that_a_rise_stands_until_it_is_relearned(rig, cli):
    assert rig.start(**QUICK).play(HEALTHY, 24).baseline == "pump"
    rig.play(Pump(unbalance=0.4), 2)
    assert "rise over the baseline is still a finding" in rig.send("accept", name="level")
    rig.play(HEALTHY, 2)
    rig.stop()
    cli("reset", "--state", rig.state.folder)
    cli("baseline", "relearn", "--state", rig.state.folder)
    assert "does not judge while" in cli("baseline", "--state", rig.state.folder)


def test_zone_d_cannot_be_accepted(rig):
    rig.start().play(BROKEN, 2)
    with pytest.raises(PumpwatchError, match="zone D"):
        rig.send("accept", name="level")


def test_an_accepted_bearing_line_alarms_when_it_grows_and_covers_no_other_part(rig):
    assert rig.start().play(LINE, 5).alarm == "alarm"
    assert "reset" in rig.send("accept", name="outer_race")
    status = rig.play(LINE, 5)
    assert "no clear bearing impacts" not in status.reason
    rig.send("reset")
    assert rig.play(LINE, 1).condition == "notice"
    status = rig.play(Pump(outer_race=1), 6)
    assert (status.alarm, status.verdict) == ("alarm", "outer_race")
    assert "has grown" in status.reason
    assert rig.play(Pump(outer_race=0.15, inner_race=0.3), 6).severity != "ok"


def test_nothing_is_relearned_during_an_alarm_and_a_relearned_fault_is_questioned(rig, bundles):
    assert rig.start(model=bundles[0]).play(CAVITATING, 4).alarm == "alarm"
    for add in (False, True):
        with pytest.raises(PumpwatchError, match="during an alarm"):
            rig.send("learn", add=add)
    rig.play(STOPPED, 1)
    rig.send("reset")
    rig.send("learn", add=False, hours=0.005)
    status = rig.play(CAVITATING, 28)
    assert (status.condition, status.baseline) == ("notice", "pump")
    assert "clearly rougher" in status.baseline_review["Before and after"]
    assert not healthy_captures(rig)
    rig.send("confirm")
    assert rig.play(CAVITATING, 1).condition == "healthy"
    assert not texts(rig, "cleared")


def test_a_repair_is_shown_before_against_after(rig, cli):
    rig.start(**QUICK).play(Pump(unbalance=0.2), 19)
    first = healthy_captures(rig)
    rig.send("learn", add=False)
    assert rig.play(HEALTHY, 20).condition == "healthy"
    shown = cli("baseline", "--state", rig.state.folder)
    assert re.search(r"velocity from 3\.\d to 1\.[678] mm/s", shown), shown
    assert "No band is clearly louder" in shown
    assert healthy_captures(rig) == first


def test_while_a_duty_is_added_the_baseline_goes_on_judging(rig, bundles):
    duty = Pump(flow=0.2)
    assert rig.start(model=bundles[0]).play(duty, 4).alarm == "warning"
    rig.send("learn", add=True, hours=0.005)
    assert rig.play(HEALTHY, 4).verdict == "normal"
    assert rig.play(duty, 2).severity == "ok"
    assert rig.play(CAVITATING, 1).severity != "ok"
    rig.play(duty, 20)
    assert [rig.play(pump, 1).verdict for pump in (duty, HEALTHY)] == ["normal"] * 2


@pytest.mark.parametrize(("louder_db", "then"), [(4, "healthy"), (8, "notice")])
def test_a_second_pump_learns_its_own_baseline_while_the_models_stands_in(
    rig, bundles, louder_db, then
):
    second = Scaled(HEALTHY, 10 ** (louder_db / 20))
    status = rig.start(model=bundles[0], **QUICK).play(second, 6)
    assert (status.condition, status.baseline) == ("learning", "model")
    status = rig.play(second, 14)
    assert (status.condition, status.baseline) == (then, "pump")
    assert "Before and after" in status.baseline_review
    assert not texts(rig, "warning", "alarm")


def test_a_stand_in_that_the_pump_has_matched_judges_in_full(rig, bundles):
    rig.start(model=bundles[0], **QUICK).play(HEALTHY, 2)
    assert rig.start(**QUICK).play(Scaled(HEALTHY, 2.5), 4).alarm == "warning"


def test_cavitation_that_grows_while_it_is_learned_is_reported_and_not_learned(rig, cli):
    rig.start(baseline={"learn_hours": 0.01})
    for second in range(37):
        status = rig.play(Pump(cavitation=second / 50), 1)
    assert "little by little" in status.baseline_review["Rose meanwhile"]
    assert rig.play(Pump(cavitation=0.7), 4).alarm == "alarm"
    assert not healthy_captures(rig)
    assert "Rose meanwhile" in cli("baseline", "--state", rig.state.folder)
    assert any(text.startswith("Rose meanwhile") for text in texts(rig, "baseline"))


def test_cavitation_that_sets_in_at_once_is_not_silently_a_duty(rig):
    rig.start(**QUICK).play(HEALTHY, 9)
    status = rig.play(CAVITATING, 11)
    assert status.condition != "healthy"
    assert status.baseline_review.keys() & {"Rose meanwhile", "Unlike duties"}, (
        status.baseline_review
    )


def test_a_change_is_a_notice_everywhere_and_is_logged_once(rig, bundles):
    quieter = Scaled(HEALTHY, 0.55)
    rig.start(model=bundles[0])
    for _ in range(2):
        rig.play(quieter, 5)
        status = read_status(rig.state)
        assert rig.play(HEALTHY, 3.5).condition == "healthy"
    assert (status.condition, status.verdict, status.alarm) == ("notice", "changed", "ok")
    assert (status.leds["green"], status.relay, status.monitor) == ("fast", True, "ok")
    assert named_values(status)["condition"] == 10
    assert values_message(status)["notices"] == status.notices
    assert (headline(status).headline, remarks(status)) == ("Notice: changed", [])
    assert not healthy_captures(rig)
    assert len(texts(rig, "notice")) == 1


def test_a_drive_offers_to_learn_a_new_speed_and_exports_each_captures_own(rig, cli, tmp_path):
    slow = Pump(rpm=2000)
    rig.start(machine=Machine(rpm_range=(1500, 2960)), **QUICK).play(HEALTHY, 19)
    status = rig.play(slow, 6)
    assert status.condition == "notice"
    assert status.notices[0].endswith("pumpwatch baseline add")
    rig.send("capture")
    rig.send("learn", add=True)
    assert rig.play(slow, 24).condition == "healthy"
    assert "rpm for 18 s; and those between" in cli("baseline", "--state", rig.state.folder)
    rig.play(slow, 6)
    captures = list_captures(rig.state)
    judged = [baseline_that_judged(rig.state, capture) for capture in reversed(captures)]
    assert [len(each.speeds) if each else 0 for each in (judged[0], judged[-1])] == [0, 2]
    [manual] = [capture for capture in captures if capture.kind == "manual"]
    assert len(baseline_that_judged(rig.state, manual).speeds) == 1
    write_dataset(rig.state, tmp_path / "set", 99)
    with (tmp_path / "set" / "recordings.csv").open() as file:
        assert {round(float(row["rpm"]), -2) for row in csv.DictReader(file)} == {2000, 3000}
    listed = cli("log", "captures", "--json", "--state", rig.state.folder).splitlines()
    assert {round(json.loads(line)["rpm"], -2) for line in listed} == {2000, 3000}
    assert json.loads(cli("status", "--json", "--state", rig.state.folder))["notices"] == []
