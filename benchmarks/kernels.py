"""The kernels and a whole window beside their peers: `python -m benchmarks.kernels`.

The contenders take turns, a round for each window, so that a busy spell slows all alike. Times
are processor time summed over threads, which is the time on one core.
"""

import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import modewise
import numpy as np
from PyEMD import CEEMDAN
from threadpoolctl import threadpool_limits

from benchmarks.protocols.commands import DATA
from benchmarks.references import literal_tfen
from pumpwatch.diagnosis.assessment import Assessment
from pumpwatch.diagnosis.assessor import Assessor
from pumpwatch.diagnosis.bundle import load_bundle
from pumpwatch.diagnosis.machine import Machine
from pumpwatch.diagnosis.measure.features import LIGHT_CEEMD, MODES
from pumpwatch.dsp.ceemd import NOISE_SHARE, _noise_bank, ceemd
from pumpwatch.dsp.tfen import tfen
from pumpwatch.dsp.wavelet import packet_energies
from pumpwatch.recordings.facts import Facts
from pumpwatch.recordings.reader import read_recording
from pumpwatch.recordings.wav import wav_bytes
from pumpwatch.simulation.pump import FAULTS, Pump
from pumpwatch.window import RATE_HZ, WINDOW_S, WINDOW_SAMPLES, Floats, Window

TRIALS, SIFTS, STEADY_MODES = LIGHT_CEEMD
CEEMD = {"trials": TRIALS, "sifts": SIFTS, "modes": MODES}

# (ours, peer, the least ratio we hold ourselves to)
RATIOS = [
    ("CEEMD", "EMD-signal CEEMDAN", 300),
    ("CEEMD and its noise bank", "EMD-signal CEEMDAN", None),
    ("CEEMD", "modewise CEEMDAN", None),
    ("CEEMD and its noise bank", "modewise CEEMDAN", None),
    ("TfEn of 10 modes", "SciPy TfEn of 10 modes", 50),
    ("Whole window", "EMD-signal CEEMDAN", 150),
    ("Whole window", "EMD-signal CEEMDAN, 6 modes", None),
    ("Whole window, after a sudden change", "EMD-signal CEEMDAN", None),
]


def emd_signal(samples: Floats, modes: int = MODES) -> None:
    peer = CEEMDAN(TRIALS, NOISE_SHARE, parallel=False, seed=0, FIXE=SIFTS)
    peer.ceemdan(samples, max_imf=modes)


def modewise_ceemdan(samples: Floats) -> None:
    settings = {"trials": TRIALS, "stop": "fixed", "siftings": SIFTS, "max_imfs": MODES}
    modewise.ceemdan(samples[np.newaxis], RATE_HZ, epsilon=NOISE_SHARE, **settings)


def ceemd_from_nothing(samples: Floats) -> None:
    _noise_bank.cache_clear()
    ceemd(samples, **CEEMD)


def cpu_ms(function: Callable[[Any], object], inputs: list[Any]) -> float:
    """The mean over as many calls as fill a quarter of a second, and at least one.

    The inputs take turns, lest the processor learn the branches of one. A first call is not timed,
    since another contender has thrown our noise bank away.
    """
    function(inputs[-1])
    calls, start = 0, time.process_time()
    while (spent := time.process_time() - start) < 0.25:
        function(inputs[calls % len(inputs)])
        calls += 1
    return 1000 * spent / calls


