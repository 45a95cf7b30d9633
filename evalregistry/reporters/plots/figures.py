"""Plots as PNG, SVG and PDF files."""

import io
import warnings
from collections.abc import Sequence
from typing import Any, TextIO

import matplotlib
from matplotlib.figure import Figure

from evalregistry.errors import UsageError
from evalregistry.reporters.plots import drawing
from evalregistry.reporters.plots.planning import WIDTH, Plot, plots
from evalregistry.reporters.sections.choices import choices_line
from evalregistry.reporters.style import Style
from evalregistry.results.result import Result

MOST_PLOTS = 24
# Text stays text, and the same result gives the same bytes.
_SETTINGS: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "evalregistry"}
_METADATA: dict[str, dict[str, None]] = {
    "png": {},
    "pdf": {"CreationDate": None},
    "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
}


def saved(shown: Sequence[Plot], format: str, footnote: str = "") -> bytes:
    """One figure with all these plots."""
    columns = len(shown) if len(shown) <= 3 else 2 if len(shown) == 4 else 3
    heights = [
        max(plot.height for plot in shown[start : start + columns])
        for start in range(0, len(shown), columns)
    ]
    figure = Figure((WIDTH * columns, sum(heights)), layout="constrained")
    places = figure.add_gridspec(len(heights), columns, height_ratios=heights)
    for place, plot in enumerate(shown):
        plot.draw(figure.add_subplot(places[place]))
    if footnote:
        drawing.footnote(figure, footnote)
    content = io.BytesIO()
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        if format == "svg":  # Its viewer draws the text, with fonts of its own.
            warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(content, format=format, dpi=150, metadata=_METADATA[format])
    return content.getvalue()


def write_figure(format: str, result: Result, file: TextIO, style: Style) -> None:
    shown = plots(result, style) or plots(result, style, lone_values=True)
    if not shown:
        raise UsageError(
            "There is nothing to plot. Add a curve, a matrix or a metric with a value."
        )
    file.buffer.write(saved(shown[:MOST_PLOTS], format, choices_line(result)))
