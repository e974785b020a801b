"""Replace a file so that a kill or a power cut leaves the old content or the new, whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from threading import get_native_id
from typing import BinaryIO


def write_atomically(path: Path, content: bytes, *, durable: bool = True) -> None:
    """With `durable` off the write survives a kill but not a power cut, and spares the SD card."""
    with replacing(path, durable=durable) as file:
        file.write(content)


@contextmanager
def replacing(path: Path, *, durable: bool = True, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A draft to write to, which takes the place of `path` if the block ends without an error."""
    draft = path.with_name(f".{path.name}.{get_native_id()}.tmp")
    try:
        draft.unlink(missing_ok=True)  # one that was there would keep its own mode
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if durable:
        sync_folder(path.parent)


def unused(stem: Path, suffix: str = "") -> Path:
    """The first of STEM-1, STEM-2 and so on that does not exist, to keep a replaced file under."""
    paths = (stem.with_name(f"{stem.name}-{number}{suffix}") for number in count(1))
    return next(path for path in paths if not path.exists())


def sync_folder(path: Path) -> None:
    """Make the names in a folder survive a power cut."""
    if os.name == "posix":
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
