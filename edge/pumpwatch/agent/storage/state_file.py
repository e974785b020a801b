"""A .state file: a small JSON object that can be saved on a full disk and survives a power cut.

The file holds it twice, each copy a padded line with a checksum. It is overwritten in place, which
needs no free space, and one copy after the other, so that one of them is always whole.
"""

import errno
import json
import os
from binascii import crc32
from pathlib import Path
from typing import Any

from pumpwatch.errors import PumpwatchError

FORMAT = 1  # of a file that names none of its own
_COPY_BYTES = 16_384
_BAD_CARD = (errno.EIO, errno.EBADMSG)  # a block that cannot be read, or fails its checksum


class DamagedStateFileError(Exception):
    """Neither copy is whole."""


def refuse_newer(path: Path, found: int, known: int) -> None:
    if found > known:
        raise PumpwatchError(
            f"{path} has format {found}, from a newer pumpwatch; this one knows format {known}. "
            "It was left untouched. Upgrade pumpwatch, or use another state folder."
        )


def read_state_file(path: Path, version: int = FORMAT) -> dict[str, Any] | None:
    """None if it has never been written. One of a format after `version` is refused."""
    for offset in (0, _COPY_BYTES):
        try:
            with path.open("rb", buffering=0) as file:
                file.seek(offset)
                checksum, _, text = file.read(_COPY_BYTES).partition(b"\n")[0].partition(b" ")
        except FileNotFoundError:
            return None
        except OSError as error:
            if error.errno not in _BAD_CARD:
                raise
            continue
        if text and checksum == b"%08x" % crc32(text):
            content: dict[str, Any] = json.loads(text)
            refuse_newer(path, content.pop("format"), version)
            return content
    raise DamagedStateFileError(path)


def fits(content: dict[str, Any]) -> bool:
    return len(_line(content, FORMAT)) <= _COPY_BYTES


def _line(content: dict[str, Any], version: int) -> bytes:
    text = json.dumps({"format": version} | content, ensure_ascii=False).encode(errors="replace")
    return b"%08x %s\n" % (crc32(text), text)


def write_state_file(
    path: Path, content: dict[str, Any], *, durable: bool = True, version: int = FORMAT
) -> None:
    line = _line(content, version)
    if len(line) > _COPY_BYTES:
        raise OSError(f"{path.name} cannot hold {len(line)} bytes")
    if not path.exists() or path.stat().st_size != 2 * _COPY_BYTES:
        from pumpwatch.atomic import write_atomically

        write_atomically(path, line.ljust(_COPY_BYTES) * 2)
        return
    with path.open("r+b", buffering=0) as file:
        for offset in (0, _COPY_BYTES):
            file.seek(offset)
            file.write(line)
            if durable:
                # fdatasync spares the card a journal entry for the file's time; macOS lacks it.
                getattr(os, "fdatasync", os.fsync)(file.fileno())
