import json

import numpy as np

from pumpwatch.cli.main import build_parser
from pumpwatch.recordings.wav import wav_bytes
from pumpwatch.simulation.pump import Pump

WELL, STOPPED, MISSING = (Pump(), 1), (Pump(rpm=0), 1), None


def louder(gain):
    return Pump(), gain


def worn(size):
    return Pump(outer_race=size), 1


def survey(folder, capsys, stories, *options, marked=()):
    """The exit status, the lines by pump and the complaints, for a monthly story at each point."""
    rows = ["file,pump,point,time,rpm,bearing,label"]
    for name, story in stories.items():
        for month, reading in enumerate(story):
            file = folder / f"{len(rows)}.wav"
            if reading:
                samples = reading[0].vibration(1, seed=len(rows)) * reading[1]
                file.write_bytes(wav_bytes(np.float32(samples), unit="g"))
            label = "normal" if month in marked else ""
            rows.append(f"{file.name},{name},2026-{month + 1:02}-15,2960,6205,{label}")
    (folder / "route.csv").write_text("\n".join(rows))
    args = build_parser().parse_args(["survey", str(folder / "route.csv"), "--json", *options])
    status, printed = args.run(args), capsys.readouterr()
    lines = map(json.loads, printed.out.splitlines())
    return status, {line["pump"]: line for line in lines}, printed.err


def judgement(line):
    return tuple(line[key] for key in ("point", "verdict", "severity", "urgency"))


def test_pumps_are_ranked_by_their_worst_point_and_bad_files_are_named(tmp_path, capsys):
    stories = {
        "well,DE": [WELL] * 2,
        "new,DE": [WELL],
        "lost,DE": [MISSING],
        "old,DE": [worn(0.3)] * 3,
        "<b>wearing,NDE": [WELL] * 2,
        "<b>wearing,DE": [WELL, worn(0.1), worn(0.3), STOPPED, MISSING],
    }
    report = tmp_path / "route.html"
    status, lines, complaints = survey(tmp_path, capsys, stories, "--report", str(report))
    assert [(name, *judgement(line)) for name, line in lines.items()] == [
        ("<b>wearing", "DE", "outer_race", "alarm", "plan"),
        ("old", "DE", "outer_race", "alarm", "watch"),
        ("lost", "DE", None, None, None),
        ("new", "DE", "no_finding", "ok", "none"),
        ("well", "DE", "normal", "ok", "none"),
    ]
    assert lines["<b>wearing"]["reason"].startswith("as of 2026-03-15")
    assert (status, "4.wav" in complaints, complaints.count("\n")) == (2, True, 2)
    page = report.read_text()
    assert "<b>wearing" not in page
    for words in ("2 of 5 pumps need attention", "Alarm: outer race", "Spectra at DE", "2,960 rpm"):
        assert words in page


def test_slow_wear_does_not_become_the_baseline(tmp_path, capsys):
    story = [louder(1.13**month) for month in range(9)]
    line = survey(tmp_path, capsys, {"P,DE": story})[1]["P"]
    assert (line["severity"], line["urgency"]) == ("warning", "plan")


def test_readings_marked_normal_are_the_baseline(tmp_path, capsys):
    stories = {"P,DE": [WELL, WELL, WELL, louder(2.4), louder(2.4)]}
    assert survey(tmp_path, capsys, stories)[1]["P"]["severity"] == "warning"
    for marked, verdict in (([3], "normal"), ([3, 4], "normal"), ([4], "no_finding")):
        assert survey(tmp_path, capsys, stories, marked=marked)[1]["P"]["verdict"] == verdict


def test_a_point_says_no_more_than_was_seen_there(tmp_path, capsys):
    stories = {"first,DE": [WELL], "flat,DE": [WELL, louder(0)]}
    lines = survey(tmp_path, capsys, stories, marked=[0])[1]
    assert judgement(lines["first"]) == ("DE", "no_finding", "ok", "none")
    assert judgement(lines["flat"]) == ("DE", "sensor_fault", "ok", None)


def test_a_mistyped_speed_does_not_make_a_healthy_pump_worse(tmp_path, capsys):
    rows = ["file,pump,point,time,rpm"]
    for month, (rpm, typed) in enumerate([(1800, 1800), (2960, 2960), (2960, 2960), (2960, 1900)]):
        samples = Pump(rpm=rpm).vibration(3, seed=month)
        (tmp_path / f"{month}.wav").write_bytes(wav_bytes(samples, unit="g"))
        rows.append(f"{month}.wav,P,DE,2026-{month + 1:02}-15,{typed}")
    (tmp_path / "route.csv").write_text("\n".join(rows))
    args = build_parser().parse_args(["survey", str(tmp_path / "route.csv"), "--json"])
    assert args.run(args) == 0
    line = json.loads(capsys.readouterr().out)
    assert (line["verdict"], line["severity"]) == ("normal", "ok")
    assert "not at the speed given" in line["reason"]
