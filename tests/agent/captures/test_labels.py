"""Labels go to the right windows, and none is replaced without a word."""

import json
import shlex
import shutil
import time
from dataclasses import replace

import pytest

from pumpwatch.agent.captures.dataset import write_dataset
from pumpwatch.agent.storage.captures import describe_capture, list_captures
from pumpwatch.errors import PumpwatchError
from tests.agent.captures.test_capturer import taught
from tests.agent.rig import BROKEN, HEALTHY, ROUGH, STOPPED, events


@pytest.fixture
def alarmed(rig):
    rig.start(source="replay").play(HEALTHY, 12)
    rig.play(BROKEN, 5)
    return rig


def reset(rig):
    rig.play(HEALTHY, 15)
    rig.send("reset")


def labels(rig):
    return [event.label for event in events(rig.state, "warning", "alarm")]


def test_last_takes_a_newer_warning_and_leaves_a_labelled_alarm(alarmed):
    alarmed.send("label", last=True, label="impeller")
    reset(alarmed)
    alarmed.play(ROUGH, 8)
    assert "Labelled warning" in alarmed.send("label", last=True, label="seal")
    assert labels(alarmed) == ["impeller", "seal"]


def test_last_does_not_guess_between_an_unlabelled_alarm_and_a_newer_warning(alarmed):
    reset(alarmed)
    alarmed.play(ROUGH, 8)
    with pytest.raises(PumpwatchError, match=r"Warning \d+ came after alarm \d+"):
        alarmed.send("label", last=True, label="seal")
    assert labels(alarmed) == [None, None]


def test_last_spares_an_older_alarm_when_the_standing_one_missed_the_card(alarmed, tmp_path):
    alarmed.send("label", last=True, label="impeller")
    reset(alarmed)
    alarmed.stop()
    before = shutil.copytree(alarmed.state.folder, tmp_path / "before")
    alarmed.start(source="replay").play(BROKEN, 8)
    alarmed.send("ack")
    alarmed.stop()
    # As on a full card, where only the latch can be written.
    shutil.copy(alarmed.state.latch, before)
    shutil.rmtree(alarmed.state.folder)
    before.rename(alarmed.state.folder)
    try:
        said = alarmed.send("label", last=True, label="seal")
    except PumpwatchError as error:
        said = str(error)
    assert "It was" not in said
    assert labels(alarmed)[0] == "impeller"
    assert set(taught(alarmed.state)) == {"impeller"}


def test_a_label_on_a_capture_is_its_events_and_names_the_one_it_replaces(alarmed):
    alarmed.stop()
    alarmed.send("label", last=True, label="impeller", note="vanes")
    alarmed.send("label", last=True, label="impeller")
    [before] = (c for c in list_captures(alarmed.state) if c.kind == "before")
    assert before.note == "vanes"
    assert "It was impeller." in alarmed.send("label", capture_id=before.id, label="seal")
    assert (labels(alarmed), taught(alarmed.state)) == (["seal"], {"seal": 10})


def test_a_range_relabels_an_event_whole_or_not_at_all(alarmed):
    alarmed.stop()
    alarmed.send("label", last=True, label="impeller")
    captures = {capture.kind: capture for capture in list_captures(alarmed.state)}
    alarmed.send("label", start_s=0, end_s=captures["before"].times_s[-1], label="normal")
    assert {c.label for c in list_captures(alarmed.state) if c.event_id} == {"impeller"}
    said = alarmed.send("label", start_s=0, end_s=captures["during"].times_s[1], label="seal")
    assert "It was impeller." in said
    assert {c.label for c in list_captures(alarmed.state) if c.event_id} == {"seal"}
    assert labels(alarmed) == ["seal"]
    assert set(taught(alarmed.state)) == {"normal", "seal"}


@pytest.mark.parametrize("later_s", [0, 3_600])
def test_a_range_by_the_clock_does_not_label_a_replays_healthy_start(alarmed, monkeypatch, later_s):
    alarmed.stop()
    end_s = list_captures(alarmed.state)[-1].times_s[-1]
    monkeypatch.setattr(time, "time", lambda: end_s + later_s)
    with pytest.raises(PumpwatchError, match="ends before alarm"):
        alarmed.send("label", start_s=0, end_s=end_s, label="impeller")
    assert not taught(alarmed.state)


@pytest.mark.parametrize("way", ["event_id", "capture_id", "range"])
def test_a_manual_capture_has_one_number_and_its_faulty_windows_get_the_label(rig, cli, way):
    rig.start(alarms={"startup_delay_s": 0}).play(HEALTHY, 20)
    rig.play(ROUGH, 4)
    number = int(rig.send("capture").split()[-2])
    row = json.loads(cli("log", "captures", "-n", 1, "--json", "--state", rig.state.folder))
    assert (row["id"], row["event"], row["windows"], row["flagged"]) == (number, number, 20, 8)
    assert row["verdict"] not in ("normal", "no_finding")
    which = {"start_s": 0, "end_s": 1e11} if way == "range" else {way: number}
    rig.send("label", label="seal", **which)
    assert taught(rig.state) == {"seal": 8}
    assert [(e.id, e.label) for e in events(rig.state, "capture")] == [(number, "seal")]
    assert len(cli("log", "-n", 3, "--json", "--state", rig.state.folder).splitlines()) == 3


def test_a_false_alarm_teaches_normal_however_it_was_stored(alarmed, tmp_path):
    alarmed.stop()
    assert "as normal" in alarmed.send("label", last=True, label="False alarm")
    for capture in list_captures(alarmed.state):
        if capture.label:
            describe_capture(alarmed.state, replace(capture, label="false_alarm"))
    assert set(write_dataset(alarmed.state, tmp_path / "set", 9)[0]) == {"normal"}


def test_text_that_is_not_utf8_does_not_stop_the_agent(alarmed, cli, monkeypatch):
    latin1 = b"us\xe9".decode(errors="surrogateescape")
    monkeypatch.setenv("SUDO_USER", latin1)
    cli("label", "--last", "seal", "--note", latin1, "--state", alarmed.state.folder)
    alarmed.agent.note("settings", f"Read {latin1}.toml.")
    assert "Shelved" in alarmed.send("shelve", duration_s=60)
    assert not alarmed.play(STOPPED, 1).problems
    assert {c.note for c in list_captures(alarmed.state) if c.label} == {"us?"}
    [event] = events(alarmed.state, "label")
    assert (event.by, event.text[-3:]) == ("us?", "us?")


@pytest.mark.parametrize("name", ["my pump; $(it's)", "./-set"])
def test_the_suggested_command_can_be_pasted(alarmed, cli, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    said = cli("dataset", name, "--state", alarmed.state.folder)
    assert shlex.split(said.partition("workstation:")[2])[:4] == [
        "pumpwatch",
        "train",
        name,
        "--out",
    ]


def test_a_data_set_of_nothing_is_refused(alarmed, tmp_path):
    with pytest.raises(PumpwatchError, match="no labelled capture"):
        write_dataset(alarmed.state, tmp_path / "set", 0)


@pytest.mark.parametrize(("measured", "listed"), [(2930, 2960), (2100, 2100), (None, 2960)])
def test_a_capture_has_the_nameplate_speed_only_if_it_turned_at_that(alarmed, measured, listed):
    capture = list_captures(alarmed.state)[0]
    capture = replace(capture, speeds_rpm=[measured] * len(capture.verdicts))
    assert capture.rpm_of(capture.running) == listed
    given = {(window.start_s, window.rpm) for window in capture.windows(alarmed.state)}
    assert given == {(0, None if listed == 2960 else listed)}
