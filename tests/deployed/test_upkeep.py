"""The commands of docs/upkeep.md under real systemd.

One container is upgraded from the release with an alarm latched, and backed up. A second, which
never has a network, is installed from wheels and takes the backup. The tests run in order.
"""

import json
import re
import shutil
import time

import numpy as np
import pytest

from pumpwatch.simulation.pump import Pump
from tests.deployed.container import CHECKOUT, SystemdContainer
from tests.deployed.host import REPOSITORY, run
from tests.deployed.test_systemd import CONFIG, MANUAL, journal, show, status
from tests.hardware.bench import wait_until

pytestmark = pytest.mark.systemd

RELEASE = "395ae99"
BACK_UP, RESTORE, UPGRADE, MAKE_WHEELS, FROM_WHEELS = re.findall(
    r"```sh\n(.*?)```", (REPOSITORY / "docs/upkeep.md").read_text(), re.DOTALL
)
RELAY_PIN = 23
SETTINGS = """\
[pump]
name = "P-101"
rpm = 2960
bearing = "6205"
[alarms]
on_delay_s = 3
startup_delay_s = 1
[baseline]
learn_hours = 0.005
"""


def container(tmp_path_factory):
    folder = tmp_path_factory.mktemp("upkeep")
    box = SystemdContainer(folder)
    try:
        run("chroot", box.root, "chown", "--recursive", "pi:", CHECKOUT)
        yield box
    finally:
        box.shut_down()
        shutil.rmtree(folder)


@pytest.fixture(scope="module")
def old_card(tmp_path_factory):
    yield from container(tmp_path_factory)


@pytest.fixture(scope="module")
def new_card(tmp_path_factory):
    yield from container(tmp_path_factory)


def shake(box, pump):
    np.save(box.pi.dev / "vibration.npy", pump.vibration(3, seed=1))
    box.sh("sudo systemctl restart pumpwatch")


def soon(box, condition):
    return wait_until(lambda: time.sleep(0.5) or (condition(now := status(box)) and now), 240)


def events(box):
    lines = box.sh("pumpwatch log --json").splitlines()
    return {(event["id"], event["kind"], event["text"]) for event in map(json.loads, lines)}


def reset(box):
    """The alarm can be reset only when the pump has run well for a while."""
    soon(box, lambda _: "Reset the alarm" in box.sh("pumpwatch reset", check=False))
    wait_until(lambda: box.pi.pins.level(RELAY_PIN) == 1)


def check_still_latched(box, before):
    now = soon(box, lambda now: now["live"] and now["verdict"] == "normal")
    assert (now["alarm"], now["acknowledged"], now["relay"]) == ("alarm", False, False)
    assert (now["name"], now["alarm_cause"]) == ("P-101", before.status["alarm_cause"])
    assert (now["baseline"], now["learning"], now["problems"]) == ("pump", None, [])
    assert box.pi.pins.level(RELAY_PIN) == 0
    assert before.events <= events(box)
    assert show(box, "NRestarts") == "0", journal(box)


def test_an_alarm_latched_by_the_release_is_still_latched_after_the_upgrade(old_card):
    box = old_card
    box.path("/home/pi/release").mkdir()
    run("git", "archive", "--output", box.path("/home/pi/release.tar"), RELEASE, cwd=REPOSITORY)
    run("tar", "-xf", box.path("/home/pi/release.tar"), "-C", box.path("/home/pi/release"))
    packages, wheel, _ = MANUAL[0].splitlines()
    box.online(f"{packages}\ncd ../release\n{wheel}")
    (box.pi.dev / "pulses.npy").unlink()  # the release emulates no tachometer
    box.write(CONFIG, SETTINGS)
    box.boot()
    box.sh("sudo /opt/pumpwatch/bin/pumpwatch service install --boot")
    assert "invalid choice" in box.sh("pumpwatch backup x 2>&1", check=False)
    box.shut_down()
    box.boot()
    soon(box, lambda now: now["baseline"] == "pump" and now["relay"])
    shake(box, Pump(outer_race=0.8))
    box.status = soon(box, lambda now: now["alarm"] == "alarm")
    shake(box, Pump())
    soon(box, lambda now: now["verdict"] == "normal")
    box.events = events(box)
    box.shut_down()

    wheel, service = UPGRADE.splitlines()
    box.online(wheel)
    box.boot()
    print(f"\n{box.sh(service)}")
    check_still_latched(box, box)


def test_a_backup_leaves_the_service_running_and_is_its_owners_alone(old_card):
    box, pid = old_card, show(old_card, "MainPID")
    print(f"\n{box.sh(BACK_UP)}")
    assert box.sh("stat -c '%a %U' p101.backup") == "600 pi"
    assert show(box, "MainPID") == pid
    reset(box)


def test_a_card_that_never_had_a_network_installs_from_wheels(old_card, new_card):
    old_card.shut_down()
    old_card.online(MAKE_WHEELS)
    box = new_card
    shutil.copytree(old_card.path(f"{CHECKOUT}/wheels"), box.path(f"{CHECKOUT}/wheels"))
    box.boot()
    assert box.sh("command -v gcc pip", check=False) == ""
    box.sh(FROM_WHEELS.replace(" && sudo reboot", ""))
    box.sh("sudo reboot", check=False)  # it takes its own shell down
    box.await_reboot()
    wait_until(lambda: box.pi.pins.level(RELAY_PIN) == 1)
    print(f"\nWheels: {box.sh('du -sm wheels').split()[0]} MB")


def test_the_new_card_takes_the_backup_with_its_alarm_and_its_baseline(old_card, new_card):
    box, pid = new_card, show(new_card, "MainPID")
    shutil.copy(old_card.path(f"{CHECKOUT}/p101.backup"), box.path(CHECKOUT))
    assert "--replace" in box.sh("sudo pumpwatch restore p101.backup 2>&1", check=False)
    assert (show(box, "MainPID"), box.pi.pins.level(RELAY_PIN)) == (pid, 1)
    print(f"\n{box.sh(RESTORE)}")
    check_still_latched(box, old_card)
    assert box.sh(f"stat -c '%a %U %G' {CONFIG}") == "640 root pumpwatch"
    assert box.sh("sudo find /var/lib/pumpwatch ! -group pumpwatch -o -perm /007") == ""
    reset(box)
