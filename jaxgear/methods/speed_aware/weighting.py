"""Weighs the views by how well each tells the classes apart, and still does in the target."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxgear.methods.speed_aware.clusters import Floats, Integers, squared_distances
from jaxgear.methods.speed_aware.sample import Sample
from jaxgear.methods.speed_aware.views import View

# A view keeps its whole weight until its disturbance is this many times its classes' variance.
_TOLERATED = 3.0


class Weighting(NamedTuple):
    """A centre and a scale for each feature, and the share of its weight that each view kept."""

    centre: Floats
    scale: Floats
    kept: Floats

    def describe(self, views: Sequence[View]) -> list[str]:
        """Name the views that lost most of their weight."""
        return [
            f"The {view.title.lower()} varies far more with time or condition than with class, "
            f"so it keeps {kept:.0%} of its weight."
            for view, kept in zip(views, self.kept, strict=True)
            if kept < 0.5
        ]


def weigh_views(sample: Sample, views: Sequence[View]) -> Weighting:
    """Scale each view to a variance of its weight, less where it proves unreliable."""
    sizes = [view.size for view in views]
    parts = np.split(sample.features, np.cumsum(sizes)[:-1], axis=1)
    centres, variances, kept = zip(*(_measure(part, sample.labels) for part in parts), strict=True)
    shares = np.array(kept) / max(kept)
    weights = shares * [view.weight for view in views]
    # A view that never varies, such as the coherence of a channel with its copy, is left out.
    scales = np.sqrt(weights / np.where(np.array(variances) > 1e-6, variances, np.inf))
    return Weighting(np.concatenate(centres), np.repeat(scales, sizes), shares)


def _measure(rows: Floats, labels: Integers) -> tuple[Floats, float, float]:
    """One view's mean, variance and reliability, with the classes counting equally."""
    by_class = [rows[labels == label] for label in range(labels.max() + 1)]
    means = np.stack([own.mean(0) for own in by_class])
    counts = np.array([len(own) for own in by_class])
    squares = np.array([own.var(0).sum() for own in by_class])
    between, within = means.var(0).sum(), squares.mean()
    signal = between - np.mean(squares / np.maximum(counts - 1, 1)) * (1 - 1 / len(means))
    # The distance to the nearest class, whichever that is, needs neither labels nor class shares.
    unlabelled = squared_distances(rows[labels < 0], means).min(1)
    shift = max(np.median(unlabelled) - within, 0) if len(unlabelled) else 0
    reliability = _TOLERATED * signal / (shift + within / 2 + 1e-12)
    return means.mean(0), between + within, float(np.clip(reliability, 1e-3, 1))
