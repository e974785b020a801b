"""Many assessments over time, as one figure whose size does not depend on their number."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pumpwatch.diagnosis.assessment import CHANGED, NO_FINDING, NORMAL, STOPPED, Assessment
from pumpwatch.diagnosis.machine import ZoneLimits
from pumpwatch.reports.chart import GREEN, MUTED, RED
from pumpwatch.reports.page import Plot
from pumpwatch.reports.timeline import (
    Strips,
    Trace,
    health_trace,
    step_means,
    timeline,
    velocity_trace,
)
from pumpwatch.window import WINDOW_S, Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_STEPS = 480  # two pixels each on a desk
_MOST_STRIPS = 12
_VERDICT_COLOURS = {NORMAL: GREEN, NO_FINDING: MUTED, STOPPED: MUTED, CHANGED: MUTED}


@dataclass(frozen=True)
class AssessmentSeries:
    """What the figure needs of one recording's assessments: a value a window, NaN for none."""

    health: Floats
    velocity_mm_s: Floats
    verdicts: Sequence[str]
    probabilities: dict[str, Floats]

    @classmethod
    def of(cls, assessments: Sequence[Assessment]) -> AssessmentSeries:
        labels = dict.fromkeys(label for a in assessments for label in a.probabilities)
        return cls(
            np.array([a.health for a in assessments], float),
            np.array([a.level.velocity_mm_s for a in assessments], float),
            [a.verdict for a in assessments],
            {
                label: np.array([a.probabilities.get(label, 0) for a in assessments], float)
                for label in labels
            },
        )


def history_plot(all_series: Sequence[AssessmentSeries], limits_mm_s: ZoneLimits) -> Plot:
    """One recording runs along its time; several have an equal width each, in the order given."""
    sizes = np.array([len(series.verdicts) for series in all_series])
    firsts = np.cumsum(sizes) - sizes
    single = len(all_series) == 1
    if len(all_series) > _MOST_STEPS:
        starts = firsts[np.arange(_MOST_STEPS) * len(all_series) // _MOST_STEPS]
    else:
        each = min(_MOST_STEPS // len(all_series), sizes.max())
        starts = (firsts[:, None] + np.arange(each) * sizes[:, None] // each).ravel()

    def spread(values: list[Floats], worst: np.ufunc) -> tuple[Floats, Floats]:
        joined = np.concatenate(values)
        return step_means(joined, starts), worst.reduceat(joined, starts)

    health = spread([c.health for c in all_series], np.fmin)
    measured = bool(np.isfinite(health[0]).any())
    panels: list[Trace | Strips] = [health_trace(*health)] if measured else []
    velocity = spread([c.velocity_mm_s for c in all_series], np.fmax)
    if np.isfinite(velocity[0]).any():
        panels.append(velocity_trace(*velocity, limits_mm_s))
    verdicts = [verdict for series in all_series for verdict in series.verdicts]
    names = [name for name, _ in Counter(verdicts).most_common(_MOST_STRIPS)]
    given = np.array(verdicts, object)
    shares = {name: step_means((given == name).astype(float), starts) for name in names}
    panels.append(Strips("Verdict", shares, dict.fromkeys(names, RED) | _VERDICT_COLOURS))
    if probabilities := _probabilities(all_series, starts):
        panels.append(Strips("Fault model's probability", probabilities, {}))

    seconds = sizes[0] * WINDOW_S
    unit, per = ("min", 60) if seconds > 600 else ("s", 1)

    def label_time(axes: Axes, narrow: bool) -> None:
        axes.set_xlabel(f"Time, {unit}" if single else "Recording, in the order given")
        axes.locator_params("x", nbins=5 if narrow else 12, integer=not single, steps=[1, 2, 5, 10])

    first, last = (0, seconds / per) if single else (0.5, len(all_series) + 0.5)
    caption = "Health runs from 1, where the checks that could be made found nothing, to 0."
    caption = caption if measured else "Health was not measured."
    caption += " A strip darkens from 0 to 100%."
    if len(starts) < len(verdicts):
        caption += " Lines are means, shaded out to the worst window."
    if probabilities:
        caption += " The fault model runs only on windows that are not healthy."
    edges = np.linspace(first, last, len(starts) + 1)
    return Plot(timeline(edges, panels, label_time), "", caption)


def _probabilities(
    all_series: Sequence[AssessmentSeries], starts: NDArray[np.intp]
) -> dict[str, Floats]:
    labels = sorted({label for series in all_series for label in series.probabilities})
    means = {
        label: step_means(
            np.concatenate(
                [c.probabilities.get(label, np.zeros(len(c.verdicts))) for c in all_series]
            ),
            starts,
        )
        for label in labels
    }
    likeliest = sorted(labels, key=lambda label: -means[label].max())[:_MOST_STRIPS]
    return {label: means[label] for label in labels if label in likeliest}
