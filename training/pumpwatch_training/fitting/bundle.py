"""From a table of windows to everything a bundle holds."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from typing import TypeVar

import numpy as np

from pumpwatch.diagnosis.assessment import NORMAL
from pumpwatch.diagnosis.baseline.model import Baseline
from pumpwatch.diagnosis.baseline.spectra import SpectraSum
from pumpwatch.diagnosis.baseline.speeds import PAST_LEARNED, speed_groups
from pumpwatch.diagnosis.bundle import Bundle
from pumpwatch.diagnosis.machine import Machine
from pumpwatch.diagnosis.measure.features import LIGHT_CEEMD, RPM
from pumpwatch.diagnosis.models import HealthyLine, Models
from pumpwatch.recordings.facts import Facts
from pumpwatch_export.convert import to_onnx
from pumpwatch_training.fitting.fingerprints import fit_close_fingerprints, fit_fingerprints
from pumpwatch_training.fitting.recipes import RECIPES, Fitted, ceemd_of
from pumpwatch_training.windows import WindowTable

T = TypeVar("T")

_ONE_SPEED = 0.05  # recordings within this of each other share a nominal speed


def fit_bundle(table: WindowTable, recipe: str) -> tuple[Bundle, Fitted | None]:
    """The bundle, with no summary yet, and the estimators behind its models, if it has any."""
    table = table.with_ceemd(ceemd_of(recipe, table))
    healthy = table.only(table.labels == NORMAL).with_ceemd(LIGHT_CEEMD)
    spectra = reduce(
        SpectraSum.plus, healthy.only(healthy.detailed).measurements, SpectraSum.empty()
    )
    baseline = Baseline.fit(
        healthy.rows, healthy.occasions, spectra, unit=table.unit, bandwidth_hz=table.bandwidth_hz
    )
    fitted = models = None
    if len(table.classes) > 1:
        levelled = _levelled(table)
        fitted = RECIPES[recipe](levelled)
        rows = levelled.rows[:, fitted.columns]
        health = to_onnx(fitted.health, rows)
        fault = health if fitted.fault is fitted.health else to_onnx(fitted.fault, rows)
        wide, close = fit_fingerprints(levelled), fit_close_fingerprints(levelled)
        fill = rows.mean(axis=0)
        models = Models(fitted.columns, fill, health, fault, wide, levelled.line, close)
    return Bundle(recipe, *_common_facts(table), baseline, models, {}, ceemd=table.ceemd), fitted


def _levelled(table: WindowTable) -> WindowTable:
    """With health recorded at several speeds, the table less its healthy line.

    Windows whose speed was not found are then left out, unless a class has too few others.
    """
    healthy = table.rows[table.labels == NORMAL]
    centres = np.array([healthy[group].mean(axis=0) for group in speed_groups(healthy[:, RPM])])
    centres = centres[np.isfinite(centres[:, RPM])]
    if len(centres) < 2 or centres[-1, RPM] < PAST_LEARNED * centres[0, RPM]:
        return table
    found = np.isfinite(table.rows[:, RPM])
    scarce = [label for label in table.classes if found[table.labels == label].sum() < 2]
    return replace(table.only(found | np.isin(table.labels, scarce)), line=HealthyLine(centres))


def _common_facts(table: WindowTable) -> tuple[Facts, Machine]:
    """The facts and the pump that all recordings share, for the bundle to store."""
    given = [recording.facts for recording in table.recordings]
    facts = Facts(
        _common(facts.rate_hz for facts in given),
        _common(facts.channel for facts in given),
        _common(facts.unit for facts in given),
        _common(facts.sensitivity for facts in given),
        _common(facts.tachometer for facts in given),
        _common(facts.pulses for facts in given),
    )
    machine = table.recordings[0].machine
    speeds = [rpm for recording in table.recordings for rpm in recording.machine.speeds_rpm]
    if speeds and max(speeds) > (1 + _ONE_SPEED) * min(speeds):
        return facts, replace(machine, rpm=None, rpm_range=(min(speeds), max(speeds)))
    rpm = (max(speeds) + min(speeds)) / 2 if speeds else None
    return facts, replace(machine, rpm=rpm, rpm_range=None)


def _common(values: Iterable[T | None]) -> T | None:
    given = set(values) - {None}
    return given.pop() if len(given) == 1 else None
