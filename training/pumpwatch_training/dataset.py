"""Finding the labelled recordings in one or more folders."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pumpwatch.diagnosis.assessment import RESERVED
from pumpwatch.errors import PumpwatchError
from pumpwatch.recordings.folders import files_in, is_stray
from pumpwatch.recordings.labels import clean_label
from pumpwatch.recordings.manifest import MANIFEST, Entry, read_manifest


def find_recordings(folders: Sequence[Path]) -> list[Entry]:
    """Each folder has a recordings.csv or one subfolder per label.

    With several folders, a part's name starts with its folder, as two pumps may both have an
    "event 1".
    """
    entries: dict[tuple[Path, str | None], Entry] = {}
    for folder in folders:
        for entry in _entries(folder):
            if entry.part and len(folders) > 1:
                entry = replace(entry, part=f"{folder.as_posix()}: {entry.part}")
            first = entries.setdefault((entry.path.resolve(), entry.facts.channel), entry)
            if first.label != entry.label:
                raise PumpwatchError(
                    f"{entry.path} is labelled both {first.label} and {entry.label}. Keep one."
                )
            if first is not entry:
                raise PumpwatchError(f"{entry.path} is in the data set twice. List it once.")
    return list(entries.values())


def _entries(folder: Path) -> list[Entry]:
    if folder.is_file() and folder.name.lower() == MANIFEST:
        return read_manifest(folder, reserved=RESERVED)
    if not folder.is_dir():
        raise PumpwatchError(f"{folder} is not a folder. Name the one that holds the recordings.")
    children = sorted(folder.iterdir())
    if manifests := [child for child in children if child.name.lower() == MANIFEST]:
        return read_manifest(manifests[0], reserved=RESERVED)
    entries = []
    for child in children:
        if child.is_dir() and not is_stray(child.name, folder=True):
            paths = list(_files(child))
            try:
                entries += [Entry(p, clean_label(child.name, reserved=RESERVED)) for p in paths]
            except PumpwatchError as error:
                raise PumpwatchError(f"{child}: {error}") from error
    if not entries:
        raise PumpwatchError(
            f"{folder} has no labelled recordings. Put them in one subfolder per label, such as "
            f"normal, or list them in a {MANIFEST}."
        )
    return entries


def _files(folder: Path) -> Iterator[Path]:
    for path in files_in(folder):
        if path.name.lower() == MANIFEST:
            raise PumpwatchError(
                f"{path.parent} is a data set of its own, with a {MANIFEST}. Name that folder."
            )
        yield path
