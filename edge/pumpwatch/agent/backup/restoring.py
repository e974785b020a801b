"""Restoring a backup: it is unpacked to one side and checked, and only then put in force."""

import os
import shutil
import sqlite3
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from pumpwatch.agent.alarms.state_machine import shelve
from pumpwatch.agent.backup.archive import CHUNK_BYTES, SETTINGS, BackupManifest, opened
from pumpwatch.agent.backup.damage import damage_in
from pumpwatch.agent.storage import swap
from pumpwatch.agent.storage.latch import read_latch
from pumpwatch.agent.storage.state import State
from pumpwatch.agent.storage.store import Store
from pumpwatch.atomic import replacing, sync_folder, unused
from pumpwatch.errors import PumpwatchError
from pumpwatch.settings.file import MAX_BYTES, load_settings

_SPARE_BYTES = 16 << 20  # so that an agent that runs meanwhile does not find the card full


@dataclass(frozen=True)
class Restoration:
    """A backup that has been unpacked and checked. Made by `unpacked`."""

    manifest: BackupManifest
    draft: State
    settings: dict[str, bytes]
    """The settings file and the certificates, by their names in the backup."""
    damage: list[str]
    """What was already damaged when the backup was made."""

    def settings_files(self, config: Path | None) -> dict[Path, bytes]:
        """Those that are not in place yet, by where they belong."""
        if config is None:
            return {}
        files = {
            config if name == SETTINGS else config.with_name(Path(name).name): content
            for name, content in reversed(self.settings.items())  # the certificates first
        }
        return {p: new for p, new in files.items() if not p.exists() or p.read_bytes() != new}


@contextmanager
def unpacked(backup: Path, state: State) -> Iterator[Restoration]:
    """Unpack it in a hidden part of the state folder, which is removed again unless committed."""
    if not _is_state_folder(state):
        raise PumpwatchError(f"{state.folder} is not a state folder. Pass --state a new folder.")
    with opened(backup) as (archive, manifest), ExitStack() as stack:
        try:
            settings, damage = _read_settings(archive, manifest), []
        except PumpwatchError as error:  # an agent runs on beside a mistake in its settings
            settings, damage = {}, [f"Its settings cannot be restored ({error})."]
        if not state.folder.exists():
            state.folder.mkdir(parents=True)
            stack.callback(_remove_if_empty, state.folder)
        draft = State(state.folder / swap.DRAFT)
        with _as_the_owner(state):
            draft.folder.mkdir(exist_ok=True)
            if not stack.enter_context(draft.locked()):
                raise PumpwatchError(f"Another restore of {state.folder} is under way. Wait.")
            stack.callback(shutil.rmtree, draft.folder, ignore_errors=True)
            for left in swap.entries(draft.folder):  # by a restore that was killed
                shutil.rmtree(left) if left.is_dir() else left.unlink()
            _unpack(archive, manifest, draft)
        try:
            damage += damage_in(draft, for_service=state.is_service)
        except PumpwatchError as error:
            inside = str(error).replace(f"{draft.folder}{os.sep}", "")
            raise PumpwatchError(f"{backup}: {inside}") from error
        damage = [text.replace(f"{draft.folder}{os.sep}", "") for text in damage]
        yield Restoration(manifest, draft, settings, damage)


def put_in_force(
    restoration: Restoration,
    state: State,
    config: Path | None,
    *,
    replace: bool,
    note: str,
    by: str,
    agent_paused: Callable[[], AbstractContextManager[object]],
) -> list[Path]:
    """Replace the settings and the state, and log `note`. Returns where the old ones are kept."""
    files = restoration.settings_files(config)
    _refuse_to_overwrite(state, files, replace)
    with _as_the_owner(state):
        _prepare(restoration.draft, note, by)
    with agent_paused(), state.owned() as owned:
        if not owned:
            raise PumpwatchError(f"An agent is running on {state.folder}. Stop it, then restore.")
        _refuse_to_overwrite(state, files, replace)  # one may have run meanwhile
        kept = [_write_settings(path, content) for path, content in files.items()]
        with _as_the_owner(state):
            kept.append(swap.commit(state.folder))
    return [path for path in kept if path]


def _is_state_folder(state: State) -> bool:
    return state.latch.exists() or state.log.exists() or not swap.entries(state.folder)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


