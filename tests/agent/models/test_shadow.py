"""A model in the shadow, beside the real agent's."""

import json

import pytest

from pumpwatch.agent.control.status import read_status
from pumpwatch.agent.models import installation
from pumpwatch.agent.storage.history import History
from pumpwatch.agent.storage.inventory import model_path, read_inventory
from pumpwatch.diagnosis.assessor import Assessor
from pumpwatch.diagnosis.bundle import load_bundle
from pumpwatch.errors import PumpwatchError
from pumpwatch.simulation.pump import Pump
from tests.agent.rig import HEALTHY, STOPPED, Rig, Scaled, events, healthy_bundle

WORN = Pump(impeller=0.6)


def story(rig):
    for pump, seconds in ((HEALTHY, 5), (WORN, 10), (STOPPED, 2)):
        rig.play(pump, seconds)
    rig.stop()
    with History(rig.state) as history:
        return [row._replace(time_s=0) for row in history.windows()]


def test_the_shadow_changes_nothing_and_foretells_what_the_model_does(demo_bundle, tmp_path, cli):
    plain, shadowed, ruled = (Rig(tmp_path / name) for name in "abc")
    shadowed.start()
    place = ("--state", shadowed.state.folder)
    assert "in the shadow" in cli("model", "install", "--shadow", demo_bundle, *place)
    current, future = story(plain.start()), story(ruled.start(model=demo_bundle))
    assert story(shadowed) == current
    assert read_inventory(shadowed.state).models == ()

    shadow = json.loads(cli("status", "--json", *place))["shadow"]
    named = sum(row.verdict == "impeller" for row in future)
    assert named > 10
    assert sum(d["windows"] for d in shadow["differences"] if d["shadow"] == "impeller") == named
    assert (shadow["windows"], shadow["differing"]) == (30, named)
    for side, rig in (("current", plain), ("shadow", ruled)):
        assert shadow["raised"][side] == {
            k: len(events(rig.state, k)) for k in ("warning", "alarm")
        }
    assert shadow["raised"]["shadow"] != shadow["raised"]["current"]
    assert "impeller (" in cli("model", "shadow", *place)
    assert f"differs in {named} of 30" in cli("status", *place)


def test_it_outlasts_a_restart_and_is_promoted_or_stopped(rig, bundles, cli):
    first, second = (load_bundle(path).id for path in bundles)
    place = ("--state", rig.state.folder)
    rig.start(model=bundles[0]).play(HEALTHY, 1)
    with pytest.raises(PumpwatchError, match="in force already"):
        installation.install(rig.state, bundles[0], shadow=True)
    with pytest.raises(PumpwatchError, match="No model is in the shadow"):
        cli("model", "promote", *place)
    installation.install(rig.state, bundles[1], shadow=True)
    rig.play(HEALTHY, 2)
    rig.start().play(HEALTHY, 2)
    rig.stop()
    assert read_status(rig.state).shadow["windows"] == 8
    assert "Ended the shadow" in cli("model", "shadow", "--stop", *place)
    assert not model_path(rig.state, second).exists()

    installation.install(rig.state, bundles[1], shadow=True)
    assert rig.start().play(HEALTHY, 1).bundle == first
    cli("model", "promote", *place)
    status = rig.play(HEALTHY, 1)
    assert (status.bundle, status.shadow) == (second, None)


def test_the_count_begins_again_against_another_model(rig, bundles):
    rig.start()
    installation.install(rig.state, bundles[0], shadow=True)
    rig.play(HEALTHY, 5)
    installation.install(rig.state, bundles[1])
    shadow = rig.play(HEALTHY, 1).shadow
    assert (shadow["against"], shadow["windows"]) == (load_bundle(bundles[1]).id, 1)


@pytest.mark.parametrize("failure", ["damaged", "unfit", "crashing"])
def test_a_failing_shadow_says_so_and_disturbs_nothing(rig, bundles, failure, monkeypatch):
    rig.start().stop()
    bundles[0].write_bytes(healthy_bundle(unit=None if failure == "unfit" else "g"))
    installation.install(rig.state, bundles[0], shadow=True)
    if failure == "damaged":
        next(rig.state.models.iterdir()).write_text("rubbish")
    if failure == "crashing":
        judge = Assessor.judge
        monkeypatch.setattr(Assessor, "judge", lambda a, m: 1 / 0 if a.bundle else judge(a, m))
    status = rig.start().play(HEALTHY, 2)
    assert "is not judging" in status.shadow["problem"]
    assert (status.relay, status.monitor, status.problems) == (True, "ok", [])


def test_a_sudden_fall_that_stands_is_the_shadows_too(rig, bundles):
    dry = Scaled(HEALTHY, 0.35)
    rig.start(model=bundles[0]).play(HEALTHY, 5)
    assert "dry running" in rig.play(dry, 4).reason
    installation.install(rig.state, bundles[1], shadow=True)
    assert rig.play(dry, 2).shadow["differing"] == 0
    shadow = rig.start().play(dry, 2).shadow
    assert (shadow["windows"] > 4, shadow["differing"]) == (True, 0)
