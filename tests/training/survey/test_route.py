from datetime import date, datetime

import pytest
from openpyxl import Workbook

from pumpwatch.diagnosis.machine import Machine
from pumpwatch.errors import PumpwatchError
from pumpwatch.recordings.facts import Facts
from pumpwatch_training.survey.route import read_route


def route(tmp_path, text, order=None):
    (tmp_path / "route.csv").write_text(text)
    return read_route(tmp_path / "route.csv", Facts(), Machine(), order)


def days(tmp_path, *times, order=None):
    rows = "".join(f'a.wav,P,DE,"{time}"\n' for time in times)
    [point] = route(tmp_path, f"file,pump,point,time\n{rows}", order)
    return [date.fromtimestamp(visit.time_s) for visit in point.visits]


@pytest.mark.parametrize(
    "times",
    [
        ("2026-03-14", "2026-04-02T08:30"),
        ("2026/3/14", "20260402"),
        ("02/04/2026", "14/03/2026 09:15"),
        ("4/2/26 1:05 PM", "3/14/26"),
        ("02-04-2026", "14-03-2026"),
        ("02.04.2026", "14 March 2026"),
        ("Mar 14, 2026", "02-Apr-26"),
        ("Sat, 14th Mar 2026", "46114"),
    ],
)
def test_any_usual_spelling_gives_the_same_dates(tmp_path, times):
    assert days(tmp_path, *times) == [date(2026, 3, 14), date(2026, 4, 2)]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (("01/01/2026", "01/02/2026"), "line 3: the date '01/02/2026' is ambiguous.*--dates"),
        (("03 04 2026",), "'03 04 2026' is ambiguous"),
        (("03,04,2026",), "'03,04,2026' is ambiguous"),
        (("26-03-14",), "'26-03-14' is ambiguous"),
        (("14/03/2026", "03/15/2026"), "line 3: the time '03/15/2026' .* read day first"),
        (("14 March",), "not a whole date"),
        (("08:30",), "not a whole date"),
        (("260314",), "not a whole date"),
        (("",), "line 2: the time is missing"),
    ],
)
def test_a_doubtful_date_is_refused_by_name(tmp_path, times, message):
    with pytest.raises(PumpwatchError, match=message):
        days(tmp_path, *times)


@pytest.mark.parametrize("text", ["1200-2960", "1200 to 2960", "1200..2960"])
def test_a_range_of_speeds_is_spelled_as_on_the_command_line(tmp_path, text):
    [point] = route(tmp_path, f"file,pump,point,time,rpm\na.wav,P,DE,2026-03-14,{text}\n")
    assert point.visits[0].machine.rpm_range == (1200, 2960)


def test_the_order_of_day_and_month_can_be_given(tmp_path):
    assert days(tmp_path, "01/02/2026", order="month-first") == [date(2026, 1, 2)]


def test_a_sheet_as_people_keep_it(tmp_path):
    [point, other] = route(
        tmp_path,
        "North route;;\n\nFile;Pump;Point;Date;Time;Speed (rpm);Bearing;Label;Who\n"
        "b.wav;P-101;DE;14.03.2026;14:00;;;leak?;me\n;;;;;;;;\n"
        "a.wav;p-101 ;de.;14.03.2026;9:00;2.960;6309 + 6205;OK;me\n"
        "c.wav;P-102;DE;14.03.2026;;1200-2960;7.09,8.91,8.39;;me\n",
    )
    assert [(visit.path.name, visit.normal) for visit in point.visits] == [
        ("a.wav", True),
        ("b.wav", False),
    ]
    machine = point.visits[1].machine
    assert (machine.rpm, [bearing.name for bearing in machine.bearings]) == (2960, ["6309", "6205"])
    machine = other.visits[0].machine
    assert (machine.rpm_range, machine.bearing.outer_race) == ((1200, 2960), 7.09)


def test_a_numbered_pump_is_no_comment(tmp_path):
    text = "pump,point,file,time\n# 2026 round\n# 2 feed,DE,a.wav,2026-03-14\n"
    assert [point.pump for point in route(tmp_path, text)] == ["# 2 feed"]


def test_a_workbook(tmp_path):
    book, path, moment = Workbook(), tmp_path / "route.xlsx", datetime(2026, 2, 1, 9)
    book.active.append(["File", "Pump", "Point", "Date", "Bearing"])
    book.active.append(["a.wav", 101, "DE", moment, 6205])
    book.save(path)
    [point] = read_route(path, Facts(), Machine())
    [visit] = point.visits
    assert (point.pump, visit.time_s) == ("101", moment.timestamp())
    assert visit.machine.bearing.name == "6205"
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(PumpwatchError, match="Save it as CSV"):
        read_route(path, Facts(), Machine())
