"""A drawing that matplotlib renders to SVG at any width, and the house style.

matplotlib is imported only when something is drawn, as the status page runs without it.
"""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from io import StringIO
from threading import Lock
from typing import TYPE_CHECKING, Any

from pumpwatch.errors import needs_extra

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.text import Text

# These widths and colours go with templates/base.css.
WIDE_PX, HALF_PX, PHONE_PX = 960, 464, 330
INK, MUTED, FAINT, GRID = "#1c2733", "#5b6876", "#a9b4bf", "#e8ecf0"
BLUE, GREEN, AMBER, RED = "#2566a8", "#2b7a57", "#b8740a", "#c2362b"
PALETTE = (BLUE, "#d9730d", GREEN, "#8b55b5", RED, "#14909c", "#8c6d46", "#d4619f", MUTED)
SHAPES = "os^Dv<>P"  # with the colours, for readers who cannot tell those apart

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a label such as "$5 seal$" is text, not a formula
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "pumpwatch",
    "svg.image_inline": True,
    "font.family": "sans-serif",
    "font.sans-serif": ["Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 12,
    "text.color": INK,
    "axes.prop_cycle": f"cycler(color={PALETTE})",
    "axes.edgecolor": FAINT,
    "axes.labelcolor": MUTED,
    "axes.titlelocation": "left",
    "axes.titlesize": 12,
    "axes.titleweight": "bold",
    "axes.titley": 1.0,  # spares a search for free room
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": GRID,
    "xtick.color": FAINT,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "ytick.left": False,
    "lines.linewidth": 1.5,
    "lines.markersize": 5,
    "legend.frameon": False,
    "legend.handlelength": 1.2,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
    "legend.borderaxespad": 0,
}
_POINTS_PER_INCH = 72  # an SVG point is shown as one CSS pixel
CHARACTER_PX = 6.5
_PATH, _DIGITS = re.compile(r'<path d="[^"]*"'), re.compile(r"(?<=\.\d)\d+")
_drawing = Lock()  # matplotlib's settings and font cache are shared between threads


def require_matplotlib() -> None:
    """Call before long work that ends in a `Chart`."""
    with needs_extra("web", "Drawing figures"):
        import_module("matplotlib")


@dataclass(frozen=True)
class Chart:
    draw: Callable[[Figure], None]
    height_px: int = 260

    def svg(self, width_px: int = WIDE_PX) -> str:
        """Laid out anew for each width, so that text is as large on a phone as on a desk."""
        require_matplotlib()
        from matplotlib import rc_context
        from matplotlib.backends.backend_svg import FigureCanvasSVG
        from matplotlib.figure import Figure
        from matplotlib.layout_engine import ConstrainedLayoutEngine

        with _drawing, rc_context(_STYLE), warnings.catch_warnings():
            # The browser draws the text, with its own fonts.
            warnings.filterwarnings("ignore", "Glyph .* missing")
            size = (width_px / _POINTS_PER_INCH, self.height_px / _POINTS_PER_INCH)
            figure = Figure(size, _POINTS_PER_INCH, layout=ConstrainedLayoutEngine(hspace=0.06))
            canvas = FigureCanvasSVG(figure)
            self.draw(figure)
            document = StringIO()
            # savefig would draw it twice, for the sake of options that are not used here.
            canvas.print_svg(
                document, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
            )  # type: ignore[no-untyped-call]
        text = document.getvalue()
        # A tenth of a pixel is exact enough, and halves the size.
        return _PATH.sub(lambda path: _DIGITS.sub("", path[0]), text[text.index("<svg") :])


@dataclass(frozen=True)
class DrawnChart:
    """A chart that is already rendered, and so can be passed from another process."""

    by_width: Mapping[int, str]

    def svg(self, width_px: int = WIDE_PX) -> str:
        return self.by_width[width_px]


def shown(text: str, limit: int = 28) -> str:
    """A user's text made fit for a figure: XML has no way to hold control characters."""
    text = "".join(c if c.isprintable() else "\N{REPLACEMENT CHARACTER}" for c in text)
    return text if len(text) <= limit else text[: limit - 1] + "…"


def is_narrow(figure: Figure) -> bool:
    return figure.bbox.width < WIDE_PX / 2


def add_legend(figure: Figure, handles: Mapping[str, Artist]) -> None:
    """Above the plot, in as many columns as fit."""
    names = [shown(name) for name in handles]
    column_px = max(map(len, names)) * CHARACTER_PX + 34
    columns = max(1, int(figure.bbox.width // column_px))
    figure.legend(list(handles.values()), names, loc="outside upper left", ncols=columns)


def add_threshold(axes: Axes, value: float, name: str, colour: str = MUTED) -> Text:
    """A dashed level across the plot, named above its left end."""
    axes.axhline(value, color=colour, linewidth=0.9, linestyle=(0, (4, 3)), zorder=1.8)
    return axes.annotate(
        shown(name, 48),
        (0, value),
        (3, 2),
        xycoords=("axes fraction", "data"),
        textcoords="offset points",
        va="bottom",
        color=colour,
        fontsize=11,
    )
