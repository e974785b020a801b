"""The accuracy protocols on the public recordings, through the public commands.

Run with `make accuracy`, or name protocols: `python -m benchmarks.accuracy few_shot`.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.protocols import between, lives, trained, untrained, urgency
from benchmarks.protocols.commands import DATA

PROTOCOLS = {
    protocol.__name__: protocol
    for protocol in (
        trained.few_shot,
        trained.unknown_fault,
        trained.healthy_only,
        lives.run_to_failure,
        lives.learned_while_failing,
        lives.running_in,
        between.between_speeds,
        between.named_between_speeds,
        between.unknown_between_speeds,
        trained.unseen_bearing,
        untrained.no_training,
        untrained.speed_search,
        untrained.wrong_nameplate,
        untrained.no_geometry,
        untrained.slow_shafts,
        untrained.wandering_speed,
        untrained.any_listed_bearing,
        urgency.urgency,
        urgency.time_to_alarm,
        trained.beyond_the_protocols,
    )
}


def main():
    if not (DATA / "pump").is_dir():
        raise SystemExit(f"No recordings in {DATA}. Set PUMPWATCH_DATA; see docs/accuracy.md.")
    print("| Protocol | Measured | Target | Met |\n|---|---|---|---|")
    missed = False
    for name, protocol in PROTOCOLS.items():
        if name in sys.argv[1:] or len(sys.argv) == 1:
            with TemporaryDirectory() as folder:
                for *cells, met in protocol(Path(folder)):
                    mark = {True: "yes", False: "NO", None: "-"}[met]
                    print(f"| {' | '.join(cells)} | {mark} |", flush=True)
                    missed |= met is False
    sys.exit(missed)


if __name__ == "__main__":
    main()
