"""From a window to its assessment. The agent, replay, diagnose and evaluation all come here.

A window is measured, each detector gives its findings, and those are combined. Health is that of
the worst finding, so no detector can silence another.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from pumpwatch.diagnosis.acceptance import Acceptance, apply_acceptances
from pumpwatch.diagnosis.assessment import BEARING, Assessment, Finding, severity_of
from pumpwatch.diagnosis.baseline.model import Baseline
from pumpwatch.diagnosis.bundle import Bundle
from pumpwatch.diagnosis.detectors.activity import Activity
from pumpwatch.diagnosis.detectors.bearing import bearing_findings
from pumpwatch.diagnosis.detectors.change import change_findings, not_compared
from pumpwatch.diagnosis.detectors.classifier import classifier_findings
from pumpwatch.diagnosis.detectors.fall import SuddenFall
from pumpwatch.diagnosis.detectors.level import level_findings
from pumpwatch.diagnosis.detectors.unjudged import unjudged
from pumpwatch.diagnosis.indicators import indicators_of
from pumpwatch.diagnosis.machine import DEFECTS, Machine
from pumpwatch.diagnosis.measure.features import LIGHT_CEEMD
from pumpwatch.diagnosis.measure.measurement import Measurement, Measurer
from pumpwatch.diagnosis.neighbour import NeighbourImpacts
from pumpwatch.diagnosis.verdict import combine, corroborated
from pumpwatch.window import Window

Detector = Callable[[Measurement], list[Finding]]


class Assessor:
    """Judges the windows of one source in order, keeping evidence from one to the next."""

    def __init__(
        self,
        machine: Machine,
        bundle: Bundle | None = None,
        baseline: Baseline | None = None,
        *,
        learning: bool = False,
        learnable: bool = True,
        accepted: Sequence[Acceptance] = (),
        allowance_db: float = 0.0,
    ) -> None:
        """`machine` is laid over the bundle's, and `baseline`, the pump's own, replaces its.

        With `learning`, a person vouches for the pump's health, so no baseline judges. Without
        `learnable`, features are computed only if a bundle or a baseline needs them. `accepted`
        findings are judged by their growth, and `allowance_db` of a rise is only a change.
        """
        self.machine = machine.over(bundle.machine) if bundle else machine
        self.bundle, self._accepted = bundle, accepted
        self.allowance_db = allowance_db
        self.neighbour: NeighbourImpacts | None = None
        """What the stopped pump felt, which is no finding of its own."""
        learned = baseline or (bundle.baseline if bundle else None)
        self.baseline = None if learning else learned
        self._combs = learned.combs if learned else None
        self._references = [reference for reference in (bundle, baseline) if reference]
        bands_hz = {reference.bandwidth_hz for reference in self._references}
        self.measurer = Measurer(
            self.machine,
            bands_hz or (None if learnable else ()),
            ceemd=bundle.ceemd if bundle else LIGHT_CEEMD,
            learned=self.baseline.has_learned if self.baseline else None,
        )
        self.fall = SuddenFall(self.baseline) if self.baseline else None
        self._detectors = self._chosen_detectors()
        self.forget()

    def forget(self) -> None:
        """Drop what earlier windows showed, before an unrelated recording."""
        self.measurer.forget()
        models = self.bundle.models if self.bundle else None
        self._activity = Activity(self.machine, self.baseline, models)
        if self.fall:
            self.fall.forget()

    def _chosen_detectors(self) -> list[Detector]:
        detectors: list[Detector] = [
            partial(level_findings, machine=self.machine),
            self._bearing_findings,
            self._change_findings,
        ]
        if self.fall:
            detectors.append(self.fall)
        if self.bundle:
            detectors.append(partial(classifier_findings, bundle=self.bundle))
        return detectors

    def _bearing_findings(self, now: Measurement) -> list[Finding]:
        standing = self._combs if self.baseline else None
        return bearing_findings(now, self.machine, standing, earlier=self._combs)

    def _change_findings(self, now: Measurement) -> list[Finding]:
        baseline = self.baseline
        return change_findings(now, baseline, self.machine, self.allowance_db) if baseline else []

    def _own_findings(self, found: Sequence[Finding], own: Measurement) -> list[Finding]:
        """What was `found`, judged again on what is left without a neighbour's impacts.

        A model cannot leave them out. It counts only if they are faint and it names another fault.
        """
        clear = any(f.detector == "lines" and f.severity != "ok" for f in found)
        change_db = next((f.size for f in found if f.detector == "baseline"), 0.0)
        # More was taken out than the neighbour gave, so only a rise means anything.
        changes = [
            replace(f, size=change_db, fault=None if f.severity == "ok" else f.fault)
            for f in self._change_findings(own)
        ]
        models = [] if clear else [f for f in found if f.detector == "model"]
        return [
            *(f for f in found if f.detector == "level"),
            *self._bearing_findings(own),
            *changes,
            *(f for f in found if f.sudden_fall),
            *(f for f in models if f.fault not in (None, BEARING, *DEFECTS)),
        ]

    def assess(self, window: Window) -> Assessment:
        return self.judge(self.measurer.measure(window))

    def assess_all(self, windows: Iterable[Window]) -> Iterator[Assessment]:
        """As `assess` on each in turn, using all cores."""
        return map(self.judge, self.measurer.measure_all(windows))

    def judge(self, measurement: Measurement) -> Assessment:
        for reference in self._references:
            reference.check(measurement.unit, measurement.bandwidth_hz)
        state = self._activity.follow(measurement)
        overload = (measurement.level.velocity_mm_s or 0.0) / self.machine.limits_mm_s[2]
        if state != "running":
            if self.fall:
                self.fall.pause(state)
            result = unjudged(measurement, state, self._activity.quietest_rms)
            return replace(result, overload=overload) if result.running else result

        findings = corroborated([f for detect in self._detectors for f in detect(measurement)])
        own, neighbour = measurement, None
        if self.neighbour and any(finding.severity != "ok" for finding in findings):
            own, neighbour = self.neighbour.taken_from(measurement) or (own, None)
        if neighbour:
            findings = corroborated(self._own_findings(findings, own))
        level, speed = measurement.level, measurement.speed
        findings, accepted = apply_acceptances(findings, self._accepted, level.rms, speed.rpm)
        uncompared, unlearned_speed = None, False
        if self.baseline and all(finding.detector != "baseline" for finding in findings):
            uncompared, unlearned_speed = not_compared(measurement, self.baseline)
        verdict, basis, remarks = combine(findings, measurement, uncompared, neighbour)
        health = min((finding.health for finding in findings), default=None)
        severity = severity_of(1.0 if health is None else health)
        indicators = indicators_of(own, findings, self.machine)
        return Assessment(
            verdict,
            health,
            severity,
            basis,
            "; ".join(remark.reason for remark in (*remarks, *accepted)),
            next((remark.advice for remark in remarks if remark.advice), ""),
            measurement.level,
            measurement.start_s,
            indicators.rpm,
            {} if severity == "ok" else findings[-1].probabilities,
            measurement,
            overload,
            speed_source=measurement.speed.source,
            speed_disagrees=measurement.speed.disagrees,
            findings=findings,
            indicators=indicators,
            unlearned_speed=unlearned_speed,
            neighbour=neighbour,
        )
