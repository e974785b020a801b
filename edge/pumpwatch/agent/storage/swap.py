"""Exchanging all that a state folder holds for a restored copy, as one step even across a kill.

The copy is made in `DRAFT`, and renaming that to `_READY` commits it. From then on, whoever next
owns the folder finishes the exchange. The folder itself stays, since it may be a mount point.
"""

from pathlib import Path

from pumpwatch.atomic import sync_folder, unused

DRAFT = ".restore-draft"
KEPT = "before-restore"
_READY, _ENTERING, _LEAVING = ".restore-ready", ".restore-entering", ".restore-leaving"
_OF_THE_FOLDER = ("lock", "control.sock", "lost+found")


def is_state(name: str) -> bool:
    """Whether an entry of the folder is the pump's, and not a draft or what a restore set aside."""
    return not name.startswith((".", KEPT)) and name not in _OF_THE_FOLDER


def entries(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if is_state(path.name))


def unfinished(folder: Path) -> bool:
    return (folder / _READY).exists() or (folder / _ENTERING).exists()


def commit(folder: Path) -> Path | None:
    """Put the draft in force. Returns where the earlier state is kept, if there was any."""
    (folder / DRAFT).rename(folder / _READY)
    sync_folder(folder)
    return finish(folder)


def finish(folder: Path) -> Path | None:
    """Do what is left of a committed exchange. The caller owns the folder."""
    ready, entering, leaving = (folder / name for name in (_READY, _ENTERING, _LEAVING))
    kept = None
    if ready.exists():
        # The latch sorts first, so it leaves last and enters first: it marks a state folder.
        for path in reversed(entries(folder)):
            leaving.mkdir(exist_ok=True)
            path.rename(leaving / path.name)
        sync_folder(folder)
        ready.rename(entering)
    if entering.exists():
        for path in sorted(entering.iterdir()):
            path.replace(folder / path.name)
        if leaving.exists():
            kept = leaving.rename(unused(folder / KEPT))
        entering.rmdir()
        sync_folder(folder)
    return kept
