"""A compressed recording, or a zip with some in it, unpacked into the temporary folder."""

import re
from contextlib import ExitStack
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO
from zipfile import ZipFile

from pumpwatch.errors import PumpwatchError
from pumpwatch.recordings import limits
from pumpwatch.recordings.columns import ColumnSet, is_aside
from pumpwatch.recordings.formats import identify

_PACKERS = {b"\x1f\x8b": "gzip", b"BZ": "bz2", b"\xfd7": "lzma"}
_STRAY = re.compile(r"(?i)(^|/)(\.[^/]|__MACOSX/)|/$|\.(jpe?g|png|heic|mp4|pdf|docx?|html?|md)$")


def column_sets(path: Path, stack: ExitStack) -> list[ColumnSet]:
    folder = Path(stack.enter_context(TemporaryDirectory()))
    with path.open("rb") as file:
        if packer := _PACKERS.get(file.read(2)):
            return _unpack(import_module(packer).open(path), folder / "0", stack)
    archive = stack.enter_context(ZipFile(path))
    members = [member for member in archive.infolist() if not _STRAY.search(member.filename)]
    limits.check_count(len(members), limits.MAX_CHANNELS, "files")
    _check_size(sum(member.file_size for member in members))
    sets, largest = [], max((member.file_size for member in members), default=0)
    for index, member in enumerate(members):
        name = member.filename.rpartition(".")[0] or member.filename
        try:
            found = _unpack(archive.open(member), folder / str(index), stack)
        except PumpwatchError as error:
            if not is_aside(member.file_size, largest, error):
                raise PumpwatchError(f"{member.filename[:60]!r}: {error}") from error
        else:
            sets += [replace(one, name=f"{name}/{one.name}".rstrip("/")) for one in found]
    return [
        s for s in sets if not any(0 < len(c.head) < limits.MIN_SAMPLES for c in s.columns)
    ] or sets


def _check_size(size_bytes: int) -> None:
    limits.check_size(size_bytes, limits.MAX_UNPACKED_BYTES, "an unpacked archive", "Unpack it.")


def _unpack(packed: IO[bytes], target: Path, stack: ExitStack) -> list[ColumnSet]:
    with packed, target.open("wb") as file:
        while more := packed.read(limits.MB):
            _check_size(file.tell() + len(more))
            file.write(more)
    kind, module = identify(target)
    if module.__name__ == __name__:
        raise PumpwatchError(f"it is a {kind} file within another. Unpack it.")
    # The unpacked file is gone when the windows are read, so even a WAV's samples are copied.
    return [replace(one, in_place=None) for one in module.column_sets(target, stack)]
