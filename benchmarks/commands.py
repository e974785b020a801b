"""The commands from a cold start, on small and large input: `python -m benchmarks.commands`.

Wall time and peak memory of whole processes, on simulated recordings. Linux only, as it pins
processes to cores and reads their memory from /proc.
"""

import os
import select
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import soundfile

from pumpwatch.recordings.wav import wav_bytes
from pumpwatch.simulation.pump import Pump
from pumpwatch.window import RATE_HZ

PUMPWATCH = Path(sys.executable).with_name("pumpwatch")
PUMP = ("--rpm", 2960, "--bearing", 6205, "--vanes", 5)
FAULTS = ("outer_race", "inner_race", "impeller", "cavitation")


def memory_mb(pid):
    """Of a process and its children, with pages that they share counted once."""
    try:
        lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return 0
    own_kb = sum(int(line.split()[1]) for line in lines if line.startswith("Pss:"))
    return own_kb / 1024 + sum(map(memory_mb, children))


def timed(*command, cores=2, every_s=1):
    """Seconds, and peak MB, which is sampled `every_s` or not at all."""
    pin = partial(os.sched_setaffinity, 0, sorted(os.sched_getaffinity(0))[:cores])
    start, peak_mb = time.perf_counter(), 0
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, preexec_fn=pin
    ) as child:
        ended = os.pidfd_open(child.pid)
        while not select.select([ended], [], [], every_s)[0]:
            peak_mb = max(peak_mb, memory_mb(child.pid))
        os.close(ended)
    if child.returncode:
        sys.exit(f"{command[1]} failed")
    return time.perf_counter() - start, peak_mb


def data_set(folder, files, seconds):
    pumps = {"normal": Pump()} | {fault: Pump(**{fault: 0.5}) for fault in FAULTS}
    for index, (label, pump) in enumerate(pumps.items()):
        (folder / label).mkdir(parents=True)
        for file in range(files):
            samples = pump.vibration(seconds, seed=index * files + file)
            (folder / label / f"{file}.wav").write_bytes(wav_bytes(samples, unit="g"))
    return folder


def long_recording(path, minutes):
    """A bearing that wears from beginning to end."""
    with soundfile.SoundFile(path, "w", RATE_HZ, 1, "FLOAT") as file:
        for minute in range(minutes):
            file.write(Pump(outer_race=0.6 * minute / minutes).vibration(60, seed=9000 + minute))
    return path


def start_up(state):
    commands = {
        "python -c pass": (sys.executable, "-c", "pass"),
        "--help": (PUMPWATCH, "--help"),
        "status": (PUMPWATCH, "status", "--state", state),
        "log": (PUMPWATCH, "log", "--state", state),
    }
    rounds = [[timed(*command)[0] for command in commands.values()] for _ in range(15)]
    medians = [sorted(times)[len(times) // 2] for times in zip(*rounds, strict=True)]
    print("| Command | ms | Times a bare Python start |\n|---|---:|---:|")
    for name, seconds in zip(commands, medians, strict=True):
        print(f"| `{name}` | {1000 * seconds:.0f} | {seconds / medians[0]:.1f} |")


def main():
    with TemporaryDirectory() as scratch:
        root = Path(scratch)
        small, large = data_set(root / "small", 2, 1), data_set(root / "large", 200, 5)
        model, state = ("--model", root / "model"), ("--state", root / "state")
        one, many = small / "impeller" / "0.wav", sorted(large.glob("*/*"))
        short, hour = long_recording(root / "short.wav", 6), long_recording(root / "hour.wav", 60)
        report, long = ("--report", root / "report.html"), ("--unit", "g", *model)
        timed(PUMPWATCH, "train", small, *PUMP, "--out", model[1])
        cases = {  # those marked True also run on one core
            "`train`, 20 windows": (False, "train", small, *PUMP, "--out", root / "other"),
            "`train --report`, 20 windows": (
                False,
                "train",
                small,
                "--out",
                root / "other",
                *report,
            ),
            "`train`, 10,000 windows": (True, "train", large, *PUMP, "--out", root / "other"),
            "`diagnose`, one file, no model": (False, "diagnose", one, *PUMP),
            "`diagnose`, one file": (False, "diagnose", one, *model),
            "`diagnose --report`, one file": (False, "diagnose", one, *model, *report),
            "`diagnose`, 1,000 files of 5 s": (True, "diagnose", *many, *model),
            "`diagnose`, 6 minutes": (False, "diagnose", short, *long),
            "`diagnose`, an hour": (True, "diagnose", hour, *long),
            "`replay`, 6 minutes": (False, "replay", short, *long),
            "`run --replay`, 6 minutes": (False, "run", "--replay", short, *long, *state),
            "`model show`": (False, "model", "show", model[1]),
            "`compare`, 20 windows": (False, "compare", small),
            "`compare`, 10,000 windows": (False, "compare", large),
            "`demo`, piped": (False, "demo", "--out", root / "demo"),
        }
        print("| Command | Seconds, two cores | Peak MB | Seconds, one core | Gain |")
        print("|---|---:|---:|---:|---:|")
        for name, (scales, *arguments) in cases.items():
            seconds, peak_mb = timed(PUMPWATCH, *arguments)
            alone = None
            if scales:  # reading the memory takes time from two busy cores, but not from one
                seconds, alone = (
                    timed(PUMPWATCH, *arguments, cores=n, every_s=None)[0] for n in (2, 1)
                )
            gain = f"{alone:.1f} | {alone / seconds:.2f}" if alone else " | "
            memory = f"{peak_mb:.0f}" if seconds > 2 else ""  # sampled once a second, as it is slow
            print(f"| {name} | {seconds:.1f} | {memory} | {gain} |", flush=True)
        print()
        start_up(state[1])


if __name__ == "__main__":
    main()
