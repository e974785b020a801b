"""`backup` and `restore`, on the real agent's state."""

import errno
import json
import os
import shutil
import sqlite3
import stat
from contextlib import closing
from pathlib import Path
from threading import Event, Thread
from zipfile import ZipFile, ZipInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pumpwatch.agent.backup.archive import is_member
from pumpwatch.agent.backup.saving import back_up
from pumpwatch.agent.control.status import read_status
from pumpwatch.agent.storage import swap
from pumpwatch.agent.storage.captures import list_captures
from pumpwatch.agent.storage.history import History
from pumpwatch.agent.storage.inventory import read_inventory
from pumpwatch.agent.storage.state import State
from pumpwatch.agent.storage.state_file import write_state_file
from pumpwatch.errors import PumpwatchError
from tests.agent.rig import BROKEN, HEALTHY, Rig, events, healthy_bundle


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    passing = ("-shm", "-wal")  # which reading the log leaves
    return {p.relative_to(folder): p.read_bytes() for p in found if not p.name.endswith(passing)}


@pytest.fixture(scope="module")
def monitor(tmp_path_factory):
    """A monitor with a bit of everything, and its backup, made while it ran."""
    folder = tmp_path_factory.mktemp("monitor")
    (folder / "etc").mkdir()
    (folder / "etc/ca.pem").write_text("authority")
    (folder / "etc/private.txt").write_text("not the monitor's")
    (folder / "etc/pump.toml").write_text(f"[mqtt]\nca_file = '{folder}/etc/ca.pem'\n")
    (folder / "model").write_bytes(healthy_bundle())
    rig = Rig(folder / "state").start(model=folder / "model", pump={"name": "P-101"})
    rig.send("learn", add=False, hours=0.005)
    assert rig.play(HEALTHY, 45).baseline == "pump"
    event_id = rig.play(BROKEN, 6).alarm_event
    rig.send("label", event_id=event_id, label="unbalance")
    rig.send("shelve", duration_s=3_600)
    (folder / "state/later").mkdir()
    (folder / "state/later/addition.bin").write_text("of a kind that is not known yet")
    rig.backup = folder / "p101.backup"
    assert back_up(rig.state, folder / "etc/pump.toml", rig.backup, replace=False) == []
    rig.events, rig.captures = events(rig.state), list_captures(rig.state)
    rig.stop()
    return rig


@pytest.fixture
def altered(monitor, tmp_path):
    """Makes a backup with some members changed, whose checksums are right."""

    def make(members, **manifest):
        with ZipFile(monitor.backup) as old, ZipFile(tmp_path / "altered", "w") as new:
            contents = {name: old.read(name) for name in old.namelist()} | members
            record = json.loads(contents.pop("backup.json"))
            record["files"] = [getattr(name, "filename", name) for name in contents]
            for name, content in {**contents, "backup.json": json.dumps(record | manifest)}.items():
                new.writestr(name, content)
        return tmp_path / "altered"

    return make


@pytest.fixture
def refused(cli, rig, tmp_path):
    """Restores over a pump, and gives the refusal after checking that nothing has changed."""
    rig.start().stop()
    (tmp_path / "pump.toml").write_text("# mine")

    def restore(backup, *options):
        before = files(tmp_path)
        place = ("--state", rig.state.folder, "--config", tmp_path / "pump.toml")
        with pytest.raises(PumpwatchError) as refusal:
            cli("restore", backup, *place, *options)
        assert files(tmp_path) == before
        assert swap.DRAFT not in str(refusal.value)
        return str(refusal.value)

    return restore


def test_a_new_card_has_everything_and_does_not_learn_the_fault(monitor, rig, cli, tmp_path):
    said = cli("restore", monitor.backup, "--state", rig.state.folder, "--config", tmp_path / "c")
    assert "P-101" in said
    assert "Its alarm stands" in said
    assert read_inventory(rig.state) == read_inventory(monitor.state)
    assert list_captures(rig.state) == monitor.captures
    assert {capture.label for capture in monitor.captures} >= {"unbalance"}
    *old, unshelve, restore = events(rig.state)
    assert (old, unshelve.kind, restore.kind) == (monitor.events, "unshelve", "restore")
    with History(rig.state) as new, History(monitor.state) as original:
        assert new.log_id != original.log_id
        assert new.windows()
    assert (rig.state.folder / "later/addition.bin").exists()
    assert {path.name for path in tmp_path.iterdir()} == {"state", "c", "ca.pem"}
    for path in (monitor.backup, tmp_path / "c", tmp_path / "ca.pem"):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600

    status = rig.start(baseline={"learn": True}).play(HEALTHY, 3)
    assert (status.alarm, status.relay, status.problems) == ("alarm", False, [])
    assert (status.baseline, status.learning, status.verdict) == ("pump", None, "normal")


