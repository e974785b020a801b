"""What a person is told of a standing warning or alarm, and what of it outlives the agent."""

import errno
import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from pumpwatch.agent.control.client import send
from pumpwatch.agent.control.status import read_status
from pumpwatch.agent.storage.captures import list_captures
from pumpwatch.agent.storage.state import State
from pumpwatch.errors import PumpwatchError
from pumpwatch.plant.web.app import create_app
from pumpwatch.plant.web.headline import headline, remarks
from pumpwatch.simulation.pump import Pump
from tests.agent.rig import BROKEN, FLAT, HEALTHY, ROUGH, STOPPED, Shaking, events


def killed(rig):
    """The state folder as a kill at this moment would leave it."""
    copy = rig.state.folder.with_name("killed")
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(rig.state.folder, copy, ignore=shutil.ignore_patterns("*.sock"))
    return State(copy)


@contextmanager
def unwritable_log(state):
    with closing(sqlite3.connect(state.log)) as db:
        refuse = "BEFORE INSERT ON events BEGIN SELECT RAISE(FAIL, 'disk is full'); END"
        db.execute(f"CREATE TRIGGER full {refuse}")
        yield
        db.execute("DROP TRIGGER full")


@pytest.mark.parametrize("signal", [None, FLAT, STOPPED])
def test_a_hot_bearing_alarms_with_no_vibration_and_cannot_be_reset(rig, signal):
    status = rig.start().play(signal, 6, temperature_c=99)
    assert (status.alarm, status.severity) == ("alarm", "alarm")
    assert "99 C" in status.alarm_cause
    rig.play(signal, 6, temperature_c=93)
    with pytest.raises(PumpwatchError, match="still there"):
        rig.send("reset")
    rig.play(signal, 3, temperature_c=60)
    assert "Reset the alarm" in rig.send("reset")


def test_heat_that_is_raised_between_two_windows_is_captured(rig):
    rig.start().play(HEALTHY, 2.5, temperature_c=85)
    assert rig.play(None, 0.5, temperature_c=85).alarm == "warning"
    rig.play(HEALTHY, 0.5, temperature_c=85)
    with pytest.raises(PumpwatchError, match="still there"):
        rig.send("reset")
    assert list_captures(rig.state, events(rig.state, "warning")[0].id)


def test_the_page_gives_the_temperature_of_now_beside_the_cause(rig):
    rig.start().play(HEALTHY, 3, temperature_c=97)
    status = rig.play(HEALTHY, 1, temperature_c=120)
    assert "97 C" in headline(status).text
    [(now, tone), _urgency] = remarks(status)
    assert (now.startswith("Now: the bearing is at 120 C"), tone) == (True, "alarm")


def test_a_warning_that_hovers_at_the_limit_cannot_be_reset(rig):
    rig.start().play(ROUGH, 3)
    assert rig.play(Shaking(4.5), 1).severity == "ok"
    with pytest.raises(PumpwatchError, match="still there"):
        rig.send("reset")


def test_a_warning_with_two_causes_shows_the_one_that_remains(rig):
    rig.start().play(ROUGH, 3)
    rig.send("ack")
    assert not rig.play(ROUGH, 3, temperature_c=85).acknowledged
    status = rig.play(HEALTHY, 4, temperature_c=85)
    assert (status.alarm, status.alarm_cause[:22]) == ("warning", "The bearing is at 85 C")


@pytest.mark.parametrize("later", [ROUGH, BROKEN])
def test_a_latched_alarm_keeps_its_cause_and_a_later_finding_goes_beside_it(rig, later):
    first = rig.start().play(Pump(outer_race=0.8), 4)
    rig.play(HEALTHY, 5)
    status = rig.play(later, 4)
    banner = headline(status)
    assert status.alarm_cause == first.alarm_cause
    assert (banner.headline, banner.advice) == ("Alarm: outer race", "Inspect the bearing.")
    assert banner.text.startswith("Outer-race impacts")
    assert any(text.startswith("Now: unknown fault, velocity") for text, _ in remarks(status))
    assert "Velocity" in read_status(killed(rig)).alarm_later


def test_a_command_that_names_an_older_event_does_nothing(rig, cli):
    old = rig.start().play(ROUGH, 3).alarm_event
    new = rig.play(BROKEN, 3).alarm_event
    assert [old, new] == [event.id for event in events(rig.state, "warning", "alarm")]
    for _ in ("running", "stopped"):
        for command in ("ack", "reset"):
            with pytest.raises(PumpwatchError, match=f"It is event {new}"):
                cli(command, old, "--state", rig.state.folder)
        rig.stop()
    assert f"not acknowledged (event {new})" in cli("status", "--state", rig.state.folder)
    assert "Acknowledged the alarm" in cli("ack", new, "--state", rig.state.folder)


