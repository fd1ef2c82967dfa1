"""The look that all figures share. Every text set here is literal, never mathtext."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_TAB20 = colormaps["tab20"]
_COLOURS = [_TAB20(index) for index in (*range(0, 20, 2), *range(1, 20, 2))]


def colour(index: int) -> tuple[float, float, float, float]:
    """Give the colour of the class or series with this index."""
    return _COLOURS[index % len(_COLOURS)]


def panels(
    count: int, title: str, *, columns: int = 1, size: tuple[float, float] = (6.4, 4), **share: Any
) -> tuple[Figure, list[Axes]]:
    """Lay out ``count`` panels of ``size`` inches each under one title."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    if title:
        figure.suptitle(title, parse_math=False, wrap=False)
    grid = list(figure.subplots(rows, columns, squeeze=False, **share).flat)
    for unused in grid[count:]:
        unused.remove()
    for axes in grid[:count]:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, grid[:count]


def label_axes(axes: Axes, x: str = "", y: str = "", title: str = "") -> None:
    """Name a panel and its axes."""
    axes.set_xlabel(x, parse_math=False)
    axes.set_ylabel(y, parse_math=False)
    axes.set_title(title, parse_math=False, fontsize="medium")


def legend(figure: Figure, handles: Sequence[Artist], names: Sequence[str]) -> None:
    """Put a legend beside the panels."""
    # Names go in afterwards because Matplotlib drops those that start with an underscore.
    box = figure.legend(handles, ["-"] * len(names), loc="outside right center", frameon=False)
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)
