"""The three kinds of plot, on Matplotlib axes: lines, a matrix, and points with intervals."""

import functools
import math
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from evalregistry.data.columns import Array
from evalregistry.reporters.sections.charts import Matrix
from evalregistry.reporters.style import clipped

# These stay distinct under the common kinds of colour blindness.
COLOURS = (
    *("#2563c9", "#e08214", "#1a9a78", "#c2408e", "#6b4fbb"),
    *("#56b4e9", "#8c6239", "#b3a400", "#d03b3b", "#555f6d"),
)
INK, FAINT, RULE = "#1c2430", "#667085", "#e4e7ec"
_SHADES = LinearSegmentedColormap.from_list("shades", ["#f5f8fd", "#8db1e8", "#17449b"])
_CJK_FONTS = (
    *("Noto Sans CJK KR", "Noto Sans CJK JP", "Noto Sans KR", "Source Han Sans KR", "NanumGothic"),
    *("Apple SD Gothic Neo", "AppleGothic", "Hiragino Sans", "PingFang SC", "Arial Unicode MS"),
    *("Malgun Gothic", "Yu Gothic", "Microsoft YaHei", "WenQuanYi Zen Hei"),
)
_COMPACT = {"handlelength": 1, "handletextpad": 0.2, "borderpad": 0, "borderaxespad": 0.2}
_LETTERS_AN_INCH = 14
_SLANTED = {"ha": "right", "va": "center", "rotation_mode": "anchor"}
_MOST_NUMBERED = 14  # The side of the largest matrix with a number in each cell.


class Curve(NamedTuple):
    label: str
    x: Array
    y: Array
    #: Drawn fainter, as a slice is beside the whole.
    is_minor: bool


class Point(NamedTuple):
    label: str
    system: str | None
    value: float
    low: float
    high: float


@functools.cache
def _cjk_fonts() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return [name for name in _CJK_FONTS if name in installed]


def _literal(**more: Any) -> dict[str, Any]:
    """The properties under which text is never read as maths, and shows in any script."""
    family = [*rcParams["font.family"], *_cjk_fonts()]
    return {"parse_math": False, "usetex": False, "fontfamily": family, "color": INK, **more}


def frame(ax: Axes, title: str, x: str, y: str) -> None:
    # Long labels push the axes to the right, and would push a long title out of the figure.
    side: Any = "left" if len(title) <= 28 else "right"
    ax.set_title(clipped(title, 48), loc=side, **_literal(fontsize=10.5, fontweight="bold"))
    ax.set_xlabel(clipped(x, 70), **_literal(color=FAINT))
    ax.set_ylabel(clipped(y, 50), **_literal(color=FAINT))
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(RULE)
    ax.tick_params(color=RULE, labelcolor=FAINT, labelsize=9)
    ax.set_axisbelow(True)


def _legend(ax: Axes, named: dict[str, Artist], **placing: Any) -> None:
    # Matplotlib drops a label that starts with an underscore, so the real ones are set afterwards.
    labels = [clipped(name, 32) for name in named]
    legend = ax.legend(named.values(), [f" {label}" for label in labels], fontsize=9, **placing)
    legend.get_frame().set(edgecolor="none", alpha=0.85)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **_literal())


def footnote(figure: Figure, text: str) -> None:
    """Small text below all the plots, in a figure that grows to hold it."""
    wrapped = textwrap.wrap(text, int(figure.get_figwidth() * _LETTERS_AN_INCH))
    figure.set_figheight(figure.get_figheight() + 0.2 * len(wrapped))
    figure.supxlabel("\n".join(wrapped), x=0.01, ha="left", **_literal(color=FAINT, fontsize=9))


def lines(ax: Axes, curves: Sequence[Curve], diagonal: bool) -> None:
    if diagonal:
        ax.plot([0, 1], [0, 1], color=FAINT, linewidth=0.8, linestyle=(0, (4, 4)))
    drawn: dict[str, Artist] = {}
    for curve, colour in zip(curves, COLOURS, strict=False):
        (line,) = ax.plot(curve.x, curve.y, color=colour, marker="o" * (len(curve.x) <= 20))
        if curve.is_minor:
            line.set(linewidth=1, markersize=2.5, alpha=0.6)
        else:
            line.set(linewidth=2, markersize=4.5, zorder=3)
        drawn[curve.label] = line
    ax.grid(color=RULE, linewidth=0.7)
    if len(drawn) > 4:  # No corner has room for so many.
        _legend(ax, drawn, loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2, **_COMPACT)
    elif len(drawn) > 1:
        _legend(ax, drawn, loc="best")


