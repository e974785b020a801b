"""The log as charts over time: the overall condition, each indicator, and the events."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Literal

import numpy as np

from pumpwatch.agent.control.status import Status
from pumpwatch.agent.storage.history import History, IndicatorRow, Point, trend_step_s
from pumpwatch.agent.storage.schema import INDICATORS, Event
from pumpwatch.diagnosis.assessment import HEALTHY_FROM
from pumpwatch.plant.web.phrasing import kind_title
from pumpwatch.reports.chart import AMBER, BLUE, MUTED, PALETTE, RED
from pumpwatch.reports.interactive.plot import (
    ChartPanel,
    Curve,
    EventMarker,
    InteractivePlot,
    MarkerKind,
    StateSpan,
)
from pumpwatch.reports.wording import in_unit, label_title
from pumpwatch.window import Floats

_DAY_S = 86_400
SPANS_S = {
    "hour": 3_600,
    "day": _DAY_S,
    "week": 7 * _DAY_S,
    "month": 30 * _DAY_S,
    "year": 365 * _DAY_S,
    "all": 731 * _DAY_S,  # that the log keeps
}
_MINUTE_S, _HOUR_S = 60, 3_600
_GAP_STEPS = 1.75  # rows that are further apart have a stop or an outage between them
_EVENT_STEPS = 200  # markers of one kind that lie closer would cover each other
_EVENT_CHARS = 140
_MARKED = (
    *("alarm", "warning", "cleared", "reset", "shelve", "capture"),
    *("label", "model", "baseline", "settings", "fault"),
)
# Each panel's title, the range that it always shows, and its indicators. One that is not listed
# gets a panel of its own.
_PANELS: list[tuple[str, tuple[float, float] | None, dict[str, str]]] = [
    (
        "Velocity at the prevailing speed, mm/s",
        (0, 1),
        {
            "velocity_mm_s": "Overall",
            "shaft_mm_s": "Shaft speed",
            "twice_shaft_mm_s": "Twice shaft speed",
            "vane_pass_mm_s": "Vane pass",
        },
    ),
    (
        "Depth of bearing impacts",
        (0, 1),
        {
            "bearing": "Any part",
            "outer_race": "Outer race",
            "inner_race": "Inner race",
            "ball": "Ball",
        },
    ),
    ("Acceleration of the impacts", (0, 0), {"impacts_rms": "Impacts"}),
    ("Kurtosis", (2, 5), {"kurtosis": "Kurtosis"}),
    ("Change from the baseline, dB", (-3, 6), {"change_db": "Change"}),
    ("Shaft speed, rpm", (0, 0), {"rpm": "Speed"}),
]
_LOUD: dict[str, MarkerKind] = {"alarm": "alarm", "warning": "warning", "fault": "warning"}
_STYLES: list[Literal["solid", "dash", "dot", "dashdot"]] = ["solid", "dash", "dot", "dashdot"]

EventDescriber = Callable[[Event], tuple[str, str | None]]
"""Gives an event's text, and the address that its marker opens."""


def trend_plot(
    history: History, status: Status, span_s: float, describe: EventDescriber, *, full: bool
) -> InteractivePlot | None:
    """The last `span_s`, or None if nothing was logged in it. `full` adds indicators and zoom."""
    span_s = history.logged_span_s(span_s)  # so that a young log is drawn in detail
    if not (points := history.trend(span_s)):
        return None
    step_s = trend_step_s(span_s)
    end_s = max(time.time(), points[-1].time_s + _MINUTE_S)  # a replay runs ahead of the clock
    start_s = max(end_s - span_s, min(points[0].time_s - step_s / 2, end_s - span_s / 6))
    panels = _condition_panels(points, step_s, status, full)
    caption = "Point at a marker to read its event. Lines have gaps where nothing was measured."
    if full:
        row_s = _HOUR_S if step_s >= _HOUR_S else _MINUTE_S
        panels[2:2] = _indicator_panels(history.indicators(span_s), row_s, status.unit)
        caption += " Indicators are means over a minute or an hour, at its prevailing speed."
    events = history.find_events(_MARKED, since_s=start_s)
    return InteractivePlot(
        "",
        caption,
        "date",
        (_wall_s(start_s), _wall_s(end_s)),
        [panel for panel in map(_without_empty_curves, panels) if panel.curves],
        events=_markers([e for e in events if e.time_s <= end_s], end_s - start_s, describe),
        states=_states(points, step_s),
        zoom=full,
    )


