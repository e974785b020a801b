"""Making a backup. It only reads the state folder, so the agent runs on undisturbed."""

import errno
import os
import sqlite3
import time
import tomllib
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO
from zipfile import ZipFile, ZipInfo

from pumpwatch.agent.backup.archive import (
    CHUNK_BYTES,
    SETTINGS,
    BackupManifest,
    is_member,
    write_manifest,
)
from pumpwatch.agent.control.status import saved_status
from pumpwatch.agent.storage import swap
from pumpwatch.agent.storage.history import open_read_only
from pumpwatch.agent.storage.state import State
from pumpwatch.atomic import replacing
from pumpwatch.errors import PumpwatchError

_CERTIFICATES = ("ca_file", "cert_file", "key_file")
_CARD_ERRORS = (errno.EIO, errno.EBADMSG)  # a bad sector, and ext4's bad checksum


def back_up(state: State, settings: Path | None, target: Path, *, replace: bool) -> list[str]:
    """Write the backup, open to its owner alone. Returns a sentence for each thing left out."""
    _check(state.require(), target, replace)
    try:
        with replacing(target, mode=0o600) as file, ZipFile(file, "w") as archive:
            _give_to_the_sudoer(file)
            copier = _Copier(archive, state)
            if settings:
                copier.copy_settings(settings)
            copier.copy_state(target)
            name = "pump"
            with suppress(OSError):  # the copier has named a status that cannot be read
                name = saved_status(state).get("name", name)
            manifest = BackupManifest(name, time.time(), copier.copied, copier.written_s)
            write_manifest(archive, manifest)
    except OSError as error:
        if error.filename and not Path(error.filename).name.startswith(f".{target.name}"):
            raise
        raise PumpwatchError(
            f"{target} cannot be written: {error.strerror}. Choose another place."
        ) from error
    return copier.left_out


def _check(state: State, target: Path, replace: bool) -> None:
    if swap.unfinished(state.folder):
        raise PumpwatchError(f"A restore of {state.folder} is unfinished. Start the agent first.")
    if not (state.latch.exists() or state.log.exists()):
        raise PumpwatchError(f"{state.folder} holds no pump's state. Pass the agent's --state.")
    if target.resolve().is_relative_to(state.folder.resolve()):
        raise PumpwatchError(f"{target} is inside the state folder. Put the backup elsewhere.")
    if target.exists() and not target.is_file():
        raise PumpwatchError(f"{target} is not a file. Give a name, such as p101.backup.")
    if target.exists() and not replace:
        raise PumpwatchError(f"{target} exists already. Give another name, or add --replace.")


def _give_to_the_sudoer(file: BinaryIO) -> None:
    """Whoever ran sudo has to copy the file off the Pi."""
    if "SUDO_UID" in os.environ:
        with suppress(OSError, ValueError):
            os.fchown(file.fileno(), int(os.environ["SUDO_UID"]), -1)


