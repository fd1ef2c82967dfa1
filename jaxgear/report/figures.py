"""Figures about models and experiments. Each function returns a Matplotlib ``Figure``."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike

from jaxgear.report.style import colour, label_axes, legend, panels, text_width

MAX_EMBEDDED_POINTS = 1500
SPECTROGRAM_RANGE_DB = 60


def confusion_matrix(counts: ArrayLike, classes: Sequence[str], title: str) -> Figure:
    """Draw counts [true, predicted], each shaded by its share of the true class."""
    table = np.asarray(counts)
    shares = table / np.maximum(table.sum(axis=1, keepdims=True), 1)
    side = max(3.4, 1 + 0.45 * len(classes)) + text_width(classes)
    figure, (axes,) = panels(1, title, size=(side + 0.4, side))
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    ticks = range(len(classes))
    axes.set_xticks(
        ticks, classes, rotation=40, ha="right", rotation_mode="anchor", parse_math=False
    )
    axes.set_yticks(ticks, classes, parse_math=False)
    for row, column in zip(*np.nonzero(table), strict=True):
        ink = "white" if shares[row, column] > 0.55 else "black"
        count = f"{table[row, column]:.0f}"
        axes.text(column, row, count, ha="center", va="center", color=ink, fontsize="small")
    axes.spines[:].set_visible(True)
    label_axes(axes, "Diagnosed as", "True class")
    return figure


def learning_curves(histories: Mapping[str, Sequence[Mapping[str, float]]], title: str) -> Figure:
    """Draw one panel for each quantity in the rows against their ``epoch``, one line per run."""
    keys = dict.fromkeys(key for rows in histories.values() for row in rows for key in row)
    quantities = sorted(
        (key for key in keys if key != "epoch"), key=lambda key: key != "target_accuracy"
    )
    columns = 2 if len(quantities) == 4 else 3
    figure, grid = panels(max(len(quantities), 1), title, columns=columns, size=(4.4, 3.2))
    for axes, quantity in zip(grid, quantities, strict=False):
        for index, rows in enumerate(histories.values()):
            points = [(row["epoch"], row[quantity]) for row in rows if quantity in row]
            if points:
                marker = "." if len(points) < 20 else ""
                axes.plot(*zip(*points, strict=True), color=colour(index), marker=marker)
        if quantity.endswith("accuracy"):
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        label_axes(axes, "epoch", quantity.replace("_", " "))
    lines = [Line2D([], [], color=colour(index)) for index in range(len(histories))]
    legend(figure, lines, list(histories))
    return figure


def embedding(
    features: ArrayLike,
    labels: ArrayLike,
    classes: Sequence[str],
    title: str,
    is_target: ArrayLike | None = None,
    *,
    domains: tuple[str, str] = ("source", "target"),
    colours: Sequence[str] | None = None,
) -> Figure:
    """Draw features [n, d] by t-SNE, coloured by class index; target rows are crosses."""
    rows, indices = np.asarray(features, np.float32), np.asarray(labels)
    crosses = np.zeros(len(rows), bool) if is_target is None else np.asarray(is_target, bool)
    kept = np.random.default_rng(0).permutation(len(rows))[:MAX_EMBEDDED_POINTS]
    (x, y), indices, crosses = _project(rows[kept]).T, indices[kept], crosses[kept]
    figure, (axes,) = panels(1, title, size=(5.8 + text_width(classes), 4.6))
    colours = colours or [colour(index) for index in range(len(classes))]
    for chosen, marker, alpha in ((~crosses, "o", 0.45), (crosses, "x", 0.9)):
        if chosen.any():
            inks = [colours[index] for index in indices[chosen]]
            axes.scatter(x[chosen], y[chosen], s=18, c=inks, marker=marker, alpha=alpha, lw=1)
    axes.set(xticks=[], yticks=[])
    label_axes(axes, "t-SNE 1", "t-SNE 2")
    handles = [Line2D([], [], color=ink, marker="s", ls="") for ink in colours]
    names = list(classes)
    if is_target is not None:
        handles += [Line2D([], [], color="0.3", marker=marker, ls="") for marker in "ox"]
        names += domains
    legend(figure, handles, names)
    return figure


def _project(rows: np.ndarray) -> np.ndarray:
    if len(rows) < 5 or rows.shape[1] < 2 or not np.ptp(rows, axis=0).any():
        return np.pad(rows, ((0, 0), (0, 1)))[:, :2]  # Too little for t-SNE to work on.
    from sklearn.manifold import TSNE
    from threadpoolctl import threadpool_limits

    perplexity = min(30.0, (len(rows) - 1) / 3)
    # On a busy machine, threads that wait for each other at every step take many times longer.
    with threadpool_limits(1):
        return TSNE(perplexity=perplexity, max_iter=500, random_state=0).fit_transform(rows)


def distributions(source_features: ArrayLike, target_features: ArrayLike, title: str) -> Figure:
    """Draw the density and the cumulative distribution of all feature values in each domain."""
    domains = [np.ravel(np.asarray(values, float)) for values in (source_features, target_features)]
    edges = np.histogram_bin_edges(np.concatenate(domains), bins=80)
    figure, (density, cumulative) = panels(2, title, columns=2, size=(4.6, 3.4))
    lines = []
    for index, values in enumerate(domains):
        shares = np.histogram(values, edges)[0] / len(values)
        density.stairs(shares / np.diff(edges), edges, color=colour(index), fill=True, alpha=0.45)
        lines += cumulative.plot(edges, np.r_[0, shares.cumsum()], color=colour(index))
    label_axes(density, "Feature value", "Probability density")
    label_axes(cumulative, "Feature value", "Cumulative probability")
    legend(figure, lines, ["source", "target"])
    return figure


def accuracy_against(
    x_label: str, series: Mapping[str, Sequence[tuple[float, float, float]]], title: str
) -> Figure:
    """Draw each series of (x, mean accuracy, standard deviation), with accuracy from 0 to 1."""
    figure, (axes,) = panels(1, title, size=(7, 4))
    lines = []
    for index, points in enumerate(series.values()):
        x, mean, deviation = zip(*points, strict=True)
        bars = axes.errorbar(x, mean, deviation, color=colour(index), marker="o", capsize=3)
        lines.append(bars.lines[0])
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    label_axes(axes, x_label, "Accuracy")
    legend(figure, lines, list(series))
    return figure


def spectrograms(
    images: Mapping[str, ArrayLike], sample_rate: float, duration_s: float, title: str
) -> Figure:
    """Draw STFTs or their linear magnitudes [frequency, frame], in dB below each one's peak."""
    columns = 2 if len(images) == 4 else 3
    size = (3.8, 2.8) if len(images) > 1 else (8.0, 3.2)
    figure, grid = panels(len(images), title, columns=columns, size=size)
    for axes, (name, image) in zip(grid, images.items(), strict=True):
        magnitude = np.abs(np.asarray(image)).astype(float)
        decibels = 20 * np.log10(np.maximum(magnitude / (magnitude.max() or 1), 1e-12))
        shown = axes.imshow(
            decibels,
            origin="lower",
            aspect="auto",
            extent=(0, duration_s, 0, sample_rate / 2000),
            cmap="magma",
            vmin=-SPECTROGRAM_RANGE_DB,
            vmax=0,
        )
        label_axes(axes, "Time (s)", "Frequency (kHz)", name)
    figure.colorbar(shown, ax=grid, label="dB below peak")
    return figure