@pytest.mark.parametrize("command", ["ack", "reset"])
def test_a_stale_page_does_not_answer_a_newer_alarm(rig, command):
    client = create_app(rig.state, None).test_client()
    client.environ_base["HTTP_ORIGIN"] = "http://localhost"
    old = rig.start().play(ROUGH, 3).alarm_event
    assert f'name="event" value="{old}"' in client.get("/").text
    new = rig.play(BROKEN, 3).alarm_event
    rig.stop()
    for event_id, done in ((old, False), (0, False), (new, True)):
        client.post(f"/{command}", data={"event": event_id})
        assert read_status(rig.state).acknowledged == done


def test_a_fault_that_keeps_returning_under_the_latch_loses_no_event_to_a_kill(rig):
    rig.start()
    for _ in range(4):
        rig.play(BROKEN, 4)
        rig.play(HEALTHY, 8)
    left = killed(rig)
    assert (read_status(left).alarm, read_status(left).acknowledged) == ("alarm", False)
    assert len(events(left, "alarm")) == 4
    rig.send("ack")
    rig.play(BROKEN, 4)
    assert not read_status(killed(rig)).acknowledged


def test_every_change_that_a_full_card_kept_from_the_log_is_restored(rig):
    rig.start().play(HEALTHY, 1)
    with unwritable_log(rig.state):
        rig.play(ROUGH, 3)
        rig.play(BROKEN, 3)
        rig.send("ack")
        rig.play(HEALTHY, 6)
        rig.stop()
    assert not events(rig.state, "alarm")
    rig.send("label", last=True, label="unbalance")
    kinds = [event.kind for event in events(rig.state)]
    assert kinds[:6] == ["started", "warning", "alarm", "ack", "cleared", "label"]
    rig.start().stop()
    assert [event.label for event in events(rig.state, "alarm")] == ["unbalance"]


def test_alarms_are_the_last_events_to_be_given_up_when_the_latch_is_full(rig):
    rig.start(alarms={"on_delay_s": 0}).play(HEALTHY, 1)
    with unwritable_log(rig.state):
        for pump in [BROKEN, HEALTHY] * 3 + [ROUGH, HEALTHY] * 60:
            status = rig.play(pump, 0.5)
        assert not any("alarm state" in problem for problem in status.problems)
        rig.stop()
    rig.start().stop()
    assert len(events(rig.state, "alarm")) == 3
    assert 20 < len(events(rig.state, "warning")) < 60


def test_a_shelf_runs_down_across_kills(rig):
    rig.start().play(BROKEN, 3)
    rig.send("shelve", duration_s=60)
    for _ in range(6):
        left_s = rig.play(BROKEN, 10).shelved_s
        left = killed(rig)
        assert left_s - 20 <= read_status(left).shelved_s <= left_s
        rig.stop()
        shutil.copy(left.latch, rig.state.latch)
        rig.start()
    assert not rig.play(BROKEN, 0.5).relay
    rig.stop()
    assert len(events(rig.state, "unshelve")) == 1


def test_a_clean_stop_costs_the_shelf_nothing(rig):
    rig.start().play(HEALTHY, 5)
    send(rig.state, "shelve", duration_s=600)
    rig.play(HEALTHY, 5)
    rig.stop()
    assert read_status(rig.state).shelved_s == 595


@pytest.mark.parametrize("signal", [STOPPED, None])
def test_a_killed_agent_was_last_heard_from_within_a_minute(rig, signal):
    status = rig.start().play(signal, 44, elapsed_s=2)
    assert 0 <= status.time_s - read_status(killed(rig)).time_s <= 60


@pytest.mark.parametrize(("name", "monitor"), [("status", "ok"), ("inventory", "maintenance")])
def test_a_state_file_on_a_bad_block_does_not_stop_the_agent(rig, monkeypatch, name, monitor):
    rig.start(baseline={"learn": False}).play(BROKEN, 3)
    rig.stop()
    bad, opened = getattr(rig.state, name), Path.open

    def failing(path, mode="r", *rest, **options):
        if (path, mode) == (bad, "rb"):
            raise OSError(errno.EIO, "Input/output error")
        return opened(path, mode, *rest, **options)

    monkeypatch.setattr(Path, "open", failing)
    status = rig.start(baseline={"learn": False}).play(HEALTHY, 1)
    assert (status.alarm, status.monitor) == ("alarm", monitor)
