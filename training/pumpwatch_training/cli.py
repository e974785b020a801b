"""The workstation commands, which join the `pumpwatch` command through an entry point."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from pumpwatch.cli.options import (
    Commands,
    add_reading_options,
    add_report_option,
    command,
    facts_from,
    machine_from,
)
from pumpwatch.errors import PumpwatchError, needs_extra
from pumpwatch.plain import plain
from pumpwatch_training.survey import command as survey

if TYPE_CHECKING:
    from pumpwatch.recordings.manifest import Entry
    from pumpwatch_training.windows import Progress, WindowTable

_WORKERS_FORKED = 200  # windows; a thread must not be running at a fork
_MOST_WINDOWS = 100  # a class, for compare; a large table keeps the spectra of hardly more


def register(commands: Commands) -> None:
    parser = command(commands, "demo", _demo)
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("pumpwatch-demo"),
        metavar="DIR",
        help="each run gets a new folder in it (default: ./pumpwatch-demo)",
    )
    parser.add_argument(
        "--web", action="store_true", help="open the status page, and keep running until Ctrl-C"
    )
    parser.add_argument(
        "--drive",
        action="store_true",
        help="a variable-speed pump whose bearing is unknown, with no training",
    )

    parser = command(commands, "train", _train)
    _add_data_options(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL", help="bundle to write")
    parser.add_argument(
        "--recipe",
        choices=("default", "tfen", "entropy", "wavelet"),
        default="default",
        help="tfen and wavelet follow their papers; entropy is tfen with more kinds of TfEn",
    )

    parser = command(commands, "compare", _compare)
    _add_data_options(parser)
    parser.add_argument(
        "--windows",
        type=int,
        default=20,
        metavar="N",
        help=f"use at most so many half-second windows a class, 2 to {_MOST_WINDOWS} (default: 20)",
    )
    parser.add_argument(
        "--paper-ceemd",
        action="store_true",
        help="also decompose with EMD-signal at the paper's setting, which takes seconds a window",
    )

    survey.register(commands)


def _add_data_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "data",
        type=Path,
        nargs="+",
        metavar="DATA",
        help="a folder with one subfolder per label, or with a recordings.csv",
    )
    add_report_option(parser)
    add_reading_options(parser)


def _demo(args: Namespace) -> None:
    """Train on a simulated pump, then watch the agent catch its bearing wearing out."""
    with needs_extra("train", "The demo"):
        from pumpwatch_training.demo.run import run_demo
    run_demo(args.out, web=args.web, drive=args.drive)


def _train(args: Namespace) -> None:
    """Train a bundle on labelled recordings; healthy ones alone are enough."""
    from pumpwatch.cli.progress import showing_progress
    from pumpwatch.cli.text import print_rows
    from pumpwatch_export.write import check_destination
    from pumpwatch_training.dataset import find_recordings

    with needs_extra("train", "Training"):
        if not find_spec("skl2onnx"):  # without the wait of importing it
            raise ModuleNotFoundError(name="skl2onnx")
    check_destination(args.out)
    if args.report:
        from pumpwatch_training.report import write_report

        _check_report(args.report)
        if args.report.resolve() == args.out.resolve():
            raise PumpwatchError(f"--out and --report are both {args.out}. Give each its own file.")
    with showing_progress() as progress:
        table = _load(find_recordings(args.data), args, _importing_meanwhile(progress))
        from pumpwatch_training.training import train

        trained = train(table, args.out, args.recipe, progress)
    about = trained.bundle.describe()
    print(plain(about.pop("Trust")), end="\n\n")
    print_rows(about)
    _print_notes(table)
    _print_written(args.out)
    if args.report:
        with showing_progress() as progress:
            write_report(args.report, trained, f"{args.out}, from {_named(args.data)}", progress)
        _print_written(args.report)


def _compare(args: Namespace) -> None:
    """Test the recipes, and the TfEn paper's method and its rivals, on your recordings."""
    from pumpwatch.cli.progress import showing_progress
    from pumpwatch_training.dataset import find_recordings

    if not 2 <= args.windows <= _MOST_WINDOWS:
        raise PumpwatchError(f"--windows is {args.windows}. Give 2 to {_MOST_WINDOWS}.")
    with needs_extra("train", "Comparing"):
        from pumpwatch_training.compare.comparison import check_classes, compare
        from pumpwatch_training.compare.summary import print_summary
    if args.report:
        from pumpwatch_training.compare.report import write_report

        _check_report(args.report)
    entries = find_recordings(args.data)
    check_classes(entries)
    with showing_progress() as progress:
        table = _load(entries, args, progress)
        comparison = compare(table, args.windows, progress, paper_ceemd=args.paper_ceemd)
    print_summary(comparison)
    _print_notes(comparison.sample.table)
    if args.report:
        write_report(args.report, comparison, _named(args.data))
        _print_written(args.report)


def _load(entries: Sequence[Entry], args: Namespace, progress: Progress) -> WindowTable:
    from pumpwatch_training.table import load_table

    return load_table(entries, facts_from(args), machine_from(args), progress)


def _importing_meanwhile(progress: Progress) -> Progress:
    """Import scikit-learn, which takes seconds, while the workers measure a large set."""
    from threading import Thread

    from pumpwatch_training.table import MEASURING

    def report(step: str, done: int, total: int) -> None:
        if step == MEASURING and done == _WORKERS_FORKED:
            Thread(target=import_module, args=["pumpwatch_training.training"]).start()
        progress(step, done, total)

    return report


def _check_report(path: Path) -> None:
    from pumpwatch.reports.page import check_destination

    check_destination(path)


def _named(folders: Sequence[Path]) -> str:
    return ", ".join(map(str, folders))


def _print_notes(table: WindowTable) -> None:
    for note in table.notes:
        print("Note:", plain(note))


def _print_written(path: Path) -> None:
    print("Wrote", plain(str(path)), flush=True)
