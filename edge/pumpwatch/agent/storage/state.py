"""The state folder: where it is, what is in it, and who may change it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pumpwatch.agent.storage import swap
from pumpwatch.errors import PumpwatchError

SERVICE_FOLDER = Path("/var/lib/pumpwatch")
LOCAL_FOLDER = Path("pumpwatch-state")
_SERVICE_RUNTIME = Path("/run/pumpwatch")


class State:
    """The paths inside one pump's state folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.log = folder / "log.sqlite"
        self.latch = folder / "alarm.state"
        self.status = folder / "status.state"
        self.inventory = folder / "inventory.state"
        self.trial = folder / "trial.state"
        self.standstill = folder / "standstill.state"
        self.neighbour = folder / "neighbour.state"
        self.shadow = folder / "shadow.state"
        self.captures = folder / "captures"
        self.models = folder / "models"
        self.baselines = folder / "baselines"

    @property
    def is_service(self) -> bool:
        return self.folder.resolve() == SERVICE_FOLDER.resolve()

    @property
    def socket(self) -> Path:
        """The service's is in memory, so that it can be reached when the card has failed."""
        in_memory = self.is_service and _SERVICE_RUNTIME.is_dir()
        return (_SERVICE_RUNTIME if in_memory else self.folder) / "control.sock"

    def require(self) -> "State":
        """Refuse a folder that is not there or is closed to this user."""
        if not self.folder.is_dir():
            raise PumpwatchError(
                f"There is no state folder {self.folder}. Start the agent with `pumpwatch run`, "
                "or pass the --state it was given."
            )
        if not os.access(self.folder, os.R_OK | os.X_OK):
            raise PumpwatchError(
                f"You may not open {self.folder}. Use sudo, or join the group that owns it."
            )
        return self

    def create(self) -> None:
        """Refuse somebody's own folder of recordings, which pruning would eat into."""
        ours = self.log.exists() or self.latch.exists()
        if not ours and any(self.captures.glob("*")):
            raise PumpwatchError(
                f"{self.captures} holds files, but {self.folder} is not a state folder. "
                "Pass --state a new folder."
            )
        self.folder.mkdir(parents=True, exist_ok=True)

    def sweep(self) -> None:
        """Remove the drafts that a kill left behind."""
        for pattern in (".*.state", "captures/.[0-9]*", "models/.*.zip", "baselines/.*"):
            for draft in self.folder.glob(f"{pattern}.*.tmp"):
                with suppress(OSError):
                    draft.unlink()

    @contextmanager
    def owned(self) -> Iterator[bool]:
        """Try to become the folder's one writer. The system lets go if the process dies."""
        with self.locked() as locked:
            try:
                if locked:
                    swap.finish(self.folder)  # a restore that was killed
                yield locked
            finally:
                if locked:
                    self.hand_over()

    @contextmanager
    def locked(self) -> Iterator[bool]:
        """The lock of `owned` alone."""
        if sys.platform == "win32":
            handle = os.open(self.folder / "lock", os.O_RDWR | os.O_CREAT)
        else:
            handle = os.open(self.folder, os.O_RDONLY)  # works on a full or read-only disk
        try:
            yield _lock(handle)
        finally:
            os.close(handle)

    def hand_over(self) -> None:
        """Leave nothing that the service cannot change, after a command run with sudo."""
        folder = self.folder.stat()
        if sys.platform == "win32" or folder.st_uid == os.geteuid():
            return
        ours = (self.captures, self.models, self.baselines)
        paths = [*self.folder.glob("*.state"), *self.folder.glob("log.sqlite*"), *ours]
        for path in paths + [inner for outer in ours for inner in outer.glob("*")]:
            with suppress(OSError):
                # By descriptor, so that a link put in the folder cannot redirect root's change.
                handle = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
                try:
                    found = os.fstat(handle)
                    if found.st_uid == os.geteuid() and not path.parent.is_symlink():
                        os.fchown(handle, -1, folder.st_gid)
                        os.fchmod(handle, found.st_mode | (found.st_mode & 0o700) >> 3)
                finally:
                    os.close(handle)


def find_state(folder: Path | None, *, trial: bool = False) -> State:
    """The folder given, else $PUMPWATCH_STATE, else the service's, else ./pumpwatch-state.

    A `trial`, which is a simulation or a replay, never defaults to the service's.
    """
    if folder is None and os.environ.get("PUMPWATCH_STATE"):
        folder = Path(os.environ["PUMPWATCH_STATE"])
    if folder is None:
        folder = SERVICE_FOLDER if SERVICE_FOLDER.is_dir() and not trial else LOCAL_FOLDER
    return State(folder)


def _lock(handle: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(handle, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