def _condition_panels(
    points: Sequence[Point], step_s: float, status: Status, full: bool
) -> list[ChartPanel]:
    x, columns = _with_gaps(np.array([point[:-1] for point in points], float), step_s)
    health, worst, velocity, highest, rms, temperature, _ = columns
    _, zone_c, zone_d = status.machine.limits_mm_s
    panels = [
        ChartPanel(
            "Health",
            x,
            [Curve("Worst", worst, BLUE, "faint"), Curve("Mean", health)],
            (0, 1),
            [(HEALTHY_FROM, "healthy", MUTED)],
        ),
        ChartPanel(
            "Velocity, mm/s",
            x,
            [Curve("Worst", highest, BLUE, "faint"), Curve("Mean", velocity)],
            (0, 1.1 * zone_d),
            [(zone_c, "zone C", AMBER), (zone_d, "zone D", RED)],
        ),
        ChartPanel(in_unit("Acceleration RMS", status.unit), x, [Curve("RMS", rms)], (0, 0)),
        ChartPanel("Temperature, °C", x, [Curve("Temperature", temperature)], (20, 60)),
    ]
    if np.isfinite(velocity).any() and not full:
        del panels[2]
    return panels


def _indicator_panels(
    rows: Iterable[IndicatorRow], row_s: float, unit: str | None
) -> list[ChartPanel]:
    numbers = ((row.time_s, *row.values.values()) for row in rows)
    table = np.fromiter(numbers, (float, 1 + len(INDICATORS)))
    x, columns = _with_gaps(table, row_s)
    values = dict(zip(INDICATORS, columns, strict=True))
    others = [name for name in INDICATORS if not any(name in names for *_, names in _PANELS)]
    layout = _PANELS + [(label_title(name), None, {name: label_title(name)}) for name in others]
    return [
        ChartPanel(
            in_unit(title, unit if "impacts_rms" in names else None),
            x,
            [
                Curve(shown, values[name], colour, style)
                for (name, shown), colour, style in zip(
                    names.items(), PALETTE, _STYLES, strict=False
                )
            ],
            at_least,
        )
        for title, at_least, names in layout
    ]


def _with_gaps(table: Floats, step_s: float) -> tuple[Floats, Floats]:
    """Wall-clock times and the other columns, with NaN put in wherever rows are missing."""
    before = np.flatnonzero(np.diff(table[:, 0]) > _GAP_STEPS * step_s)
    gaps = np.full((before.size, table.shape[1]), np.nan)
    gaps[:, 0] = table[before, 0] + step_s
    table = np.insert(table, before + 1, gaps, axis=0)
    # When summer time ends the clock goes back, and the chart needs times that never fall.
    return np.maximum.accumulate([_wall_s(at_s) for at_s in table[:, 0].tolist()]), table[:, 1:].T


def _wall_s(time_s: float) -> float:
    return time_s + time.localtime(time_s).tm_gmtoff


def _without_empty_curves(panel: ChartPanel) -> ChartPanel:
    return replace(panel, curves=[c for c in panel.curves if np.isfinite(c.values).any()])


def _states(points: Sequence[Point], step_s: float) -> list[StateSpan]:
    spans: list[StateSpan] = []
    for point in points:
        start = _wall_s(point.time_s) - (step_s - _MINUTE_S) / 2
        kind: Literal["alarm", "warning", "idle"] = "idle"
        if point.alarm != "ok":
            kind = "alarm" if point.alarm == "alarm" else "warning"
        elif point.running >= 0.5:
            continue
        end = start + step_s
        if spans and spans[-1].kind == kind and start - spans[-1].end < step_s / 2:
            start = spans.pop().start
        spans.append(StateSpan(start, end, kind))
    return spans


def _markers(events: Sequence[Event], span_s: float, describe: EventDescriber) -> list[EventMarker]:
    """A marker for each event or, if there are too many, for the first of a kind in each step."""

    def place(event: Event) -> tuple[str, float]:
        kind, step = _LOUD.get(event.kind, "other"), event.time_s // (span_s / _EVENT_STEPS)
        return kind, step if len(events) > _EVENT_STEPS else event.id

    markers, ordered = [], sorted(events, key=lambda event: (place(event), event.id))
    for _, (first, *rest) in groupby(ordered, place):
        text, link = describe(first)
        text = text if len(text) <= _EVENT_CHARS else text[:_EVENT_CHARS] + "…"
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(first.time_s))
        more = f" And {len(rest)} more." if rest else ""
        said = f"{kind_title(first.kind)}, {when}. {text}{more}"
        markers.append(
            EventMarker(_wall_s(first.time_s), _LOUD.get(first.kind, "other"), said, link)
        )
    return markers
