"""`train --report`."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pumpwatch.diagnosis.assessment import NORMAL
from pumpwatch.diagnosis.measure.features import FEATURES, NAMES, columns_of
from pumpwatch.reports import figures, signals
from pumpwatch.reports.chart import BLUE, FAINT, Chart
from pumpwatch.reports.page import Banner, Block, Plot, ReportSection, ReportTable, write_page
from pumpwatch.reports.wording import sentence
from pumpwatch_training.evaluation import plots
from pumpwatch_training.evaluation.assumptions import facts_assumed
from pumpwatch_training.evaluation.cross_validation import Evaluation
from pumpwatch_training.evaluation.learning_curve import learning_curve
from pumpwatch_training.fitting.folds import make_folds
from pumpwatch_training.fitting.recipes import Fitted, rfe_ranks
from pumpwatch_training.training import Trained
from pumpwatch_training.windows import Progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PICTURED = 80  # windows a class; t-SNE is slow, and more marks only hide each other
_MOST_BARS, _MOST_GROUPS = 16, 8
_FEATURES = {feature.name: feature for feature in FEATURES}
_FAMILIES = {
    "band": "Band levels",
    "wide": "Wide band levels",
    "waveform": "Time statistics",
    "tone": "Shaft, vane tones",
    "line": "Bearing lines",
    "wavelet": "Wavelet energies",
    "tfen": "TfEn",
    "tfen_variant": "Variants of TfEn",
    "mode_share": "Mode energies",
}


def write_report(path: Path, trained: Trained, subtitle: str, progress: Progress) -> None:
    curve = learning_curve(trained.table, trained.bundle.recipe, trained.evaluation, progress)
    fitted = trained.fitted
    sections = [
        ReportSection("", [*_conclusion(trained), *trained.table.cautions, *trained.table.notes]),
        facts_assumed(trained.table),
        _confusion(trained),
        _learning(curve, healthy_only=fitted is None),
        _ranking(trained, fitted) if fitted else _baseline(trained),
        _tsne(trained),
        _data(trained),
    ]
    write_page(path, "Training report", sections, subtitle=subtitle)


def _conclusion(trained: Trained) -> list[Block]:
    evaluation = trained.evaluation
    trust = evaluation.trust.doubting(trained.table.cautions)
    advice = ""
    if trust.caution:
        advice = "Check the labels, and record more of each class, at every duty."
    elif "stretches" in evaluation.folds.held_out.values():
        advice = "Add a second recording of each class for a better estimate."
    what = "balanced accuracy" if trained.fitted else f"judged {NORMAL}"
    method = f"{evaluation.accuracy:.1%} {what}, on {len(evaluation.labels):,} held-out windows. "
    method += evaluation.folds.describe()
    if not trained.fitted:
        method += " There were no faults to test on, so this measures false alarms only."
    return [Banner(trust.headline, sentence(trust.findings), advice, trust.tone), method]


def _confusion(trained: Trained) -> ReportSection:
    evaluation, classes = trained.evaluation, trained.table.classes
    shown = [
        (
            evaluation.verdicts,
            f"As the agent judges: {evaluation.accuracy:.1%}",
            "A window that is abnormal but like no trained fault is unknown, and counts as wrong.",
        )
    ]
    if trained.fitted:
        shown.append(
            (
                evaluation.forced,
                f"When the models must choose: {evaluation.forced_accuracy:.1%}",
                "The two models alone, as the papers test theirs.",
            )
        )
    return ReportSection(
        "Confusion matrix",
        [
            Plot(
                plots.confusion(evaluation.labels, predicted, classes),
                title,
                note,
                len(classes) <= 6,
            )
            for predicted, title, note in shown
        ],
    )


def _learning(curve: dict[int, Evaluation], *, healthy_only: bool) -> ReportSection:
    series = {"As the agent judges": [point.accuracy for point in curve.values()]}
    if healthy_only:
        chart = plots.learning(list(curve), series, f"Judged {NORMAL}, %")
    else:
        series["When the models must choose"] = [point.forced_accuracy for point in curve.values()]
        chart = plots.learning(list(curve), series)
    caption = (
        "Training was repeated on fewer windows, drawn at random within each fold. If the curve "
        "still rises at its right end, more recordings should help."
    )
    caption = caption if len(curve) > 1 else plots.ONE_POINT
    return ReportSection("Learning curve", [Plot(chart, "", caption)])


def _ranking(trained: Trained, fitted: Fitted) -> ReportSection:
    ranks, used = fitted.ranking, [NAMES[column] for column in fitted.columns]
    text = f"Selected: {fitted.selected}."
    if not ranks:
        table = trained.table.thinned(_PICTURED)
        found = rfe_ranks(table.rows[:, fitted.columns], table.labels, make_folds(table).splits)
        ranks = dict(zip(used, found.tolist(), strict=True))
        text += " This recipe does not use RFE; the ranking only shows which inputs tell most."
    text += " Recursive feature elimination drops the least useful features in rounds. Rank 1,"
    blocks: list[Block] = [f"{text} in blue, is left at the end; the highest rank went first."]
    if len(ranks) <= _MOST_BARS:
        blocks.append(Plot(plots.ranking(ranks, [n for n in ranks if ranks[n] == 1]), ""))
    else:
        blocks += _long_ranking(ranks)
    return ReportSection("RFE ranking", blocks)


def _long_ranking(ranks: dict[str, int]) -> list[Block]:
    """A ranking too long for a bar each: counts by kind, bands by frequency, the rest by name."""
    kinds = {name: _FAMILIES.get(_FEATURES[name].family, "Others") for name in ranks}
    best = Counter(kinds[name] for name in ranks if ranks[name] == 1)
    by_kind = {f"{kind}, of {count}": best[kind] for kind, count in Counter(kinds.values()).items()}
    bands = {_FEATURES[name].hz: rank for name, rank in ranks.items() if _FEATURES[name].hz}
    others = [name for name in ranks if not _FEATURES[name].hz]
    rows = [
        [str(rank), ", ".join(name for name in others if ranks[name] == rank)]
        for rank in sorted({ranks[name] for name in others})
    ]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        colours = [BLUE if rank == 1 else FAINT for rank in bands.values()]
        axes.scatter(list(bands), list(bands.values()), 14, colours, linewidths=0)
        axes.set(xlabel="Frequency, Hz", ylabel="Rank", yticks=sorted(set(bands.values())))
        axes.invert_yaxis()

    chart = figures.bars(by_kind, label="Features of rank 1")
    return [
        Plot(chart, "By kind", half=True),
        *([Plot(Chart(draw, chart.height_px), "Band levels", half=True)] if bands else []),
        ReportTable(["Rank", "The other features"], rows),
    ]


def _baseline(trained: Trained) -> ReportSection:
    baseline = trained.bundle.baseline
    chart = signals.spectrum(
        *baseline.spectrum_at(None), unit=baseline.unit, baseline=None, markers_hz={}
    )
    text = (
        "With no faults to tell apart there is no RFE ranking. This is the spectrum of the healthy "
        "duty that was recorded longest."
    )
    return ReportSection("Baseline", [text, Plot(chart, "")])


def _tsne(trained: Trained) -> ReportSection:
    table = trained.table.thinned(_PICTURED)
    if trained.fitted:
        chart = plots.tsne(table.rows[:, trained.fitted.columns], table.labels, table.classes)
        return ReportSection(
            "t-SNE of the selected features", [Plot(chart, "", plots.TSNE_CAPTION)]
        )
    rows = table.rows[:, columns_of("band")]
    groups = np.array([table.recordings[index].path.name for index in table.recording_index])
    if len(set(groups)) > _MOST_GROUPS:
        groups = table.labels
    chart = plots.tsne(rows[:, np.isfinite(rows).all(axis=0)], groups, sorted(set(groups.tolist())))
    return ReportSection("t-SNE of the band levels", [Plot(chart, "", plots.TSNE_CAPTION)])


def _data(trained: Trained) -> ReportSection:
    table, evaluation = trained.table, trained.evaluation
    rows = []
    for label in table.classes:
        recordings = [recording for recording in table.recordings if recording.label == label]
        right = np.mean(evaluation.verdicts[evaluation.labels == label] == label)
        counts = (len(recordings), np.sum(table.labels == label))
        rows.append(
            [label, *(f"{n:,}" for n in counts), f"{right:.1%}", evaluation.folds.held_out[label]]
        )
    about = trained.bundle.describe().items()
    facts = [
        [name, value] for name, value in about if name not in (*trained.bundle.summary, "Caution")
    ]
    return ReportSection(
        "The data and the bundle",
        [
            ReportTable(["Label", "Recordings", "Windows", "Right", "Held out"], rows, [1, 2, 3]),
            ReportTable(facts[0], facts[1:]),
        ],
    )
