"""General figures: curves, bars, a scatter and a confusion matrix."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from pumpwatch.reports.chart import (
    BLUE,
    FAINT,
    GRID,
    INK,
    RED,
    SHAPES,
    Chart,
    add_legend,
    add_threshold,
    is_narrow,
    shown,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_DOTS = 300  # a group; more only make the file larger


def curves(
    series: Mapping[str, tuple[ArrayLike, ArrayLike]],
    *,
    x_label: str,
    y_label: str,
    y_range: tuple[float, float] | None = None,
    log_x: bool = False,
    thresholds: Mapping[str, float] | None = None,
) -> Chart:
    """A line through a few measured (x, y) for each name, such as a learning curve."""

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        handles = {
            name: axes.plot(x, y, marker=shape)[0]
            for (name, (x, y)), shape in zip(series.items(), cycle(SHAPES))
        }
        if log_x:
            axes.set_xscale("log")
            axes.minorticks_off()
            axes.xaxis.set_major_formatter("{x:g}")
        measured_at = sorted({value for x, _ in series.values() for value in np.ravel(x)})
        if len(measured_at) <= 10:
            axes.set_xticks(measured_at, [f"{value:g}" for value in measured_at])
        for name, value in (thresholds or {}).items():
            add_threshold(axes, value, name)
        if y_range:
            margin = (y_range[1] - y_range[0]) / 40  # so that a point at the limit is drawn whole
            axes.set_ylim(y_range[0] - margin, y_range[1] + margin)
        axes.set(xlabel=x_label, ylabel=y_label)
        if len(handles) > 1:
            add_legend(figure, handles)

    return Chart(draw, 300)


def bars(
    values: Mapping[str, float],
    *,
    label: str,
    highlight: Collection[str] | None = None,
    number: str = "{:.3g}",
    log: bool = False,
) -> Chart:
    """A bar for each name, top down. With `highlight`, the other names are grey."""

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        colours = [BLUE if highlight is None or name in highlight else FAINT for name in values]
        drawn = axes.barh(range(len(values)), list(values.values()), 0.68, color=colours, log=log)
        axes.bar_label(drawn, fmt=number, padding=4, fontsize=11)
        limit = 24 if is_narrow(figure) else 48
        axes.set_yticks(range(len(values)), [shown(name, limit) for name in values], color=INK)
        axes.set_xticks([])
        axes.minorticks_off()
        axes.margins(x=0.16)
        axes.set(xlabel=label, ylim=(len(values) - 0.4, -0.6))
        axes.spines["bottom"].set_visible(False)
        axes.grid(False)

    return Chart(draw, 36 + 23 * len(values))


def scatter(groups: Mapping[str, ArrayLike]) -> Chart:
    """Points [n, 2] by name, on axes with no meaning of their own, such as t-SNE's."""

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        handles = {}
        for (name, group), shape in zip(groups.items(), cycle(SHAPES)):
            points = np.asarray(group)
            x, y = points[:: len(points) // _MOST_DOTS + 1].T
            (handles[name],) = axes.plot(x, y, shape, alpha=0.8, markeredgewidth=0, markersize=6.5)
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color=GRID)
        add_legend(figure, handles)

    return Chart(draw, 340)


def confusion(counts: ArrayLike, *, actual: Sequence[str], judged: Sequence[str]) -> Chart:
    """Counts [actual, judged], shaded by share of the row: blue where right, red where wrong."""
    table = np.asarray(counts)
    shares = table / np.maximum(table.sum(axis=1, keepdims=True), 1)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for row, column in np.argwhere(table):
            share = shares[row, column]
            colour = BLUE if actual[row] == judged[column] else RED
            axes.bar(column, 1, 1, row - 0.5, color=colour, alpha=0.12 + 0.88 * share)
            ink = "white" if share > 0.6 else INK
            axes.text(column, row, f"{table[row, column]:g}", ha="center", va="center", color=ink)
        axes.set_xticks(
            range(len(judged)),
            [shown(name, 18) for name in judged],
            rotation=40,
            ha="right",
            rotation_mode="anchor",
            color=INK,
        )
        axes.set_yticks(range(len(actual)), [shown(name, 18) for name in actual], color=INK)
        right, bottom = len(judged) - 0.5, len(actual) - 0.5
        axes.hlines(np.arange(-0.5, bottom + 1), -0.5, right, GRID, clip_on=False, linewidth=1)
        axes.vlines(np.arange(-0.5, right + 1), -0.5, bottom, GRID, clip_on=False, linewidth=1)
        axes.set(xlabel="Judged as", ylabel="Labelled", xlim=(-0.5, right), ylim=(bottom, -0.5))
        axes.spines["bottom"].set_visible(False)
        axes.tick_params(length=0)
        axes.grid(False)

    return Chart(draw, 110 + 42 * len(actual))
