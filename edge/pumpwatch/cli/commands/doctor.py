"""`pumpwatch doctor`."""

import os
import sys
from argparse import Namespace
from pathlib import Path

from pumpwatch.cli.options import Commands, command
from pumpwatch.cli.state_option import add_config_option, add_state_option, state_from
from pumpwatch.errors import PumpwatchError


def register(commands: Commands) -> None:
    parser = command(commands, "doctor", doctor)
    add_config_option(parser)
    parser.add_argument(
        "--walk",
        action="store_true",
        help="instead, switch each LED and relay on in turn; whatever the relay drives will act",
    )
    add_state_option(parser)


def doctor(args: Namespace) -> int:
    """Check this Pi, its wiring and its sensor, and name the fix for each fault.

    The exit status is 1 if a check fails. With sudo, the checks have the service's own rights.
    """
    if sys.platform != "linux":
        raise PumpwatchError("The doctor checks a Raspberry Pi. Run it there.")
    from pumpwatch.plain import plain
    from pumpwatch.settings.file import load_settings
    from pumpwatch.setup import account

    config, state = args.config, state_from(args)
    if config is None and (account.UNIT_FOLDER / account.AGENT_UNIT).exists():
        config = account.SETTINGS
        if os.geteuid() == 0 and state.is_service:
            account.become_the_service()
    settings = load_settings(config)

    # Only now, so that numba sees the service's cache.
    from pumpwatch.setup.doctor.examination import examine
    from pumpwatch.setup.doctor.wiring import walk

    if args.walk:
        for step in walk(settings.gpio):
            print(step, flush=True)
        return 0
    failed = False
    for found in examine(settings, config, state, Path("/")):
        print(plain(f"{found.outcome:5} {found.subject:17} {found.text}"), flush=True)
        failed |= found.outcome == "FAIL"
    return int(failed)
