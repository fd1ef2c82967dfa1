"""Fits the head to the training windows' features, adapting to the target if there is one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxgear.errors import InputError
from jaxgear.methods.speed_aware.adaptation import Adaptation, adapt
from jaxgear.methods.speed_aware.balancing import balance
from jaxgear.methods.speed_aware.clusters import (
    Cells,
    Cluster,
    Floats,
    Yardstick,
    find_cells,
    find_clusters,
    separations,
    squared_distances,
)
from jaxgear.methods.speed_aware.discriminants import LOGIT_SCALE, class_scores, cluster_logits
from jaxgear.methods.speed_aware.head import Head
from jaxgear.methods.speed_aware.sample import Sample
from jaxgear.methods.speed_aware.weighting import Weighting

_MODES_PER_CELL = 6
# In units of the gap between neighbouring classes.
_MODE_RESOLUTION = 0.4
_REACH = 0.25
_REACH_WHEN_COMPLETE = 1.0
_NEAR = 0.25
# In units of an anchor's own scatter.
_DRIFT = 0.3
# In units of an anchor's squared distance from white noise.
_FAR = 0.6


class _Anchor(NamedTuple):
    cluster: Cluster
    probabilities: Floats
    trusted: bool = True
    familiar: bool = True


def fit_head(
    sample: Sample,
    weighting: Weighting,
    white_noise: Floats,
    healthy: int | None,
    *,
    equal_shares: bool = False,
) -> tuple[Head, Adaptation | None]:
    """``white_noise`` holds the features of a signal that resembles no machine."""
    windows = (sample.features - weighting.centre) * weighting.scale
    yardstick = _measure(windows, sample)
    cells = find_cells(windows, sample.labels, sample.conditions, yardstick.scatter)
    weights, offsets = class_scores(windows, cells)
    anchors = _source_anchors(windows, sample, cells, yardstick)
    adaptation = None
    if sample.in_target.any():
        scores = windows @ weights + offsets
        if equal_shares:
            adaptation = balance(sample, windows, scores, yardstick.scatter)
        else:
            adaptation = adapt(sample, windows, scores, yardstick, healthy)
        facts = adaptation.probabilities, adaptation.trusted, ~adaptation.foreign
        anchors += map(_Anchor, adaptation.clusters, *facts)
        # Learning from only some of the classes would teach that the target means those.
        if adaptation.complete:
            labels = adaptation.window_labels(sample)
            cells = find_cells(windows, labels, sample.conditions, yardstick.scatter)
            weights, offsets = class_scores(windows, cells)

    clusters, *columns = zip(*anchors, strict=True)
    probabilities, trusted, familiar = map(np.array, columns)
    conditions = np.array([sample.conditions[cluster.members[0]] for cluster in clusters])
    means = np.stack([cluster.mean for cluster in clusters])
    noise = np.array([cluster.scatter + cluster.error for cluster in clusters])
    near = _DRIFT * noise + _NEAR * yardstick.gap
    nothing = (white_noise.mean(0) - weighting.centre) * weighting.scale
    labels = probabilities.argmax(1)
    classes_seen = [len(set(labels[trusted & (conditions == own)])) for own in conditions]
    complete = np.array(classes_seen) == len(offsets)
    head = Head(
        weighting.centre,
        weighting.scale,
        LOGIT_SCALE * weights,
        LOGIT_SCALE * offsets,
        *cluster_logits(windows, clusters, labels),
        anchors=means,
        anchor_classes=probabilities,
        trusted=trusted,
        anchor_rpm=np.array([np.median(sample.rpm[cluster.members]) for cluster in clusters]),
        conditions=conditions,
        noise=noise,
        reach=np.where(complete, _REACH_WHEN_COMPLETE, _REACH) * yardstick.gap + _DRIFT * noise / 2,
        near=near,
        far=np.maximum(_FAR * squared_distances(means, nothing[None])[:, 0], near),
        familiar=familiar,
    )
    return Head(*(np.asarray(array, np.float32) for array in head)), adaptation


def _measure(windows: Floats, sample: Sample) -> Yardstick:
    bare: Sequence[Cluster] = find_cells(windows, sample.labels, sample.conditions, 0).clusters
    freedom = sum(len(cell.members) - 1 for cell in bare)
    if freedom == 0:
        raise InputError("The labelled recordings give one window a class. Record for longer.")
    scatter = max(sum(cell.scatter * len(cell.members) for cell in bare) / freedom, 1e-4)
    cells = find_cells(windows, sample.labels, sample.conditions, scatter)
    apart = np.where(cells.labels[:, None] == cells.labels, np.inf, separations(cells.clusters))
    return Yardstick(scatter, max(float(np.median(apart.min(1))), 0.05 * scatter))


def _source_anchors(
    windows: Floats, sample: Sample, cells: Cells, yardstick: Yardstick
) -> list[_Anchor]:
    """A class may have several in one condition, such as one for each of its machines."""
    certain = np.eye(cells.labels.max() + 1)
    return [
        _Anchor(mode, certain[label])
        for cell, label in zip(cells.clusters, cells.labels, strict=True)
        if not sample.in_target[cell.members[0]]
        for mode in find_clusters(
            windows, cell.members, sample.recordings, yardstick, _MODE_RESOLUTION, _MODES_PER_CELL
        )
    ]
