"""From a route's points to one row for each pump, worst first."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from pumpwatch.diagnosis.overall import concern
from pumpwatch.reports.ranking import PumpRow, worst_first
from pumpwatch_training.survey.points import JudgedPoint, JudgedVisit, Track


@dataclass(frozen=True)
class PointRow(PumpRow):
    track: Track | None = None
    """None if no recording of the point could be read."""
    judged: JudgedVisit | None = None
    """The reading that speaks for it."""
    outdated: bool = False
    """A later recording could not be read, or did not show the pump running."""

    @property
    def place(self) -> str:
        channel = self.track and self.track.channel
        return f"{self.point}, channel {channel}" if channel else self.point or ""


def ranked_pumps(points: Iterable[JudgedPoint]) -> list[list[PointRow]]:
    """The rows of each pump's points. The worst pump is first, and so is each one's worst point."""
    rows: dict[str, list[PointRow]] = defaultdict(list)
    for point in points:
        tracks: list[Track | None] = [*point.tracks] or [None]
        rows[point.point.pump] += [_row(point, track) for track in tracks]
    pumps = {name: _ranked(own) for name, own in rows.items()}
    return [pumps[row.name] for row in _ranked([own[0] for own in pumps.values()])]


def _ranked(rows: list[PointRow]) -> list[PointRow]:
    """Of rows with the same severity and urgency, the unread and then the least healthy lead."""

    def doubt(row: PointRow) -> tuple[object, ...]:
        if row.judged is None:
            return (True,)
        return False, row.outdated and not row.judged.whole.abnormal, concern(row.judged.whole)

    return worst_first(sorted(rows, key=doubt, reverse=True))


def _row(point: JudgedPoint, track: Track | None) -> PointRow:
    pump, name = point.point.pump, point.point.name
    if track is None:
        return PointRow(pump, name, reason="no recording could be read", advice="measure it again")
    judged = latest = track.visits[-1]
    # A finding stands until the pump is seen to run without it.
    last_run = next((each for each in reversed(track.visits) if each.reading), None)
    if last_run and last_run.whole.abnormal:
        judged = last_run
    whole, last_s = judged.whole, point.point.visits[-1].time_s
    row = PointRow(
        pump,
        name,
        whole.verdict,
        whole.severity,
        track.outlook.urgency if judged.reading else None,
        whole.reason,
        whole.advice,
        track.outlook.reason,
        track=track,
        judged=judged,
    )
    if judged.visit.time_s == last_s:
        return row
    why = "could not be read" if latest.visit.time_s < last_s else "does not show it running"
    reason = f"as of {day(judged.visit.time_s)}, {row.reason}; the reading of {day(last_s)} {why}"
    return replace(row, reason=reason, advice=row.advice or "measure it again", outdated=True)


def day(time_s: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(time_s))
