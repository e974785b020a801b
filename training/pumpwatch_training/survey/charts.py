"""The figures of a survey: a size over time at each point, and one point's spectra."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import cycle

from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pumpwatch.reports.chart import (
    BLUE,
    INK,
    MUTED,
    PALETTE,
    SHAPES,
    Chart,
    add_legend,
    add_threshold,
    is_narrow,
)
from pumpwatch_training.survey.points import SPECTRUM_HZ, JudgedVisit
from pumpwatch_training.survey.pumps import day

_MOST_MARKED = 40  # readings in a line
_TALLEST = 0.35  # of the waterfall's height
_TICKS_HZ = {10: "10", 30: "30", 100: "100", 300: "300", 1000: "1k", 3000: "3k"}

Values = Sequence[tuple[float, float]]
"""Unix times, each with its value."""


def trend(points: Mapping[str, Values], limits: Mapping[str, float] | None = None) -> Chart:
    """A line for each point, the first in bold. A limit is shown once a value is half of it."""

    def draw(figure: Figure) -> None:
        axes, handles = figure.subplots(), {}
        styles = zip(points.items(), cycle(SHAPES), cycle(PALETTE))
        for index, ((name, values), shape, colour) in enumerate(styles):
            days = date2num([datetime.fromtimestamp(time_s) for time_s, _ in values])  # type: ignore[no-untyped-call]
            (handles[name],) = axes.plot(
                days,
                [value for _, value in values],
                color=colour,
                marker=shape if len(values) <= _MOST_MARKED else "",
                markersize=3.5 if index else 5,
                linewidth=1 if index else 2.2,
                zorder=2 if index else 3,
            )
        top = max(value for values in points.values() for _, value in values)
        for name, limit in (limits or {}).items():
            if top > limit / 2:
                add_threshold(axes, limit, name)
        axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
        axes.yaxis.set_major_locator(MaxNLocator(5))
        dates = AutoDateLocator(minticks=2, maxticks=5)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(dates)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(dates))  # type: ignore[no-untyped-call]
        add_legend(figure, handles)

    return Chart(draw, 260)


def waterfall(visits: Sequence[JudgedVisit]) -> Chart:
    """Spectra on one linear scale, the oldest in front. Those with a finding are named so."""
    tallest = max(float(each.spectrum.max()) for each in visits) or 1.0
    height = max(_TALLEST * len(visits), 1.5)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for row, each in enumerate(visits):
            hz, heights = SPECTRUM_HZ[: each.spectrum.size], row + each.spectrum * height / tallest
            latest = each is visits[-1]
            colour = INK if latest else BLUE if each.learned else MUTED
            axes.plot(hz, heights, color=colour, linewidth=1.3 if latest else 0.8)
        labels = [_label(each, short=is_narrow(figure)) for each in visits]
        axes.set_yticks(range(len(visits)), labels)
        axes.set_xscale("log")
        axes.set_xticks(list(_TICKS_HZ), list(_TICKS_HZ.values()))
        axes.minorticks_off()
        top_hz = SPECTRUM_HZ[max(each.spectrum.size for each in visits) - 1]
        axes.set(xlabel="Frequency, Hz", xlim=(SPECTRUM_HZ[0], top_hz), ylim=(-0.3, None))
        axes.grid(False)

    return Chart(draw, 150 + 16 * len(visits))


def _label(each: JudgedVisit, *, short: bool) -> str:
    severity = "" if each.whole.severity == "ok" or short else f"{each.whole.severity}, "
    return severity + day(each.visit.time_s)
