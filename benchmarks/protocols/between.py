"""Protocols at a speed that training never saw, between two that it did."""

from collections import Counter
from itertools import product

import numpy as np

from benchmarks.protocols.commands import (
    BEARINGS,
    DATA,
    OPTIONS,
    Result,
    diagnosed,
    listed_rows,
    outcomes,
    train,
)
from pumpwatch.diagnosis.machine import BearingOrders, Machine
from pumpwatch.recordings.facts import Facts
from pumpwatch_export.write import write_bundle
from pumpwatch_training.dataset import find_recordings
from pumpwatch_training.fitting.bundle import fit_bundle
from pumpwatch_training.table import load_table

_LEFT_OUT = ("1200", "1800", "2400")
_RANGE = "600-3000"


def _at_each_speed(folder, *options, healthy_only, told=None):
    """(row, its line of JSON) for the files at each speed left out, told that speed or `told`."""
    rows, pairs = listed_rows("speeds"), []
    learnable = [row for row in rows if row["label"] == "normal" or not healthy_only]
    for rpm in _LEFT_OUT:
        learned = [row for row in learnable if row["rpm"] != rpm]
        model = train(folder, learned, *OPTIONS["speeds"], *options)
        tested = [row for row in rows if row["rpm"] == rpm]
        pairs += diagnosed(tested, "--model", model, rpm=lambda row: told or row["rpm"])
    return pairs


def between_speeds(folder):
    def run(told=None):
        pairs = _at_each_speed(folder, healthy_only=True, told=told)
        got = outcomes(pairs)
        unbalances = Counter(line["verdict"] for row, line in pairs if row["label"] == "unbalance")
        text = (
            f"{got['healthy flagged']} of {got['healthy']} healthy flagged; "
            f"{got['faulty flagged']} of {got['faulty']} faulty flagged; "
            f"{unbalances['rotor']} of {unbalances.total()} unbalances rotor"
        )
        enough = got["faulty flagged"] >= 56 and unbalances["rotor"] >= 21
        return text, got["healthy flagged"] <= 1 and enough

    text, met = run()
    yield Result("Between speeds", text, "at most 1; 56; 21", met)
    yield Result("Between speeds, told only the range", run(_RANGE)[0], "", None)


def named_between_speeds(folder):
    def run(told=None):
        got = outcomes(_at_each_speed(folder, *BEARINGS["speeds"], healthy_only=False, told=told))
        text = (
            f"{got['faulty right']} of {got['faulty']} faults right, "
            f"{got['healthy right']} of {got['healthy']} healthy"
        )
        return text, got["faulty right"] >= 66 and got["healthy right"] >= 5

    text, met = run()
    yield Result("Named between speeds", text, "66; 5", met)
    yield Result("Named between speeds, told only the range", run(_RANGE)[0], "", None)


def unknown_between_speeds(folder):
    """Each bundle lacks one speed and one fault, and judges that fault at that speed.

    To save minutes, the 18 bundles are fitted on one table and are not cross-validated.
    """
    bearing = BearingOrders(*map(float, BEARINGS["speeds"][1].split(",")))
    entries = find_recordings([DATA / "speeds"])
    table = load_table(entries, Facts(channel="0"), Machine(bearing=bearing))
    rpms = np.array([entry.rpm for entry in entries])[table.recording_index]
    rows, faults, pairs = listed_rows("speeds"), set(table.classes[1:]), []
    for rpm, fault in product(_LEFT_OUT, sorted(faults)):
        learned = table.only((rpms != float(rpm)) & (table.labels != fault))
        bundle = fit_bundle(learned, "default")[0]
        write_bundle(folder / "model", bundle, learned.window(0).samples[None])
        tested = [row for row in rows if row["rpm"] == rpm and row["label"] == fault]
        pairs += diagnosed(tested, "--model", folder / "model")
    wrong = Counter(
        line["basis"] for row, line in pairs if line["verdict"] in faults - {row["label"]}
    )
    flagged = outcomes(pairs)["faulty flagged"]
    text = (
        f"{wrong.total()} of {len(pairs)} get a trained label, {wrong['model']} of them from the "
        f"model; {flagged} flagged"
    )
    yield Result("Unknown fault between speeds", text, "", None)
