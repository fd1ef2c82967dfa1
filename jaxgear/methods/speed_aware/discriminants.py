"""The two linear read-outs: one that carries across conditions, and one within known ones."""

from collections.abc import Sequence

import numpy as np

from jaxgear.methods.speed_aware.clusters import Cells, Cluster, Floats, Integers

LOGIT_SCALE = 22.0
"""From class scores to logits that are calibrated after a change of speed."""
_RIDGE = 0.05
_SCATTER_WEIGHT = 3.0
_SHRINKAGE = 0.03
_MOST_RESIDUALS = 600
_FOLDS = 3
# Held-out windows come from the training recordings, so a perfect score is not quite believed.
_DOUBT = 0.003


def _residuals(windows: Floats, clusters: Sequence[Cluster]) -> Floats:
    """Rows whose Gram matrix is the covariance within clusters, each cluster counting equally."""
    rows = []
    for cluster in clusters:
        stride = -(-len(cluster.members) * len(clusters) // _MOST_RESIDUALS)
        own = windows[cluster.members[::stride]] - cluster.mean
        rows.append(own / np.sqrt(len(own) * len(clusters)))
    return np.concatenate(rows)


def class_scores(windows: Floats, known: Cells) -> tuple[Floats, Floats]:
    """Weights and offsets of scores that are near 1 at a class's mean and 0 at the others'.

    A condition's own effect is taken out of the class means first, so a class seen in more
    conditions than the rest is not known by those.
    """
    cells, labels, conditions = known
    classes = int(labels.max()) + 1
    means = np.stack([cell.mean for cell in cells])
    in_class = np.eye(classes)[labels]
    in_condition = np.eye(int(conditions.max()) + 1)[conditions]
    design = np.hstack([in_class, in_condition])
    # Where conditions share no class, this small penalty leaves the difference to the classes.
    penalty = np.diag(np.r_[np.zeros(classes), np.full(in_condition.shape[1], 1e-4)])
    effects = np.linalg.solve(design.T @ design + penalty, design.T @ means)
    completeness = in_condition.sum(0) ** 4
    class_means = effects[:classes] + completeness @ effects[classes:] / completeness.sum()
    centre = class_means.mean(0)
    signatures = class_means - centre
    # How classes move between conditions is to be ignored, but only if all of them were seen to.
    complete = in_condition.sum(0)[conditions] == classes
    by_condition = (means - class_means[labels])[complete] / np.sqrt(len(cells))
    rows = np.vstack(
        [signatures, by_condition, np.sqrt(_SCATTER_WEIGHT) * _residuals(windows, cells)]
    )
    ridge = _RIDGE * (signatures**2).sum(1).mean() + 1e-9
    weights = rows.T @ np.linalg.solve(
        rows @ rows.T + ridge * np.eye(len(rows)), np.eye(len(rows), classes)
    )
    return weights, -centre @ weights


def _discriminant(windows: Floats, clusters: Sequence[Cluster]) -> tuple[Floats, Floats]:
    """Shrinkage LDA, through the Gram matrix since features outnumber windows."""
    rows = _residuals(windows, clusters)
    means = np.stack([cluster.mean for cluster in clusters])
    ridge = _SHRINKAGE * np.mean([cluster.scatter for cluster in clusters])
    explained = np.linalg.solve(rows @ rows.T + ridge * np.eye(len(rows)), rows @ means.T)
    weights = means.T - rows.T @ explained
    # A mean of few windows is further from everything, by its own error.
    errors = np.array([cluster.error for cluster in clusters])
    return weights, (errors - np.einsum("cf,fc->c", means, weights)) / 2


def cluster_logits(
    windows: Floats, clusters: Sequence[Cluster], labels: Integers
) -> tuple[Floats, Floats]:
    """Weights and offsets of logits over the clusters, calibrated on held-out stretches of time."""
    held_logits, held_labels = [], []
    for fold in range(_FOLDS):
        kept, held = [], []
        for cluster in clusters:
            count = len(cluster.members)
            out = (np.arange(count) * _FOLDS // count == fold) & (count > 1)
            kept.append(Cluster.of(windows, cluster.members[~out], cluster.scatter))
            held.append(cluster.members[out])
        weights, offsets = _discriminant(windows, kept)
        held_logits.append(windows[np.concatenate(held)] @ weights + offsets)
        held_labels.append(np.repeat(labels, [len(members) for members in held]))
    right = np.concatenate(held_labels)[:, None] == labels
    scale = _best_scale(np.concatenate(held_logits), right)
    weights, offsets = _discriminant(windows, clusters)
    return scale * weights, scale * offsets


def _best_scale(logits: Floats, right: np.ndarray) -> float:
    """The inverse temperature of least cross-entropy between the right class and the rest."""
    scales = np.geomspace(0.1, 1e4, 60)
    losses = []
    for scale in scales:
        good = np.logaddexp.reduce(np.where(right, scale * logits, -np.inf), axis=1)
        bad = np.logaddexp.reduce(np.where(right, -np.inf, scale * logits), axis=1)
        losses.append((np.logaddexp(0, bad - good) + _DOUBT * (good - bad)).sum())
    return float(scales[np.argmin(losses)])
