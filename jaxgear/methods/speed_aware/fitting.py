"""Fits the head to the training windows' features, adapting to the target if there is one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxgear.errors import InputError
from jaxgear.methods.speed_aware.adaptation import Adaptation, adapt
from jaxgear.methods.speed_aware.clusters import (
    Cluster,
    Floats,
    Integers,
    find_clusters,
    separations,
    squared_distances,
)
from jaxgear.methods.speed_aware.discriminants import class_scores, cluster_logits
from jaxgear.methods.speed_aware.head import Head
from jaxgear.methods.speed_aware.sample import Sample
from jaxgear.methods.speed_aware.views import View

_LOGIT_SCALE = 22.0
_MODES_PER_CELL = 6
# In units of the usual separation between a class and its nearest neighbour.
_MODE_RESOLUTION = 0.4
_REACH = 0.25
_REACH_WHEN_COMPLETE = 1.0
_NEAR = 0.25
# In units of an anchor's own scatter.
_DRIFT = 0.3
# In units of an anchor's squared distance from white noise.
_FAR_TOWARD_NOISE = 0.6


class _Cells(NamedTuple):
    """The windows of each class in each condition."""

    clusters: list[Cluster]
    labels: Integers
    conditions: Integers


def _cells(windows: Floats, labels: Integers, conditions: Integers, scatter: float) -> _Cells:
    pairs = np.unique(np.column_stack([labels, conditions])[labels >= 0], axis=0)
    members = [np.flatnonzero((labels == label) & (conditions == at)) for label, at in pairs]
    return _Cells([Cluster.of(windows, own, scatter) for own in members], *pairs.T)


def _standardise(sample: Sample, views: Sequence[View]) -> tuple[Floats, Floats]:
    """A centre, and scales that give each view its weight as variance, classes counting equally."""
    labelled = sample.labels >= 0
    counts = np.bincount(sample.labels[labelled])
    shares = 1 / (counts[sample.labels[labelled]] * len(counts))
    centre = shares @ sample.features[labelled]
    variances = shares @ (sample.features[labelled] - centre) ** 2
    ends = np.cumsum([view.size for view in views])
    totals = np.array([part.sum() for part in np.split(variances, ends[:-1])])
    # A view that never varies, such as the coherence of a channel with its copy, is left out.
    scales = np.sqrt(
        np.array([view.weight for view in views]) / np.where(totals > 1e-6, totals, np.inf)
    )
    return centre, np.repeat(scales, [view.size for view in views])


def _usual_scatter(cells: _Cells) -> float:
    squares = sum(cell.scatter * len(cell.members) for cell in cells.clusters)
    freedom = sum(len(cell.members) - 1 for cell in cells.clusters)
    if freedom == 0:
        raise InputError(
            "The labelled recordings give one window for each class. Record for longer."
        )
    return max(squares / freedom, 1e-4)


def fit_head(
    sample: Sample, views: Sequence[View], white_noise: Floats, healthy: int | None
) -> tuple[Head, Adaptation | None]:
    """``white_noise`` holds the features of a signal that resembles no machine."""
    centre, scale = _standardise(sample, views)
    windows = (sample.features - centre) * scale
    classes = int(sample.labels.max()) + 1
    scatter = _usual_scatter(_cells(windows, sample.labels, sample.conditions, 0))
    cells = _cells(windows, sample.labels, sample.conditions, scatter)
    apart = np.where(cells.labels[:, None] == cells.labels, np.inf, separations(cells.clusters))
    gap = max(float(np.median(apart.min(1))), 0.05 * scatter)
    weights, offsets = class_scores(windows, *cells)

    anchors, labels = [], []
    for cell, label in zip(cells.clusters, cells.labels, strict=True):
        if not sample.in_target[cell.members[0]]:
            modes = find_clusters(
                windows,
                cell.members,
                sample.recordings,
                scatter=scatter,
                resolution=_MODE_RESOLUTION * gap,
                limit=_MODES_PER_CELL,
            )
            anchors += modes
            labels += [label] * len(modes)
    probabilities = np.eye(classes)[labels]
    from_target = np.zeros(len(anchors))
    familiar = trusted = np.ones(len(anchors))
    reach = np.full(len(anchors), _REACH_WHEN_COMPLETE if len(set(labels)) == classes else _REACH)

    adaptation = None
    if sample.in_target.any():
        adaptation = adapt(sample, windows, windows @ weights + offsets, scatter, gap, healthy)
        count = len(adaptation.clusters)
        anchors += adaptation.clusters
        probabilities = np.vstack([probabilities, adaptation.probabilities])
        from_target = np.r_[from_target, np.ones(count)]
        familiar = np.r_[familiar, ~adaptation.foreign]
        trusted = np.r_[trusted, adaptation.trusted]
        complete = len(set(adaptation.labels)) == classes
        reach = np.r_[reach, np.full(count, _REACH_WHEN_COMPLETE if complete else _REACH)]
        if complete:
            cells = _cells(windows, adaptation.window_labels(sample), sample.conditions, scatter)
            weights, offsets = class_scores(windows, *cells)

    means = np.stack([anchor.mean for anchor in anchors])
    noise = np.array([anchor.scatter + anchor.error for anchor in anchors])
    near = _DRIFT * noise + _NEAR * gap
    from_noise = squared_distances(means, (white_noise.mean(0) - centre)[None] * scale)[:, 0]
    head = Head(
        centre,
        scale,
        _LOGIT_SCALE * weights,
        _LOGIT_SCALE * offsets,
        *cluster_logits(windows, anchors, probabilities.argmax(1)),
        anchors=means,
        anchor_classes=probabilities,
        trusted=trusted,
        anchor_rpm=np.array([np.median(sample.rpm[anchor.members]) for anchor in anchors]),
        from_target=from_target,
        noise=noise,
        reach=reach * gap + _DRIFT * noise / 2,
        near=near,
        far=np.maximum(_FAR_TOWARD_NOISE * from_noise, near),
        familiar=familiar,
    )
    return Head(*(np.asarray(array, np.float32) for array in head)), adaptation
