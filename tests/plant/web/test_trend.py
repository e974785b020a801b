"""The trends that the page draws from the log."""

import time
from contextlib import closing
from datetime import UTC, datetime
from sqlite3 import connect

import numpy as np
import pytest

from pumpwatch.agent.storage.log import insert_rows
from pumpwatch.agent.storage.migrations import migrate
from pumpwatch.agent.storage.schema import INDICATORS, Summary
from pumpwatch.diagnosis.assessment import Indicators
from pumpwatch.plant.web import trend
from tests.plant.web.pages import alarm_id, charts, curve


def log_rows(state, times_s, table="minutes", dip_at=None):
    sizes = Indicators(*range(1, len(Indicators._fields) + 1))
    row = Summary(0, 120, 120, 0.9, 0.9, 2, 2, 0.1, None, 0, "normal", None, True)
    row = row._replace(velocity_at_speed_mm_s=100, kurtosis=101, indicators=sizes)
    rows = [row._replace(time_s=float(at_s)) for at_s in times_s]
    if dip_at:
        rows[dip_at] = rows[dip_at]._replace(health_min=0.1, worst_alarm=2)
    with closing(connect(state.log)) as db, db:
        migrate(db)
        insert_rows(db, table, rows)


@pytest.mark.parametrize("span", trend.SPANS_S)
def test_a_trend_keeps_a_short_dip_and_leaves_an_outage_blank(state, client, span):
    span_s = trend.SPANS_S[span]
    table, row_s = ("hours", 3_600) if span_s > 7 * 86_400 else ("minutes", 60)
    times_s = list(time.time() - np.arange(span_s - row_s, 0, -row_s))
    del times_s[len(times_s) // 2 : 3 * len(times_s) // 4]
    log_rows(state, times_s, table, dip_at=5)
    (chart,) = charts(client.get(f"/trends?span={span}"))
    assert np.nanmin(curve(chart, "Health", "Worst")[1]) == pytest.approx(0.1)
    assert [part["kind"] for part in chart["states"]] == ["alarm"]
    for title in ("Health", "Kurtosis"):
        x, y = curve(chart, title)
        (gap,) = np.flatnonzero(np.isnan(y))
        assert x[gap + 1] - x[gap] == pytest.approx(span_s / 4, rel=0.1)


def test_every_indicator_has_a_trend_and_crowded_events_are_counted(state, client, log_event):
    log_rows(state, [time.time() - 120])
    log_event("first")
    with closing(connect(state.log)) as db, db:
        columns = "time_s, kind, text, alarm, clock_synced"
        for _ in range(8):
            db.execute(f"INSERT INTO events ({columns}) SELECT {columns} FROM events")
    (chart,) = charts(client.get("/trends"))
    drawn = {
        curve(chart, p["title"], c["name"])[1][0] for p in chart["panels"] for c in p["curves"]
    }
    assert drawn >= {*range(1, len(INDICATORS) - 1), 100, 101}
    (marker,) = chart["events"]
    assert (marker["link"], marker["text"].endswith("First And 255 more.")) == ("/events/1", True)


def test_an_empty_range_says_where_the_log_ends(state, client):
    log_rows(state, [time.time() - 3 * 86_400])
    assert "Nothing was logged in the last day. The log ends on 20" in client.get("/trend").text
    assert charts(client.get("/trends"))


@pytest.mark.parametrize("span", ["month", "year"])
def test_a_long_trend_of_a_young_log_shows_its_alarm(alarmed, client, span):
    (chart,) = charts(client.get(f"/trend?span={span}"))
    assert np.ptp(chart["x_range"]) < 3_600
    assert chart["states"][-1]["kind"] == "alarm"
    assert f"/events/{alarm_id(alarmed)}" in [event["link"] for event in chart["events"]]


@pytest.mark.parametrize(("month", "hour"), [(1, 13), (7, 14)])
def test_the_trends_axis_follows_daylight_saving(state, client, monkeypatch, request, month, hour):
    request.addfinalizer(lambda: (monkeypatch.undo(), time.tzset()))
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
    time.tzset()
    noon_s = datetime(2025, month, 15, 12, tzinfo=UTC).timestamp()
    monkeypatch.setattr(time, "time", lambda: noon_s + 300)
    log_rows(state, [noon_s])
    (chart,) = charts(client.get("/trend"))
    assert curve(chart, "Health")[0][0] % 86_400 == hour * 3_600
