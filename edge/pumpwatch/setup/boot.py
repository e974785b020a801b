"""The Pi's boot files: what pumpwatch needs in them, and adding it."""

import re
from dataclasses import dataclass
from pathlib import Path

from pumpwatch.atomic import unused, write_atomically
from pumpwatch.errors import PumpwatchError

BUFSIZ = 65_536
# The kernel polls an MCP3208's three bytes only if four, of nine clocks each, fit in its limit.
LEAST_POLLING_US = 36
_KERNEL_PARAMETERS = {"spidev.bufsiz": BUFSIZ, "spi_bcm2835.polling_limit_us": 50}
_BEGIN, _END = "# pumpwatch: begin", "# pumpwatch: end"
_CONFIG = f"""\
{_BEGIN}
[all]
dtparam=spi=on
dtparam=i2c_arm=on
# Let go of an output when its program dies.
dtparam=strict_gpiod
# Before the Pi 5 the SPI clock follows the core clock, so hold that still.
[pi02]
core_freq=250
core_freq_min=250
[pi3]
core_freq=250
core_freq_min=250
[pi4]
core_freq=500
core_freq_min=500
[all]
{_END}
"""
_WATCHDOG = """\
# pumpwatch: reboot if the kernel hangs, which would leave the relay energised.
# The Pi's watchdog counts to 15 s at most.
[Manager]
RuntimeWatchdogSec=14
"""
_JOURNAL = """\
# pumpwatch: keep the journal across a reboot, so that it can say why the watchdog acted.
[Journal]
Storage=persistent
SystemMaxUse=64M
"""


@dataclass(frozen=True)
class Change:
    path: Path
    content: bytes

    def apply(self) -> Path | None:
        """Returns the backup, if there was a file to back up. No backup is ever overwritten."""
        backup = None
        if self.path.exists():
            backup = unused(Path(f"{self.path}.before-pumpwatch"))
            write_atomically(backup, self.path.read_bytes())
        self.path.parent.mkdir(exist_ok=True)
        write_atomically(self.path, self.content)
        return backup


def boot_changes(root: Path) -> list[Change]:
    """The changes that the boot files still need."""
    folder = root / "boot/firmware"
    config, cmdline = folder / "config.txt", folder / "cmdline.txt"
    if not (config.is_file() and cmdline.is_file()):
        raise PumpwatchError(
            f"{folder} has no config.txt and cmdline.txt, so this is not Raspberry Pi OS 12 or "
            "later. Make the boot settings by hand; see docs/install.md."
        )
    wanted = [
        Change(config, _with_block(config.read_bytes())),
        Change(cmdline, _with_parameters(cmdline.read_bytes())),
        Change(root / "etc/systemd/system.conf.d/pumpwatch.conf", _WATCHDOG.encode()),
        # The last name wins, and Raspberry Pi OS 13 has a 40-rpi-volatile-storage.conf.
        Change(root / "etc/systemd/journald.conf.d/90-pumpwatch.conf", _JOURNAL.encode()),
    ]
    return [c for c in wanted if not c.path.exists() or c.path.read_bytes() != c.content]


def _with_block(config: bytes) -> bytes:
    """The text with pumpwatch's block renewed, or added at the end, where its settings win."""
    earlier = re.search(f"{_BEGIN}.*?{_END}\r?\n?".encode(), config, re.DOTALL)
    if earlier is None:
        return config + b"\n" + _CONFIG.encode()
    return config[: earlier.start()] + _CONFIG.encode() + config[earlier.end() :]


def _with_parameters(cmdline: bytes) -> bytes:
    """Raise the kernel's parameters on the first line, the only one that the firmware reads."""
    for name, least in _KERNEL_PARAMETERS.items():
        line, _, rest = cmdline.partition(b"\n")
        key = re.escape(name).encode()
        values = re.findall(key + rb"=(\d+)", line)
        if not values or int(values[-1]) < least:
            line = re.sub(rb"\s*" + key + rb"=\S*", b"", line).rstrip()
            cmdline = line + f" {name}={least}\n".encode() + rest
    return cmdline
