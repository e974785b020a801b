"""The survey's report: the ranked table for a manager, then each pump for an analyst."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from pumpwatch.parallel import map_on_cores
from pumpwatch.reports.page import (
    Banner,
    Block,
    Plot,
    ReportSection,
    ReportTable,
    Rows,
    SectionLink,
    Tag,
    write_page,
)
from pumpwatch.reports.wording import (
    Tone,
    in_unit,
    number,
    sentence,
    verdict_title,
    verdict_tone,
    with_severity,
)
from pumpwatch_training.survey.charts import Values, trend, waterfall
from pumpwatch_training.survey.points import JudgedVisit, Track
from pumpwatch_training.survey.pumps import PointRow, day

_MOST_SPECTRA = 13  # the first, and the last year of monthly readings
_MOST_LINES = 9  # as many as there are colours
_MOST_REFUSED = 50
_URGENCIES = {"act": "to act on", "plan": "to plan for", "watch": "to watch"}
_KEY = (
    "Each pump is shown by its worst point. Watch means that a finding is steady or has no history "
    "yet, Plan that it is growing, and Act that it is large and growing or past an absolute limit. "
    "None of them says how long a pump will last."
)


def write_report(
    path: Path, route: str, pumps: Sequence[Sequence[PointRow]], refused: Sequence[str]
) -> None:
    worst = [rows[0] for rows in pumps]
    cells = [
        (SectionLink(row.name, 1 + i), *_state(row), row.place, _measured(row), _next_step(row))
        for i, row in enumerate(worst)
    ]
    header = ("Pump", "Condition", "Urgency", "Point", "Measured", "Trend and advice")
    table = ReportTable(header, cells, caption=_KEY, listing=True)
    sections = [ReportSection("", [_summary(worst, len(refused)), table])]
    sections += map_on_cores(_section, pumps, slow=len(pumps) > 1)
    if refused:
        more = [f"And {len(refused) - _MOST_REFUSED} more."] * (len(refused) > _MOST_REFUSED)
        sections.append(ReportSection("Recordings not read", [*refused[:_MOST_REFUSED], *more]))
    tracks = [row.track for rows in pumps for row in rows if row.track]
    times_s = [each.visit.time_s for track in tracks for each in track.visits]
    span = f", from {day(min(times_s))} to {day(max(times_s))}" if times_s else ""
    subtitle = f"{route}: {_counted(len(times_s), 'reading')} of {_counted(len(pumps), 'pump')}"
    write_page(path, "Route survey", sections, subtitle=subtitle + span)


def _summary(worst: Sequence[PointRow], refused: int) -> Banner:
    found = [row for row in worst if row.severity != "ok"]
    counts = Counter(row.urgency for row in found)
    parts = [f"{counts[name]} {words}" for name, words in _URGENCIES.items() if name in counts]  # type: ignore[index]
    notes = [sentence(f"Urgency: {', '.join(parts)}") if parts else ""]
    if unjudged := sum(not (row.judged and row.judged.reading) for row in worst):
        notes.append(f"{_counted(unjudged, 'pump')} had a point that was not seen running.")
    if refused:
        notes.append(f"{_counted(refused, 'recording')} could not be read; see the last section.")
    text, pumps = " ".join(notes).strip(), _counted(len(worst), "pump")
    if not found:
        sound = not refused and all(_tone(row) == "ok" for row in worst)
        headline = (
            f"No finding in {pumps}" if not unjudged else "No finding in what could be judged"
        )
        return Banner(headline, text, tone="ok" if sound else "neutral")
    first, verb = found[0], "needs" if len(found) == 1 else "need"
    advice = f"First: {first.name}, with {'an' if first.severity == 'alarm' else 'a'} "
    advice += f"{first.severity} at {first.place}."
    return Banner(f"{len(found)} of {pumps} {verb} attention", text, advice, _tone(first))


def _section(rows: Sequence[PointRow]) -> ReportSection:
    blocks = [block.drawn() if isinstance(block, Plot) else block for block in _pump(rows)]
    return ReportSection(rows[0].name, blocks)


def _pump(rows: Sequence[PointRow]) -> Iterator[Block]:
    first = rows[0]
    trend_words = f"Urgency: {first.urgency}. {sentence(first.urgency_reason)}"
    yield Banner(
        f"{_condition(first)} at {first.place}",
        f"{sentence(first.reason)} {trend_words if first.urgency_reason else ''}".strip(),
        sentence(first.advice),
        _tone(first),
    )
    if len(rows) > 1:
        header = ("Point", "Condition", "Urgency", "Velocity", "Measured", "Evidence")
        yield ReportTable(header, [_point_cells(row) for row in rows], listing=True)
    if not (first.judged and first.track):
        return
    yield from _trends([row for row in rows if row.track][:_MOST_LINES], first.judged)
    worst_of_each = {row.verdict: row for row in reversed(rows) if row.severity != "ok"}
    for row in rows:
        if row.judged and row.track and (row is first or row is worst_of_each.get(row.verdict)):
            yield _waterfall(row.place, row.track, row.judged.unit)
    yield _facts(first.judged, first.track)


def _point_cells(row: PointRow) -> Sequence[str | Tag]:
    velocity = row.judged.whole.level.velocity_mm_s if row.judged else None
    evidence = f"{sentence(row.reason)} {sentence(row.urgency_reason)}".strip()
    return row.place, *_state(row), number(velocity, ".1f", "mm/s"), _measured(row), evidence


def _trends(rows: Sequence[PointRow], judged: JudgedVisit) -> Iterator[Plot]:
    def values(size: str) -> dict[str, Values]:
        lines = {
            row.place: [
                (each.visit.time_s, value)
                for each in row.track.visits
                if each.unit == judged.unit
                and (value := getattr(each.reading, size, None)) is not None
            ]
            for row in rows
            if row.track
        }
        return {place: line for place, line in lines.items() if len(line) > 1}

    zones = dict(zip(("Zone C", "Zone D"), judged.visit.machine.limits_mm_s[1:], strict=True))
    if velocities := values("velocity_mm_s"):
        yield Plot(trend(velocities, zones), "Velocity RMS, mm/s", half=True)
    size, title = "rms", "Acceleration RMS"
    if judged.whole.basis == "lines" and judged.whole.indicators.impacts_rms:
        size, title = "impacts_rms", "Bearing impacts RMS"
    if accelerations := values(size):
        yield Plot(trend(accelerations), in_unit(title, judged.unit), half=bool(velocities))


def _waterfall(place: str, track: Track, unit: str | None) -> Plot:
    visits = [each for each in track.visits if each.unit == unit]
    shown = ""
    if len(visits) > _MOST_SPECTRA:
        visits = [visits[0], *visits[1 - _MOST_SPECTRA :]]
        shown = f" These are the first reading and the last {_MOST_SPECTRA - 1}."
    tallest = number(max(float(each.spectrum.max()) for each in visits), ".2g", unit)
    caption = (
        f"Acceleration on one scale, the latest on top. The tallest line is {tallest}. Readings "
        "that make the baseline are blue."
    )
    return Plot(waterfall(visits), f"Spectra at {place}", caption + shown)


def _facts(judged: JudgedVisit, track: Track) -> Rows:
    """What was assumed at the worst point."""
    machine = judged.visit.machine
    learned = [day(each.visit.time_s) for each in track.visits if each.learned]
    baseline = "None: absolute checks only"
    if learned:
        span = " to ".join(dict.fromkeys((learned[0], learned[-1])))
        marked = " marked normal" if any(each.visit.normal for each in track.visits) else ""
        baseline = f"{span}, {_counted(len(learned), 'reading')}{marked}"
    speeds = "–".join(f"{rpm:,.0f}" for rpm in machine.speeds_rpm)
    limits = ", ".join(f"{limit:g}" for limit in machine.limits_mm_s)
    return Rows(
        {
            "Recording": judged.visit.path.name,
            "Speed given": f"{speeds} rpm" if speeds else "None",
            "Bearing given": "; ".join(bearing.name for bearing in machine.bearings) or "None",
            "Zones B, C and D from": f"{limits} mm/s" if judged.unit == "g" else "Unit not known",
            "Baseline": baseline,
        }
    )


def _state(row: PointRow) -> tuple[Tag, str]:
    urgency = row.urgency.capitalize() if row.urgency and row.urgency != "none" else ""
    return Tag(_condition(row), _tone(row)), urgency


def _condition(row: PointRow) -> str:
    return with_severity(verdict_title(row.verdict) if row.verdict else "Not read", row.severity)


def _tone(row: PointRow) -> Tone:
    tone = verdict_tone(row.verdict or "", row.severity)
    return "neutral" if tone == "ok" and row.outdated else tone


def _next_step(row: PointRow) -> str:
    return f"{sentence(row.urgency_reason)} {sentence(row.advice)}".strip()


def _measured(row: PointRow) -> str:
    return day(row.judged.visit.time_s) if row.judged else ""


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
