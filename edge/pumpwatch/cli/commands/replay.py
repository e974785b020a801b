"""`pumpwatch replay`."""

import json
import math
from argparse import Namespace
from pathlib import Path

from pumpwatch.cli.options import Commands, add_reading_options, command, facts_from, machine_from
from pumpwatch.cli.times import parse_duration_s
from pumpwatch.errors import PumpwatchError


def register(commands: Commands) -> None:
    parser = command(commands, "replay", replay)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--model", type=Path, help="a bundle from `pumpwatch train`")
    parser.add_argument(
        "--every",
        metavar="DURATION",
        help="time from the start of one recording to the next, in seconds or such as 10m or 30d "
        "(default: no gaps)",
    )
    parser.add_argument("--config", type=Path, metavar="FILE", help="for its [pump] and [alarms]")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each window")
    add_reading_options(parser)


def replay(args: Namespace) -> None:
    """Show when recordings would have raised a warning or an alarm. Nothing is stored."""
    from collections import Counter
    from itertools import islice

    from pumpwatch.agent.replay import Replay, ReplayTrend, assessed
    from pumpwatch.agent.sensing.sources import open_recordings
    from pumpwatch.diagnosis.assessor import Assessor
    from pumpwatch.diagnosis.bundle import load_bundle
    from pumpwatch.plain import plain
    from pumpwatch.settings.file import load_settings

    every_s = None if args.every is None else _every_s(args.every)
    settings = load_settings(args.config)
    bundle = load_bundle(args.model) if args.model else None
    assessor = Assessor(machine_from(args).over(settings.pump.machine), bundle, learnable=False)
    recordings = open_recordings(args.files, facts_from(args), bundle)
    assessments = assessed(recordings, assessor, every_s)
    player, trend = Replay(settings.alarms, every_s), ReplayTrend(assessor.machine, every_s)

    first: dict[str, str] = {}
    findings = 0
    width = max(len(str(path)) for path in args.files)
    for path, recording in zip(args.files, recordings, strict=True):
        count = recording.window_count
        verdicts: Counter[str] = Counter()
        played = player.play(islice(assessments, count), count)
        for assessment, alarms, outlook in trend.follow(played):
            verdicts[assessment.verdict] += 1
            findings += assessment.severity != "ok"
            if alarms.severity != "ok" and alarms.severity not in first:
                first[alarms.severity] = f"{path}, {assessment.start_s:g} s in: {assessment.reason}"
            if args.json:
                line = {
                    "file": str(path),
                    "start_s": assessment.start_s,
                    "verdict": assessment.verdict,
                    "health": assessment.health,
                    "alarm": alarms.severity,
                    "severity": assessment.severity,
                    "reason": assessment.reason,
                    "urgency": outlook.urgency,
                    "urgency_reason": outlook.reason,
                }
                print(json.dumps(line))
        if not args.json:
            found = ", ".join(f"{n} {verdict}" for verdict, n in verdicts.most_common())
            severity = (
                "suspect" if alarms.severity == "ok" and not alarms.quiet else alarms.severity
            )
            urgency = f"; urgency {outlook.urgency}" if outlook.reason else ""
            print(plain(f"{path!s:{width}}  {severity:8} {found}{urgency}"))
    if not args.json:
        lines = [plain(f"First {severity}: {where}") for severity, where in first.items()]
        if outlook.reason:
            lines.append(f"Last urgency: {outlook.urgency}: {outlook.reason}")
        if findings and not first:
            lines.append(
                f"{findings} windows showed a finding, but too briefly for the on-delay of "
                f"{settings.alarms.on_delay_s:g} s, so nothing was raised. If the recordings were "
                "taken some time apart, pass --every."
            )
        print("\n".join(lines) or "No finding, no warning and no alarm.")


def _every_s(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = parse_duration_s(text)
    if not 0 < seconds < math.inf:
        raise PumpwatchError(f"--every {text} is not a time. Give one above 0, such as 600 or 30d.")
    return seconds
