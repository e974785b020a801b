import json
import time
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pumpwatch.agent.control.status import read_status
from pumpwatch.agent.storage.history import History
from pumpwatch.agent.storage.log import Log
from pumpwatch.agent.storage.schema import INDICATORS, WindowRow
from pumpwatch.agent.storage.state import State
from pumpwatch.agent.storage.summaries import LIKE_SPEED, combined, summary_of
from pumpwatch.diagnosis.assessment import Indicators
from pumpwatch.plant.messages import values_message
from pumpwatch.simulation.pump import Pump
from tests.agent.rig import HEALTHY, STOPPED


def window(rpm, size=1.0, time_s=0.0, verdict="normal"):
    states = ("ok", "baseline", "ok", "healthy", True)
    sizes = Indicators(rpm, bearing=size)
    return WindowRow(time_s, verdict, 0.9, *states, size, 0.1, 1, 3 * size, None, None, sizes)


def minute(rows):
    return combined([summary_of(row, True) for row in rows])


def test_indicators_are_of_the_prevailing_speed_and_the_level_of_all():
    stopped = [window(None, 99, verdict="stopped")] * 70
    found = minute(
        [window(1490, 1)] * 15 + [window(1510, 3)] * 15 + [window(2900, 7)] * 20 + stopped
    )
    assert (found.windows, found.running, found.windows_at_speed) == (120, 50, 30)
    assert (found.indicators.rpm, found.rpm_min, found.rpm_max) == (1500, 1490, 2900)
    assert (found.indicators.bearing, found.velocity_at_speed_mm_s, found.kurtosis) == (2, 2, 6)
    assert (found.velocity_mm_s, found.velocity_max_mm_s) == (4, 7)


@pytest.mark.parametrize(("known", "rpm", "size"), [(0, None, 1), (2, None, 1), (3, 1500, 5)])
def test_a_speed_that_is_seldom_found_is_not_relied_on(known, rpm, size):
    found = minute([window(1500, 5)] * known + [window(None)] * (10 - known)).indicators
    assert (found.rpm, found.bearing) == (rpm, size)


@given(st.lists(st.floats(300, 3_600), min_size=1, max_size=40))
def test_no_other_speed_has_more_windows_and_none_is_mixed_in(speeds):
    found = minute([window(rpm, rpm) for rpm in speeds])
    groups = [[rpm for rpm in speeds if low <= rpm <= low * LIKE_SPEED] for low in speeds]
    assert found.windows_at_speed == max(map(len, groups))
    means = [sum(group) / len(group) for group in groups if len(group) == found.windows_at_speed]
    assert any(found.indicators.bearing == pytest.approx(mean) for mean in means)


def test_history_gives_minutes_for_a_short_span_and_hours_for_a_long_one(tmp_path):
    start_s = (time.time() // 3_600 - 3) * 3_600
    with closing(Log(State(tmp_path), last_event_id=0)) as log:
        for index in range(62):
            rpm, size = (1500, 1) if index < 40 else (2900, 4)
            verdict = "stopped" if index == 61 else "normal"
            log.add_window(window(rpm, size, start_s + 60 * index, verdict))
            log.end_minute(clock_synced=True)
        assert log.flush()
    with History(State(tmp_path)) as history:
        assert [row.rpm for row in history.indicators(86_400)] == [1500] * 40 + [2900] * 21
        assert [*history.indicators(30 * 86_400, ["velocity_mm_s", "bearing", "ball"])] == [
            (start_s, 40, 1500, {"velocity_mm_s": 1, "bearing": 1, "ball": None}),
            (start_s + 3_600, 1, 2900, {"velocity_mm_s": 4, "bearing": 4, "ball": None}),
        ]


def test_a_faults_indicators_reach_the_status_mqtt_and_the_log(rig, cli, bundles):
    healthy = rig.start(model=bundles[0]).play(HEALTHY, 3).indicators
    rig.play(Pump(outer_race=0.8), 6)
    latest = values_message(read_status(rig.state))["indicators"]
    assert tuple(latest) == INDICATORS
    assert all(latest[name] is not None for name in ("shaft_mm_s", "change_db", "kurtosis"))
    assert latest["rpm"] == pytest.approx(2960, rel=0.01)
    assert latest["outer_race"] > max(healthy["outer_race"], latest["inner_race"])
    rig.stop()

    state = ("--state", rig.state.folder)
    row = json.loads(cli("log", "windows", "--json", "-n", 1, *state))
    assert {name: row[name] for name in INDICATORS} == latest
    assert json.loads(cli("log", "minutes", "--json", *state))["outer_race"] > 0
    for table in ("windows", "minutes", "hours"):
        assert "impacts_rms" in cli("log", table, "--indicators", *state)


def test_a_stopped_pump_or_agent_has_no_indicators(rig):
    assert set(rig.start(source="sensor").play(STOPPED, 2).indicators.values()) == {None}
    assert rig.play(HEALTHY, 8).indicators["rpm"]
    rig.stop()
    assert set(read_status(rig.state).indicators.values()) == {None}