@contextmanager
def _as_the_owner(state: State) -> Iterator[None]:
    """Under sudo, write as the folder's owner: the files are theirs, and no link misleads root."""
    with ExitStack() as stack:
        stack.callback(os.umask, os.umask(0o007))
        folder = state.folder.stat()
        if sys.platform != "win32" and os.geteuid() == 0:
            stack.callback(os.setegid, os.getegid())
            os.setegid(folder.st_gid)
            stack.callback(os.seteuid, 0)
            os.seteuid(folder.st_uid)
        yield


def _read_settings(archive: ZipFile, manifest: BackupManifest) -> dict[str, bytes]:
    """The settings, if they are valid, and the certificates that they name. Nothing else."""
    if SETTINGS not in manifest.files:
        return {}

    def read(name: str) -> bytes:
        if archive.getinfo(name).file_size > MAX_BYTES:
            raise PumpwatchError(f"{name} is over 1 MB")
        return archive.read(name)

    with TemporaryDirectory() as folder:
        path = Path(folder, "settings")
        path.write_bytes(read(SETTINGS))
        try:
            mqtt = load_settings(path).mqtt
        except PumpwatchError as error:
            raise PumpwatchError(str(error).replace(str(path), SETTINGS)) from error
    named = (f"settings/{f.name}" for f in (mqtt.ca_file, mqtt.cert_file, mqtt.key_file) if f)
    return {name: read(name) for name in (SETTINGS, *named) if name in manifest.files}


def _unpack(archive: ZipFile, manifest: BackupManifest, draft: State) -> None:
    """Write plain files only, whatever the archive says of links, owners and modes."""
    names = [name for name in manifest.files if name.startswith("state/")]
    needed = sum(archive.getinfo(name).file_size for name in names) + _SPARE_BYTES
    if needed > (free := shutil.disk_usage(draft.folder).free):
        raise PumpwatchError(
            f"The backup needs {needed / 1e6:,.0f} MB, and {draft.folder.parent} has "
            f"{free / 1e6:,.0f} MB free. Free some space."
        )
    paths = {name: draft.folder / name.removeprefix("state/") for name in names}
    for name, path in paths.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with archive.open(name) as member, path.open("xb") as file:
            shutil.copyfileobj(member, file, CHUNK_BYTES)
        if written_s := manifest.written_s.get(name):
            os.utime(path, (written_s, written_s))


def _prepare(draft: State, note: str, by: str) -> None:
    """Log the restore, end a shelf that is long out of date, and get it all onto the card."""
    store = Store(draft)
    if store.alarms.shelved_s:
        store.change(shelve(store.alarms, 0), "unshelve", "A restore ends the shelf.", by=by)
    store.note("restore", note, by=by)
    store.log.flush(events_only=True)
    store.log.close()
    # Event ids after the backup's last are given out again, which subscribers must be able to tell.
    with suppress(sqlite3.Error), closing(sqlite3.connect(draft.log)) as db, db:
        db.execute("UPDATE about SET log_id = lower(hex(randomblob(8)))")
    for path in (*draft.folder.rglob("*"), draft.folder):
        if path.is_dir():
            sync_folder(path)
        else:
            with path.open("r+b") as file:
                os.fsync(file.fileno())


def _refuse_to_overwrite(state: State, files: dict[Path, bytes], replace: bool) -> None:
    for path in files:
        if path.resolve().is_relative_to(state.folder.resolve()):
            raise PumpwatchError(f"{path} is inside the state folder. Give --config another place.")
        if not os.access(path.parent, os.W_OK):
            raise PumpwatchError(f"{path} cannot be written. Check its folder, or use sudo.")
    if replace:
        return
    if swap.entries(state.folder) or swap.unfinished(state.folder):
        alarm = ", with an alarm latched" if read_latch(state).alarms.latched else ""
        raise PumpwatchError(
            f"{state.folder} holds a pump's state already{alarm}. Add --replace to set that aside."
        )
    for path in filter(Path.exists, files):
        raise PumpwatchError(f"{path} differs from the backup's. Add --replace to set it aside.")


def _write_settings(path: Path, content: bytes) -> Path | None:
    """Returns where the file that was there is kept. Both may hold passwords."""
    kept = None
    shared = bool(path.parent.stat().st_mode & 0o2000)  # the service reads it through the group
    writes = {path: content}
    if path.exists():
        kept = unused(path.with_name(f"{path.name}.{swap.KEPT}"))
        writes = {kept: path.read_bytes()} | writes
    for target, text in writes.items():
        with replacing(target, mode=0o600) as file:
            file.write(text)
            if shared:
                os.fchmod(file.fileno(), 0o640)
    return kept
