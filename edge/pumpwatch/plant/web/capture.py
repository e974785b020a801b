"""The figures of a stored capture."""

from contextlib import suppress

from pumpwatch.agent.models.installation import baseline_that_judged
from pumpwatch.agent.storage.captures import Capture
from pumpwatch.agent.storage.state import State
from pumpwatch.errors import PumpwatchError
from pumpwatch.reports.interactive.plot import InteractivePlot
from pumpwatch.reports.interactive.spectra import signal_plots
from pumpwatch.reports.wording import verdict_title


def verdict_in_words(capture: Capture) -> str:
    """Its verdict, and in how many windows if not in all."""
    title, count = verdict_title(capture.verdict), capture.verdicts.count(capture.verdict)
    total = len(capture.verdicts)
    return title if count == total else f"{title} in {count} of {total} windows"


def capture_plots(state: State, capture: Capture) -> dict[str, InteractivePlot]:
    """Plot the windows with the capture's verdict, leaving out a stop or an onset."""
    verdict = capture.verdict
    judged = zip(capture.windows(state), capture.verdicts, strict=False)
    windows = [window for window, given in judged if given == verdict]
    baseline = None
    with suppress(PumpwatchError, OSError):  # the agent reports one that cannot be read
        baseline = baseline_that_judged(state, capture)
    running = capture.verdicts.index(verdict) in capture.running
    return signal_plots(windows, capture.machine, baseline, running=running, verdict=verdict)