def test_the_released_formats_are_backed_up_and_restored(cli, rig, tmp_path):
    log = next((Path(__file__).parents[1] / "formats/1").rglob("log.sqlite"))
    old = State(shutil.copytree(log.parent, tmp_path / "old"))
    cli("backup", tmp_path / "b", "--state", old.folder)
    cli("restore", tmp_path / "b", "--state", rig.state.folder)
    assert read_status(rig.state).alarm_cause == read_status(old).alarm_cause
    assert events(rig.state)[: len(events(old))] == events(old)


def test_a_state_is_replaced_only_when_asked_and_is_kept(monitor, rig, cli, refused, tmp_path):
    assert "--replace" in refused(monitor.backup)
    before = files(rig.state.folder)
    place = ("--state", rig.state.folder, "--config", tmp_path / "pump.toml")
    assert "It is whole" in cli("restore", monitor.backup, *place, "--dry-run")
    assert files(rig.state.folder) == before
    assert "before-restore-1" in cli("restore", monitor.backup, *place, "--replace")
    assert files(rig.state.folder / "before-restore-1") == before
    assert (tmp_path / "pump.toml.before-restore-1").read_text() == "# mine"
    cli("backup", tmp_path / "again", "--state", rig.state.folder)
    with ZipFile(tmp_path / "again") as archive:
        assert not [name for name in archive.namelist() if "restore" in name]


def test_a_running_agent_is_not_restored_over(monitor, rig, refused):
    rig.start().play(HEALTHY, 1)
    assert "Stop it" in refused(monitor.backup, "--replace")
    assert rig.play(HEALTHY, 1).relay


@pytest.mark.parametrize(
    "name",
    [
        "state/../out",
        "/out",
        "state//out",
        "state/a\\..\\..\\out",
        "state/.restore-ready/x",
        "settings/a/b",
        "out",
    ],
)
def test_no_path_is_taken_on_trust(altered, refused, name):
    assert "no place" in refused(altered({name: "x"}), "--replace")


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("a./\\:\0 ", max_size=9))
def test_a_member_stays_inside_its_folder(rest):
    if is_member(f"state/{rest}"):
        assert Path("/s", rest).resolve().parts[2:] == tuple(rest.split("/"))


def test_links_modes_and_unnamed_settings_are_not_restored(altered, cli, rig, tmp_path):
    link = ZipInfo("state/link")
    link.external_attr = (stat.S_IFLNK | 0o4777) << 16
    backup = altered({link: str(tmp_path), "settings/extra": "x"})
    cli("restore", backup, "--state", rig.state.folder, "--config", tmp_path / "c")
    assert (rig.state.folder / "link").lstat().st_mode == stat.S_IFREG | 0o660
    assert not (tmp_path / "extra").exists()


def test_a_cut_or_flipped_file_is_refused(monitor, refused, tmp_path):
    whole, broken = monitor.backup.read_bytes(), tmp_path / "broken"
    at = whole.index(b"SQLite format 3") + 5_000
    flipped = whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
    for content in (b"", b"[pump]", whole[:-30], whole[1_000:], flipped, healthy_bundle()):
        broken.write_bytes(content)
        assert "not a whole pumpwatch backup" in refused(broken, "--replace")