def measure(assessor: Assessor, runs: list[list[Window]]) -> dict[str, float]:
    """Milliseconds a window for each contender. `runs` are equally long, each of one recording."""

    def assess(run: list[Window]) -> list[Assessment]:
        assessor.forget()
        return [assessor.assess(window) for window in run]

    if not all(result.probabilities for run in runs for result in assess(run)):
        sys.exit("A window skipped the fault model, so its time would not be a whole window's.")
    windows = [run[-1] for run in runs]
    samples = [window.samples.astype(np.float64) for window in windows]
    modes = [ceemd(each, **CEEMD)[0] for each in samples]
    contenders: dict[str, tuple[Callable[[Any], object], list[Any]]] = {
        "EMD-signal CEEMDAN": (emd_signal, samples),
        "EMD-signal CEEMDAN, 6 modes": (partial(emd_signal, modes=STEADY_MODES), samples),
        "modewise CEEMDAN": (modewise_ceemdan, samples),
        "CEEMD and its noise bank": (ceemd_from_nothing, samples),
        "CEEMD": (partial(ceemd, **CEEMD), samples),
        "SciPy TfEn of 10 modes": (lambda rows: [literal_tfen(row) for row in rows], modes),
        "TfEn of 10 modes": (tfen, modes),
        "Wavelet energies": (packet_energies, samples),
        "Whole window": (assess, runs),
        "Whole window, after a sudden change": (assessor.assess, windows),
    }
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for first in range(len(windows)):
        for name, (function, inputs) in contenders.items():
            times[name].append(cpu_ms(function, inputs[first:] + inputs[:first]))
    means = {name: float(np.mean(each)) for name, each in times.items()}
    return means | {"Whole window": means["Whole window"] / len(runs[0])}


def trained(folder: Path, *options: str) -> Assessor:
    """Train the default recipe as a user would, with a 2:1 range of speeds and two bearings."""
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model.zip")
        train = [sys.executable, "-m", "pumpwatch", "train", str(folder), "--out", str(model)]
        machine = ["--rpm", "1500-3000", "--bearing", "6205", "--bearing", "6309"]
        subprocess.run([*train, *machine, *options], check=True, stdout=subprocess.DEVNULL)
        return Assessor(Machine(), load_bundle(model))


def cases() -> Iterator[tuple[str, Assessor, list[list[Window]]]]:
    """Faulty windows only: a healthy one would skip the fault model."""
    pumps = {fault: Pump(**{fault: 0.7}) for fault in FAULTS}
    with tempfile.TemporaryDirectory() as folder:
        for label, pump in {"normal": Pump(), **pumps}.items():
            Path(folder, label).mkdir()
            for seed in range(2):
                recording = wav_bytes(pump.vibration(2, seed=seed), unit="g")
                Path(folder, label, f"{seed}.wav").write_bytes(recording)
        assessor = trained(Path(folder))
    signals = (
        pump.vibration(30, seed=7_000).reshape(-1, WINDOW_SAMPLES) for pump in pumps.values()
    )
    runs = [[Window(x, "g", start_s=i * WINDOW_S) for i, x in enumerate(rows)] for rows in signals]
    yield "Simulated pump", assessor, runs

    if not (DATA / "pump").is_dir():
        print("No real recordings: set PUMPWATCH_DATA to time them too.", file=sys.stderr)
        return
    paths = [path for path in sorted(DATA.glob("pump/*/*[45].*")) if path.parent.name != "normal"]
    runs = [list(read_recording(path, Facts(rate_hz=RATE_HZ)).windows()) for path in paths]
    yield "Real pump", trained(DATA / "pump", "--rate", str(RATE_HZ)), runs


def main() -> None:
    with threadpool_limits(1):  # idle BLAS threads spin, and that would be counted
        results = {name: measure(assessor, runs) for name, assessor, runs in cases()}
    columns = list(results.values())
    libraries = ("numba", "numpy", "scipy", "EMD-signal", "modewise")
    print(f"{platform.machine()}, Python {platform.python_version()}", end=", ")
    print(*(f"{name} {version(name)}" for name in libraries), sep=", ")
    print(
        f"{TRIALS} trials, {SIFTS} sifts, {MODES} modes. Our noise bank is decomposed beforehand,"
    )
    print("except where it is named; the peers decompose their noise in every call.")

    print("\n| Milliseconds a window |", " | ".join(results), "|")
    print("|---|" + "---:|" * len(results))
    for name in columns[0]:
        print(f"| {name} |", " | ".join(f"{times[name]:.2f}" for times in columns), "|")
    print("\n| Ours | Times faster than |", " | ".join(results), "| Target |")
    print("|---|---|" + "---:|" * (len(results) + 1))
    for ours, peer, target in RATIOS:
        ratios = " | ".join(f"{times[peer] / times[ours]:.0f}" for times in columns)
        print(f"| {ours} | {peer} | {ratios} | {target or ''} |")


if __name__ == "__main__":
    main()