class _Copier:
    def __init__(self, archive: ZipFile, state: State) -> None:
        self._archive, self._state = archive, state
        self.copied: list[str] = []
        self.written_s: dict[str, float] = {}
        self.left_out: list[str] = []

    def copy_settings(self, path: Path) -> None:
        """The file, and the certificates that it names beside it: the agent needs them to start."""
        try:
            content = path.read_bytes()
        except OSError as error:
            return self._note_unreadable(SETTINGS, error)
        self._add(SETTINGS, BytesIO(content))
        try:
            mqtt = tomllib.loads(content.decode("utf-8-sig")).get("mqtt", {})
            named = {Path(mqtt[key]) for key in _CERTIFICATES if key in mqtt}
        except (ValueError, TypeError):
            self.left_out.append(f"{path} is not valid. See: pumpwatch settings {path}")
            return None
        for file in sorted(named):
            name = f"settings/{file.name}"
            if file.parent.resolve() == path.parent.resolve() and is_member(name):
                self._copy_certificate(name, file)
            elif not file.is_relative_to("/etc/ssl/certs"):  # a new system brings its own
                self.left_out.append(f"{file} is not beside the settings. Copy it yourself.")
        return None

    def _copy_certificate(self, name: str, path: Path) -> None:
        try:
            content = path.read_bytes()
        except FileNotFoundError:
            self.left_out.append(f"{path} is named under [mqtt], but does not exist.")
        except OSError as error:
            self._note_unreadable(name, error)
        else:
            self._add(name, BytesIO(content))

    def copy_state(self, target: Path) -> None:
        """Every file of the folder, whatever its name. Each may name those copied before it."""
        state = self._state
        captures = set(self._files([state.captures]))
        captures |= {path.with_suffix(".wav") for path in captures if path.suffix == ".json"}
        # Pruning removes a capture's JSON file first, so none is copied without its WAV file.
        for path in sorted(captures, key=lambda path: (path.suffix == ".json", path)):
            if file := self._open(path):
                with file:
                    self._add(self._name(path), file)
        whole_log = state.log.exists() and self._copy_log(target)
        with ExitStack() as stack:
            for path, file in self._rest(stack, with_log=not whole_log).items():
                if path.suffix == ".baseline":
                    self.written_s[self._name(path)] = os.fstat(file.fileno()).st_mtime
                self._add(self._name(path), file)

    def _copy_log(self, target: Path) -> bool:
        """Copy it as of one commit, by way of the target's disk since /tmp may be in memory.

        Returns False if SQLite cannot read it.
        """
        with TemporaryDirectory(".tmp", f".{target.name}.", target.parent) as folder:
            copy = Path(folder, "log")
            try:
                with (
                    closing(open_read_only(self._state)) as log,
                    closing(sqlite3.connect(copy)) as db,
                ):
                    db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
                    log.backup(db)
            except sqlite3.Error as error:
                if error.sqlite_errorcode in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE):
                    raise OSError(errno.ENOSPC, str(error)) from error
                self.left_out.append(f"The log cannot be read ({error}), and is copied as it is.")
                return False
            with copy.open("rb") as file:
                self._add(self._name(self._state.log), file)
        return True

    def _rest(self, stack: ExitStack, *, with_log: bool) -> dict[Path, BinaryIO]:
        """Open all other files under one inventory, so that whatever it names is among them."""
        state = self._state
        apart = {"captures", "log.sqlite-shm"}
        apart |= set() if with_log else {"log.sqlite", "log.sqlite-wal"}
        noted = len(self.left_out)
        while True:
            inventory = self._open(state.inventory)
            del self.left_out[noted:]
            paths = self._files([p for p in swap.entries(state.folder) if p.name not in apart])
            files = {path: stack.enter_context(f) for path in paths if (f := self._open(path))}
            now = self._open(state.inventory)
            if not (inventory and now) or inventory.read() == now.read():
                self.left_out = list(dict.fromkeys(self.left_out))
                return files

    def _files(self, paths: list[Path]) -> Iterator[Path]:
        for path in paths:
            if path.name.startswith("."):
                continue  # a draft
            try:
                if path.is_symlink() or not is_member(self._name(path)):
                    self.left_out.append(f"{path} is a link or is oddly named. Copy it yourself.")
                elif path.is_dir():
                    yield from self._files(sorted(path.iterdir()))
                elif path.is_file():
                    yield path
            except OSError as error:  # a folder, or a file's own entry, on a bad sector
                self._note_unreadable(self._name(path), error)

    def _open(self, path: Path) -> BinaryIO | None:
        """None if it has just been removed, or the card cannot give it."""
        try:
            if path.suffix != ".state":
                return path.open("rb")
            content = path.read_bytes()  # these alone are rewritten in place
            while (again := path.read_bytes()) != content:
                content = again
            return BytesIO(content)
        except FileNotFoundError:
            return None
        except OSError as error:
            self._note_unreadable(self._name(path), error)
            return None

    def _add(self, name: str, file: BinaryIO) -> None:
        entry = ZipInfo(name, max(time.localtime()[:6], (1980, 1, 1, 0, 0, 0)))
        entry.file_size = file.seek(0, os.SEEK_END)
        file.seek(0)
        with self._archive.open(entry, "w") as member:
            while True:
                try:
                    chunk = file.read(CHUNK_BYTES)
                except OSError as error:
                    return self._note_unreadable(name, error)
                if not chunk:
                    return self.copied.append(name)
                member.write(chunk)

    def _note_unreadable(self, name: str, error: OSError) -> None:
        """A failing card is when a backup matters most, so the rest is still saved."""
        if error.errno not in _CARD_ERRORS:
            raise error
        self.left_out.append(f"{name} cannot be read ({error.strerror}). Change the card.")

    def _name(self, path: Path) -> str:
        return f"state/{path.relative_to(self._state.folder).as_posix()}"
