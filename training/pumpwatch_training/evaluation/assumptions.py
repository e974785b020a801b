"""The facts behind a table of windows, for the reports of `train` and `compare`."""

from dataclasses import replace

from pumpwatch.reports.assumptions import assumed
from pumpwatch.reports.page import ReportSection
from pumpwatch_training.windows import WindowTable


def facts_assumed(table: WindowTable) -> ReportSection:
    """With each file's own unit and rate, where those were not given."""
    facts = [replace(reader.facts, rate_hz=reader.rate_hz) for reader in table.readers]
    return assumed([recording.machine for recording in table.recordings], facts)
