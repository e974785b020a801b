"""The report of `diagnose`: the conclusion first, then its history, then the evidence."""

import os.path
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from pumpwatch.diagnosis.assessment import Assessment
from pumpwatch.diagnosis.assessor import Assessor
from pumpwatch.diagnosis.overall import Concern, concern, overall
from pumpwatch.recordings.facts import Facts
from pumpwatch.recordings.reader import Recording
from pumpwatch.reports import evidence
from pumpwatch.reports.assumptions import assumed
from pumpwatch.reports.chart import require_matplotlib
from pumpwatch.reports.history import AssessmentSeries, history_plot
from pumpwatch.reports.modes import modes_plot
from pumpwatch.reports.page import (
    Banner,
    Block,
    ReportSection,
    ReportTable,
    Rows,
    Tag,
    check_destination,
    write_page,
)
from pumpwatch.reports.wording import (
    in_words,
    number,
    sentence,
    verdict_title,
    verdict_tone,
    with_severity,
)
from pumpwatch.window import WINDOW_S, Window

_MOST_DETAILED = 5  # recordings with figures of their own, at about 0.5 MB each
_SPECTRUM_WINDOWS = 16


@dataclass(frozen=True)
class _Result:
    path: Path
    assessment: Assessment
    series: AssessmentSeries

    @property
    def concern(self) -> Concern:
        """Larger for a recording that the reader should see sooner."""
        return concern(self.assessment)


@dataclass(frozen=True)
class _Example:
    result: _Result
    window: Window
    around: Sequence[Window]


class DiagnosisReport:
    """Takes recordings one at a time, and keeps samples only of the few that it will draw."""

    def __init__(self, path: Path, assessor: Assessor) -> None:
        check_destination(path)
        require_matplotlib()
        self._path, self._assessor = path, assessor
        self._results: list[_Result] = []
        self._refused: list[tuple[str, str]] = []
        self._facts: dict[Facts, None] = {}
        self._first: list[_Example] = []
        self._worst: dict[str, _Example] = {}

    def add(
        self,
        recording: Recording,
        assessments: Sequence[Assessment],
        whole: Assessment | None = None,
    ) -> None:
        """`whole` speaks for the file, if more than this recording of it was judged."""
        speaking = replace(whole or overall(assessments), measurement=None)
        result = _Result(recording.path.absolute(), speaking, AssessmentSeries.of(assessments))
        self._results.append(result)
        self._facts[replace(recording.facts, rate_hz=recording.rate_hz)] = None
        rival = self._worst.get(speaking.verdict)
        is_worst = rival is None or result.concern > rival.result.concern
        is_early = len(self._results) <= _MOST_DETAILED
        if is_worst or is_early:
            example = _example(recording, result)
            if is_worst:
                self._worst[speaking.verdict] = example
            if is_early:
                self._first.append(example)

    def add_refused(self, path: Path, message: str) -> None:
        self._refused.append((str(path), sentence(message.removeprefix(f"{path}: "))))

    def write(self) -> None:
        results = self._results
        examples = self._first if len(results) <= _MOST_DETAILED else list(self._worst.values())
        examples = sorted(examples, key=lambda e: e.result.concern, reverse=True)[:_MOST_DETAILED]
        sections = [ReportSection("", [*self._caution(), *self._conclusion(examples)])]
        if self._refused:
            sections.append(
                ReportSection("Not diagnosed", [ReportTable(["File", "Why"], self._refused)])
            )
        if results:
            limits = self._assessor.machine.limits_mm_s
            history = history_plot([result.series for result in results], limits)
            sections.append(assumed([self._assessor.machine], list(self._facts)))
            sections.append(ReportSection("Over time", [history]))
        sections += [self._evidence(example) for example in examples]
        if len(results) > 1:
            sections.append(ReportSection("Every recording", [self._listing()]))
        title = results[0].path.name if len(results) == 1 else f"{len(results):,} recordings"
        write_page(self._path, f"Diagnosis of {title}", sections, subtitle=self._basis())

    @cached_property
    def _folder(self) -> str:
        """What all the recordings' paths begin with."""
        try:
            folder = os.path.commonpath([result.path.parent for result in self._results])
        except ValueError:  # on different drives
            return ""
        return folder if Path(folder).name else ""

    def _name(self, result: _Result) -> str:
        return str(result.path.relative_to(self._folder) if self._folder else result.path)

    def _basis(self) -> str:
        bundle = self._assessor.bundle
        if bundle is None:
            return "Judged with no model: by vibration level and bearing lines alone."
        return f"Judged with model {bundle.id}, which knows: {in_words(', '.join(bundle.labels))}."

    def _caution(self) -> list[Block]:
        if not (caution := self._assessor.bundle and self._assessor.bundle.caution):
            return []
        lead, _, why = caution.text.partition(": ")
        return [Banner(lead.capitalize(), sentence(why), tone="warning")]

    def _conclusion(self, examples: Sequence[_Example]) -> list[Block]:
        if not examples:
            return [Banner("No diagnosis", "None of the files could be read.", tone="warning")]
        worst = examples[0].result
        if len(self._results) == 1:
            return [_banner(worst.assessment), _values(examples[0])]
        counts = Counter(result.assessment.verdict for result in self._results)
        banner = _banner(worst.assessment)
        faults = [name for name, kept in self._worst.items() if kept.result.assessment.abnormal]
        title = verdict_title(worst.assessment.verdict)
        what, count = title, counts[worst.assessment.verdict]
        if len(faults) > 1:
            what, count = "Faults", sum(counts[name] for name in faults)
        banner = replace(
            banner,
            headline=_with_severity(
                worst.assessment, f"{what} in {count:,} of {len(self._results):,} recordings"
            ),
            text=f"Worst: {self._name(worst)}, {title.lower()}. {banner.text}",
        )
        rows: list[list[str | Tag]] = [
            [_tag(self._worst[verdict].result.assessment), f"{count:,}", self._first_with(verdict)]
            for verdict, count in counts.most_common()
        ]
        blocks: list[Block] = [
            banner,
            ReportTable(["Verdict, at its worst", "Recordings", "First in"], rows, [1]),
        ]
        if len(examples) < len(self._results):
            blocks.append("Below, the worst recording of each verdict is shown in detail.")
        return blocks

    def _first_with(self, verdict: str) -> str:
        return next(self._name(r) for r in self._results if r.assessment.verdict == verdict)

    def _evidence(self, example: _Example) -> ReportSection:
        assessment = example.result.assessment
        machine = self._assessor.machine
        if assessment.rpm:
            machine = replace(machine, rpm=assessment.rpm, rpm_range=None)
        single = len(self._results) == 1
        blocks: list[Block] = [] if single else [_banner(assessment), _values(example)]
        first_s, last_s = example.around[0].start_s, example.around[-1].start_s + WINDOW_S
        blocks += [
            f"The window at {example.window.start_s:g} s; spectra are averaged from {first_s:g} "
            f"to {last_s:g} s.",
            evidence.waveform_plot(example.window),
            evidence.spectrum_plot(example.around, machine, self._assessor.baseline),
        ]
        if assessment.running:
            blocks += [evidence.envelope_plot(example.around, machine), modes_plot(example.window)]
        return ReportSection("Evidence" if single else self._name(example.result), blocks)

    def _listing(self) -> ReportTable:
        rows: list[list[str | Tag]] = [
            [
                str(index),
                self._name(result),
                _tag(result.assessment),
                number(result.assessment.health, ".2f"),
                _said(result.assessment, result.assessment.reason),
            ]
            for index, result in enumerate(self._results, 1)
        ]
        header = ["No.", "File", "Verdict", "Health", "Reason"]
        return ReportTable(header, rows, [3], caption=self._folder and f"In {self._folder}")


