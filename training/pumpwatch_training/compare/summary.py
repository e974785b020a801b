"""A comparison in words and tables, for the terminal and the report alike."""

from dataclasses import dataclass
from textwrap import fill

import numpy as np

from pumpwatch.cli.text import print_table
from pumpwatch.diagnosis.measure.features import LIGHT_CEEMD, MODES, PAPER_CEEMD
from pumpwatch.plain import plain
from pumpwatch_training.compare.comparison import Comparison
from pumpwatch_training.compare.contenders import SELECTIONS, entropy_method, recipe_method
from pumpwatch_training.compare.published import PUBLISHED, PUBLISHED_SIZES
from pumpwatch_training.compare.rivals import (
    FULL,
    LIGHT,
    LIGHT_TFEN,
    PAPER_ITERATIONS,
    PAPER_TFEN,
    PAPER_TRIALS,
    PEER,
    TFEN,
)
from pumpwatch_training.evaluation.trust import Trust, trust_in
from pumpwatch_training.fitting.recipes import RECIPES

_COLUMNS = 79
NO_NETWORKS = (
    "The paper's three networks were not run, because PyTorch is not installed. To add them, run "
    'this in the pumpwatch folder: pip install ".[networks]"'
)


@dataclass(frozen=True)
class ResultTable:
    """A table whose first column is names, and the others numbers."""

    title: str
    header: list[str]
    rows: list[list[str]]
    note: str


def print_summary(comparison: Comparison) -> None:
    print(fill(plain(trust(comparison).sentence), _COLUMNS))
    for make in (recipes, entropies, by_size, beside_the_paper, times, decompositions):
        table = make(comparison)
        print(f"\n{table.title}")
        columns = list(zip(table.header, *table.rows, strict=True))
        figures = [[cell.rjust(max(map(len, cells))) for cell in cells] for cells in columns[1:]]
        print_table(zip([f"  {name}" for name in columns[0]], *figures, strict=True))
        print(fill(table.note, _COLUMNS))
    print(f"\n{conclusion(comparison)}.")
    print(fill(plain(caveat(comparison)), _COLUMNS))


def recipes(comparison: Comparison) -> ResultTable:
    rows = [
        [
            recipe,
            *(_percent(comparison, recipe_method(recipe, agent=agent)) for agent in (False, True)),
        ]
        for recipe in RECIPES
    ]
    return ResultTable(
        "The recipes of pumpwatch train, balanced accuracy in %",
        ["Recipe", "Must choose", "As the agent judges"],
        rows,
        "The papers make a model choose a trained class, and so do the other tables. The agent "
        "may also say unknown, which counts as wrong.",
    )


def entropies(comparison: Comparison) -> ResultTable:
    rows = [
        [entropy, *(_percent(comparison, entropy_method(entropy, how)) for how in SELECTIONS)]
        for entropy in comparison.sample.entropies
    ]
    return ResultTable(
        "Entropies and selections, balanced accuracy in %",
        [f"Of {MODES} modes", *SELECTIONS],
        rows,
        "All use the TfEn paper's RBF SVM, with C = 1.5. The tfen recipe tunes it by grid search.",
    )


def by_size(comparison: Comparison) -> ResultTable:
    """At the sizes that double, and the largest. `beside_the_paper` has those between."""
    sizes = [n for n in comparison.sizes[:-1] if n.bit_count() == 1] + comparison.sizes[-1:]
    methods = [
        *map(entropy_method, comparison.sample.entropies),
        *comparison.networks,
        *map(recipe_method, RECIPES),
    ]
    return ResultTable(
        "Balanced accuracy in %, by training windows a class",
        ["Method", *map(str, sizes)],
        [[method, *(_percent(comparison, method, size) for size in sizes)] for method in methods],
        "Training windows are drawn at random within each fold, and the test windows stay the "
        "same.",
    )


