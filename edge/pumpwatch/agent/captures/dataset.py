"""Turning the captures into a folder that `pumpwatch train` takes as it is."""

from collections import Counter
from hashlib import sha256
from pathlib import Path

import numpy as np

from pumpwatch.agent.storage.captures import Capture, list_captures
from pumpwatch.agent.storage.inventory import read_inventory
from pumpwatch.agent.storage.state import State
from pumpwatch.errors import PumpwatchError
from pumpwatch.recordings.facts import Facts
from pumpwatch.recordings.manifest import MANIFEST, Entry, write_manifest
from pumpwatch.recordings.wav import wav_bytes


def write_dataset(state: State, folder: Path, max_healthy: int) -> tuple[Counter[str], list[str]]:
    """The number of windows written for each label, and a line for each capture left out."""
    pump_id = read_inventory(state).pump_id
    captures = _chosen(state, max_healthy)
    earlier = set(folder.glob(f"*/{pump_id}-*.wav"))
    if folder.exists() and any(folder.iterdir()) and not _ours(folder, pump_id):
        raise PumpwatchError(
            f"{folder} holds other files than an earlier data set of this pump. Name a new folder."
        )
    counts: Counter[str] = Counter()
    entries, skipped = [], []
    written: set[bytes] = set()
    for capture in captures:
        label, indices = capture.teaches
        try:
            windows = capture.windows(state)
        except PumpwatchError as error:
            skipped.append(str(error))
            continue
        # Captures can overlap, and one window on both sides of a split would flatter the model.
        fresh = {sha256(windows[i].samples.tobytes()).digest(): windows[i] for i in indices}
        samples = [window.samples for digest, window in fresh.items() if digest not in written]
        written |= fresh.keys()
        if not samples:
            continue
        path = folder / label / f"{pump_id}-{capture.id:06}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        joined = np.concatenate(samples)
        path.write_bytes(wav_bytes(joined, unit=capture.unit, bandwidth_hz=capture.bandwidth_hz))
        facts = Facts(capture.rate_hz, None, capture.unit)
        part = f"{pump_id}-{label}-{capture.part}"
        entries.append(Entry(path, label, part, capture.rpm_of(indices), facts))
        counts[label] += len(samples)
    if not entries:
        raise PumpwatchError(f"No capture can be read. {skipped[0]}")
    write_manifest(folder, sorted(entries, key=lambda entry: entry.path))
    for stale in earlier - {entry.path for entry in entries}:  # its label has been corrected
        stale.unlink()
    return counts, skipped


def _ours(folder: Path, pump_id: str) -> bool:
    """Whether it can be written again without losing anything that somebody added."""
    manifest = folder / MANIFEST
    if not manifest.exists():
        return False
    rows = manifest.read_text("utf-8", "replace").splitlines()[1:]
    return all(f"/{pump_id}-" in row for row in rows)


def _chosen(state: State, max_healthy: int) -> list[Capture]:
    """All labelled captures, then up to `max_healthy` healthy ones spread evenly over time."""
    captures = [capture for capture in reversed(list_captures(state)) if capture.teaches[1]]
    if not captures:
        raise PumpwatchError(
            f"{state.folder} has no healthy or labelled capture yet. Let the pump run, or use: "
            "pumpwatch label"
        )
    labelled = [capture for capture in captures if capture.label]
    if not (labelled or max_healthy):
        raise PumpwatchError("There is no labelled capture. Give --healthy more than 0.")
    healthy = [capture for capture in captures if not capture.label]
    spread = np.linspace(0, len(healthy) - 1, min(len(healthy), max_healthy)).round()
    return labelled + [healthy[int(i)] for i in spread]
