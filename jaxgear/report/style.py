"""The look that all figures share. Every text set here is literal, never mathtext."""

import itertools
import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

from matplotlib import colormaps, rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

_TAB20 = colormaps["tab20"]
_COLOURS = [to_hex(_TAB20(index)) for index in (*range(0, 20, 2), *range(1, 20, 2))]
_GREEN, _PALE_GREEN = to_hex(_TAB20(4)), to_hex(_TAB20(5))


def colour(index: int) -> str:
    """Give the colour of the class or series with this index."""
    return _COLOURS[index % len(_COLOURS)]


def class_colours(classes: Sequence[str], healthy: str | None) -> list[str]:
    """Give each class a colour, keeping green for the healthy one."""
    others = itertools.cycle(ink for ink in _COLOURS if ink not in (_GREEN, _PALE_GREEN))
    return [_GREEN if name == healthy else next(others) for name in classes]


def text_width(names: Sequence[str]) -> float:
    """Give roughly the inches that the longest name takes."""
    return 0.08 * max(map(len, names))


def panels(
    count: int, title: str, *, columns: int = 1, size: tuple[float, float] = (6.4, 4), **share: Any
) -> tuple[Figure, list[Axes]]:
    """Lay out ``count`` panels of ``size`` inches each under one title."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    if title:
        figure.suptitle(title, parse_math=False)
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


def save(figure: Figure, destination: Path | IO[bytes], file_format: str) -> None:
    """Write a figure. SVG keeps its text as text, so that the viewer's fonts show any script."""
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(destination, format=file_format, dpi=120)