def beside_the_paper(comparison: Comparison) -> ResultTable:
    def ours(method: str, size: int) -> str:
        folds = comparison.predictions.get(size)
        return _percent(comparison, method, size) if folds and method in folds[0].predicted else "-"

    rows = []
    for method, published in PUBLISHED.items():
        rows.append([method, *(ours(method, size) for size in PUBLISHED_SIZES)])
        rows.append(["  in the paper", *(f"{percent:.1f}" for percent in published)])
    notes = ["The paper's figures are for other data, its own samples."]
    if (most := comparison.sizes[-1]) < PUBLISHED_SIZES[-1]:
        notes.append(f"Here no fold had more than {most} a class to train on.")
    if not comparison.networks:
        notes.append(NO_NETWORKS)
    return ResultTable(
        "Beside the TfEn paper's Table 5, in %, by training windows a class",
        ["Method", *map(str, PUBLISHED_SIZES)],
        rows,
        " ".join(notes),
    )


def times(comparison: Comparison) -> ResultTable:
    return ResultTable(
        "Time for a window on one core",
        ["Feature", "ms"],
        [[name, f"{1e3 * time_s:,.2f}"] for name, time_s in comparison.times_s.items()],
        f"The median. An entropy's time is for all {MODES} modes, without the CEEMD.",
    )


def decompositions(comparison: Comparison) -> ResultTable:
    settings = (
        ("Light", *LIGHT_CEEMD[:2], LIGHT, LIGHT_TFEN),
        ("The tfen recipe", *PAPER_CEEMD[:2], FULL, TFEN),
        ("EMD-signal", PAPER_TRIALS, PAPER_ITERATIONS, PEER, PAPER_TFEN),
    )
    rows = [
        [
            f"{name}: {trials} trials, {sifts} sifts",
            f"{1e3 * comparison.times_s[timed]:,.1f}",
            _percent(comparison, entropy_method(entropy)),
        ]
        for name, trials, sifts, timed, entropy in settings
        if timed in comparison.times_s
    ]
    note = "The default recipe and the baseline use the light setting."
    if PEER in comparison.times_s:
        note += (
            " EMD-signal stops sifting sooner if it converges. It decomposes its noise for each "
            "window, and pumpwatch once, beforehand."
        )
    return ResultTable(
        "The light CEEMD against the paper's setting",
        ["Decomposition", "ms a window", "TfEn and RFE, %"],
        rows,
        note,
    )


def trust(comparison: Comparison) -> Trust:
    """In the best recipe, as the agent judges."""
    scores = _recipe_scores(comparison)
    best = max(scores, key=scores.__getitem__)
    tested = comparison.predicted(recipe_method(best, agent=True))
    return trust_in(*tested, comparison.folds, f"the {best} recipe")


def _recipe_scores(comparison: Comparison) -> dict[str, float]:
    return {recipe: comparison.accuracy(recipe_method(recipe, agent=True)) for recipe in RECIPES}


def conclusion(comparison: Comparison) -> str:
    scores = _recipe_scores(comparison)
    top = max(scores.values())
    if top <= 1 / len(comparison.sample.table.classes):
        return f"No recipe beats guessing: at best {top:.1%} as the agent judges"
    best = " or ".join(recipe for recipe, score in scores.items() if score == top)
    return f"Best recipe: {best}, with {top:.1%} as the agent judges"


def caveat(comparison: Comparison) -> str:
    """What the figures show, and how far to trust a gap between two."""
    folds, (labels, _) = comparison.folds, comparison.predicted(recipe_method("default"))
    counts = np.unique(labels, return_counts=True)[1]
    return (
        f"Each of {counts.sum():,} windows was tested once, in {len(folds.splits)} folds, "
        f"with scaling, selection and models fitted without it. {folds.describe()} One "
        f"window moves a figure by up to {100 / len(counts) / counts.min():.1f} points, and "
        "those of a recording are alike, so small gaps mean little. "
        f"Guessing scores {1 / len(counts):.0%}."
    )


def _percent(comparison: Comparison, method: str, size: int | None = None) -> str:
    return f"{100 * comparison.accuracy(method, size):.1f}"
