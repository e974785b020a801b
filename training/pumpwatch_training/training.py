"""Training from end to end: fit, evaluate, export."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pumpwatch.diagnosis.bundle import Bundle
from pumpwatch_export.write import write_bundle
from pumpwatch_training.evaluation.cross_validation import Evaluation, cross_validate
from pumpwatch_training.fitting.bundle import fit_bundle
from pumpwatch_training.fitting.recipes import Fitted, ceemd_of
from pumpwatch_training.windows import Progress, WindowTable, no_progress

_TEST_WINDOWS = 3


@dataclass(frozen=True, eq=False)
class Trained:
    bundle: Bundle
    table: WindowTable
    fitted: Fitted | None
    evaluation: Evaluation


def train(
    table: WindowTable, out: Path, recipe: str = "default", progress: Progress = no_progress
) -> Trained:
    """Write a verified bundle to `out`, which stays as it was if anything fails."""
    table = table.with_ceemd(ceemd_of(recipe, table), progress)
    evaluation = cross_validate(table, recipe, progress)
    bundle, fitted = fit_bundle(table, recipe)
    counts = Counter(table.labels.tolist())
    sizes = ", ".join(f"{label} {counts[label]:,}" for label in table.classes)
    summary = {
        "Trust": evaluation.trust.doubting(table.cautions).sentence,
        "Windows": sizes,
        "Recordings": f"{len(table.recordings):,}",
        "Selected": fitted.selected if fitted else "a baseline alone; faults will be unknown",
        "Cross-validated accuracy": evaluation.describe(),
        "What that shows": evaluation.folds.describe(),
    }
    if table.cautions:
        summary["Not all healthy"] = " ".join(table.cautions)
    firsts = np.unique(table.labels, return_index=True)[1][:_TEST_WINDOWS]
    test_windows = np.array([table.window(index).samples for index in firsts])
    bundle = write_bundle(
        out, replace(bundle, summary=summary, caution=evaluation.trust.caution), test_windows
    )
    return Trained(bundle, table, fitted, evaluation)