def matrix(ax: Axes, shown: Matrix, texts: Sequence[str]) -> None:
    cells = np.nan_to_num(shown.cells, posinf=0, neginf=0)
    low, high = min(cells.min(), 0), cells.max()
    is_small = max(cells.shape) <= _MOST_NUMBERED
    mesh = ax.pcolormesh(
        cells, cmap=_SHADES, vmin=low, vmax=high, edgecolors="white", linewidth=1.5 * is_small
    )
    size = 9 if is_small else 7
    down, across = ([clipped(label, 18) for label in side] for side in (shown.down, shown.across))
    is_crowded = len(across) * max(map(len, across)) > 44
    slant = {"rotation": 45 if is_small else 90, **_SLANTED} if is_crowded else {}
    ax.set_xticks(np.arange(len(across)) + 0.5, across, **_literal(fontsize=size, **slant))
    ax.set_yticks(np.arange(len(down)) + 0.5, down, **_literal(fontsize=size))
    ax.set_ylim(len(down), 0)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    if not is_small:
        ax.figure.colorbar(mesh, ax=ax).outline.set_visible(False)
        return
    size = min(12, 380 // (len(across) * max(5, *map(len, texts))))
    for (row, column), text in zip(np.ndindex(cells.shape), texts, strict=True):
        colour = "white" if cells[row, column] - low > 0.6 * (high - low) else INK
        look = _literal(color=colour if cells[row, column] else "#b4bcc9", fontsize=size)
        ax.text(column + 0.5, row + 0.5, text, ha="center", va="center", **look)


def points(ax: Axes, shown: list[Point], systems: list[str | None], reference: float) -> None:
    """A row for each label, and in it a colour for each of the result's ``systems``."""
    places = {label: at for at, label in enumerate(dict.fromkeys(point.label for point in shown))}
    present = list(dict.fromkeys(point.system for point in shown))
    shares_rows = len(shown) > len(places)
    if math.isfinite(reference):
        ax.axvline(reference, color=FAINT, linewidth=0.8, linestyle=(0, (4, 4)))
    drawn: dict[str, Artist] = {}
    for rank, system in enumerate(present):
        own = [point for point in shown if point.system == system]
        shift = shares_rows * 0.6 * ((rank + 0.5) / len(present) - 0.5)
        ys = [places[point.label] + shift for point in own]
        values, lows, highs = np.array([point[2:] for point in own]).T
        colour = COLOURS[systems.index(system) % len(COLOURS)]
        spans = np.isfinite(lows) & np.isfinite(highs)
        ax.hlines(np.array(ys)[spans], lows[spans], highs[spans], colour, linewidth=2, alpha=0.55)
        (drawn[str(system)],) = ax.plot(values, ys, "o", color=colour, markersize=5.5)
    labels = [clipped(label, 30) for label in places]
    ax.set_yticks(range(len(labels)), labels, **_literal(fontsize=9))
    ax.set_ylim(len(places) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.xaxis.set_major_locator(MaxNLocator(5, min_n_ticks=3, steps=[1, 2, 5, 10]))
    ax.grid(color=RULE, linewidth=0.6)
    if shares_rows:
        _legend(ax, drawn, loc="upper left", bbox_to_anchor=(1, 1), **_COMPACT)


def trend(ax: Axes, shown: Sequence[Point], comparable: Sequence[bool]) -> None:
    """Points in their order. A line joins those that are comparable, and the others are hollow."""
    places, is_joined = np.arange(len(shown)), np.array(comparable)
    values, lows, highs = np.array([point[2:] for point in shown]).T
    ax.vlines(places, lows, highs, COLOURS[0], linewidth=2, alpha=0.4)
    ax.plot(places[is_joined], values[is_joined], "o-", color=COLOURS[0], linewidth=2)
    ax.plot(places[~is_joined], values[~is_joined], "o", color=FAINT, markerfacecolor="white")
    named = places[:: math.ceil(len(shown) / 12)]
    labels = [clipped(shown[place].label, 20) for place in named]
    slant = {"rotation": 35, "ha": "right"} if sum(map(len, labels)) > 40 else {}
    ax.set_xticks(named, labels, **_literal(fontsize=9, **slant))
    ax.set_xlim(-0.4, len(shown) - 0.6)
    ax.grid(color=RULE, linewidth=0.6)