def test_newer_formats_and_a_full_card_are_refused(altered, refused, tmp_path, monkeypatch):
    write_state_file(tmp_path / "latch", {}, version=99)
    with closing(sqlite3.connect(tmp_path / "log")) as db:
        db.execute("PRAGMA user_version = 99")
    options = ("--replace", "--allow-damage")
    assert "newer" in refused(altered({}, format=2), *options)
    assert "newer" in refused(altered({}, version="999.0.0"), *options)
    for member, name in (("alarm.state", "latch"), ("log.sqlite", "log")):
        newer = altered({f"state/{member}": (tmp_path / name).read_bytes()})
        assert "newer" in refused(newer, *options)
    usage = shutil.disk_usage(tmp_path)._replace(free=1_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert "1 MB free" in refused(altered({}), *options)


def test_damage_from_before_the_backup_needs_a_persons_word(monitor, altered, refused, cli, rig):
    baseline = f"state/baselines/{read_inventory(monitor.state).baseline}.baseline"
    for member in (baseline, "state/alarm.state", "state/log.sqlite"):
        backup = altered({member: "rubbish" * 999})
        assert "--allow-damage" in refused(backup, "--replace")
    cli("restore", backup, "--state", rig.state.folder, "--replace", "--allow-damage")
    assert rig.start().play(HEALTHY, 1).alarm == "alarm"


@pytest.mark.parametrize(("text", "hint"), [("[gpio]\nrely = 4", "relay?"), ("[gpio", "TOML")])
def test_a_mistake_in_the_settings_does_not_cost_the_state(
    monitor, refused, cli, rig, tmp_path, text, hint
):
    (tmp_path / "wrong.toml").write_text(text)
    back_up(monitor.state, tmp_path / "wrong.toml", tmp_path / "b", replace=False)
    assert hint in refused(tmp_path / "b", "--replace")
    place = ("--state", rig.state.folder, "--config", tmp_path / "pump.toml")
    cli("restore", tmp_path / "b", *place, "--replace", "--allow-damage")
    assert read_status(rig.state).alarm == "alarm"
    assert (tmp_path / "pump.toml").read_text() == "# mine"


def test_somebodys_own_folder_is_not_restored_into(monitor, cli, tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(PumpwatchError, match="not a state folder"):
        cli("restore", monitor.backup, "--state", tmp_path, "--replace")
    with pytest.raises(PumpwatchError, match="not a whole"):
        cli("restore", tmp_path / "notes.txt", "--state", tmp_path / "new")
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_backup_overwrites_nothing_unasked(monitor, tmp_path):
    (tmp_path / "old").write_text("the only copy")
    for state, target, complaint in (
        (monitor.state, tmp_path / "old", "--replace"),
        (monitor.state, tmp_path, "not a file"),
        (monitor.state, tmp_path / "no/such", "no/such cannot be written"),
        (monitor.state, monitor.state.log, "inside the state folder"),
        (State(tmp_path), tmp_path / "new", "no pump's state"),
    ):
        with pytest.raises(PumpwatchError, match=complaint):
            back_up(state, None, target, replace=False)
    with pytest.raises(FileNotFoundError):
        back_up(monitor.state, tmp_path / "missing.toml", tmp_path / "old", replace=True)
    assert files(tmp_path) == {Path("old"): b"the only copy"}


def test_what_a_failing_card_can_still_give_is_saved(monitor, rig, cli, tmp_path, monkeypatch):
    state = State(shutil.copytree(monitor.state.folder, tmp_path / "failing"))
    (state.folder / "link").symlink_to(monitor.backup)
    bad, real = list_captures(state)[0].wav(state), Path.open

    def failing(path, *arguments, **options):
        if path == bad:
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        return real(path, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", failing)
        unread, link = back_up(state, None, tmp_path / "b", replace=False)
    assert bad.name in unread
    assert "is a link" in link
    said = cli("restore", tmp_path / "b", "--state", rig.state.folder, "--allow-damage")
    assert "1 of the captures" in said


@pytest.mark.parametrize(
    ("call", "name"),
    [("open", "status.state"), ("open", "pump.toml"), ("open", "ca.pem"), ("iterdir", "captures")],
)
def test_no_one_unreadable_part_costs_the_backup(monitor, tmp_path, monkeypatch, call, name):
    real, settings = getattr(Path, call), monitor.backup.parent / "etc/pump.toml"

    def failing(path, *arguments, **options):
        if path.name == name:
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        return real(path, *arguments, **options)

    monkeypatch.setattr(Path, call, failing)
    (unread,) = back_up(monitor.state, settings, tmp_path / "b", replace=False)
    assert name.replace("pump.", "pumpwatch.") in unread
    with ZipFile(tmp_path / "b") as archive:
        assert {"state/alarm.state", "state/inventory.state"} <= {*archive.namelist()}


def test_a_missing_certificate_is_named_and_the_rest_is_saved(monitor, tmp_path):
    (tmp_path / "pump.toml").write_text(f"[mqtt]\nca_file = '{tmp_path}/ca.pem'\n")
    (missing,) = back_up(monitor.state, tmp_path / "pump.toml", tmp_path / "b", replace=False)
    assert "ca.pem is named under [mqtt], but does not exist" in missing
    with ZipFile(tmp_path / "b") as archive:
        assert "settings/pumpwatch.toml" in archive.namelist()


def test_backups_of_a_busy_agent_are_whole(rig, cli, bundles, tmp_path):
    rig.start(model=bundles[0]).play(HEALTHY, 2)
    done = Event()

    def work():
        while not done.is_set():
            rig.play(HEALTHY, 0.5)
            rig.send("capture")
            rig.send("shelve", duration_s=60)
            done.wait(0.02)

    worker = Thread(target=work)
    worker.start()
    try:
        for number in range(5):
            logged = events(rig.state)
            cli("backup", tmp_path / "b", "--replace", "--state", rig.state.folder)
            cli("restore", tmp_path / "b", "--state", tmp_path / f"copy{number}")
            assert events(State(tmp_path / f"copy{number}"))[: len(logged)] == logged
    finally:
        done.set()
        worker.join()
