from itertools import islice, permutations

from pumpwatch.reports.ranking import PumpRow, worst_first


def test_pumps_rank_by_severity_then_urgency_and_an_unseen_one_with_the_alarms():
    ranked = [
        PumpRow("a", severity="alarm", urgency="act"),
        PumpRow("b", severity="alarm", urgency="watch"),
        PumpRow("c", verdict="normal", unseen="dead"),
        PumpRow("d", severity="warning", urgency="plan"),
        PumpRow("e", severity="warning", urgency="watch"),
        PumpRow("f", verdict="stopped", troubled=True),
        PumpRow("g", verdict="stopped"),
        PumpRow("h", verdict="normal", urgency="none"),
    ]
    assert all(worst_first(rows) == ranked for rows in islice(permutations(ranked), 0, None, 7))