def _example(recording: Recording, result: _Result) -> _Example:
    """The window that speaks for the recording, and its neighbours that have the same verdict."""
    at = round(result.assessment.start_s / WINDOW_S)
    start = max(min(at - _SPECTRUM_WINDOWS // 2, recording.window_count - _SPECTRUM_WINDOWS), 0)
    stop = min(start + _SPECTRUM_WINDOWS, recording.window_count)
    windows = dict(enumerate(recording.windows(start, stop), start))
    verdicts = result.series.verdicts
    alike = [window for index, window in windows.items() if verdicts[index] == verdicts[at]]
    return _Example(result, windows[at], alike)


def _with_severity(assessment: Assessment, text: str = "") -> str:
    """`text`, or else the verdict, after the word for a severity that is not ok."""
    return with_severity(text or verdict_title(assessment.verdict), assessment.severity)


def _said(assessment: Assessment, text: str) -> str:
    """As a sentence, with the verdict in words. A channel's name stays as it is in the file."""
    return sentence(text.replace(assessment.verdict, in_words(assessment.verdict)))


def _banner(assessment: Assessment) -> Banner:
    tone = verdict_tone(assessment.verdict, assessment.severity)
    reason, advice = _said(assessment, assessment.reason), _said(assessment, assessment.advice)
    return Banner(_with_severity(assessment), reason, advice, tone)


def _tag(assessment: Assessment) -> Tag:
    return Tag(_with_severity(assessment), verdict_tone(assessment.verdict, assessment.severity))


def _values(example: _Example) -> Rows:
    assessment, unit = example.result.assessment, example.window.unit
    level, verdicts = assessment.level, example.result.series.verdicts
    return Rows(
        {
            "Health": number(assessment.health, ".2f"),
            "Windows agreeing": f"{verdicts.count(assessment.verdict):,} of {len(verdicts):,}",
            "Velocity": number(level.velocity_mm_s, ".1f", f"mm/s, zone {level.zone}"),
            "Acceleration RMS": number(level.rms, ".3g", unit),
            "Crest factor, kurtosis": f"{level.crest:.1f}, {level.kurtosis:.1f}",
            "Shaft speed": number(assessment.rpm, ",.0f", f"rpm, {assessment.speed_source}"),
        }
    )
