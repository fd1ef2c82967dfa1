"""Self-training toward equal class shares, for windows too short and noisy to form clusters."""

import numpy as np

from jaxgear.errors import InputError
from jaxgear.methods.speed_aware.adaptation import Adaptation
from jaxgear.methods.speed_aware.clusters import Floats, Integers, find_cells
from jaxgear.methods.speed_aware.discriminants import LOGIT_SCALE, class_scores
from jaxgear.methods.speed_aware.sample import Sample

_ROUNDS = 10
_SINKHORN_STEPS = 50


def balance(sample: Sample, windows: Floats, scores: Floats, scatter: float) -> Adaptation:
    """Label the unlabelled windows in equal shares, learn from those labels, and repeat."""
    unlabelled, labels = sample.labels < 0, sample.labels.copy()
    classes = scores.shape[1]
    if unlabelled.sum() < classes:
        raise InputError("The target has too few windows to hold every class. Unset equal_shares.")
    for _ in range(_ROUNDS):
        labels[unlabelled] = _in_equal_shares(LOGIT_SCALE * scores[unlabelled])
        weights, offsets = class_scores(
            windows, find_cells(windows, labels, sample.conditions, scatter)
        )
        scores = windows @ weights + offsets
    # A cell for the labelled windows of each class, and another for the rest.
    cells = find_cells(
        windows, np.where(sample.in_target, labels, -1), unlabelled.astype(int), scatter
    )
    none = np.zeros(len(cells.labels), bool)
    return Adaptation(
        cells.clusters,
        cells.labels,
        probabilities=np.eye(classes)[cells.labels],
        unaided=cells.labels,
        given=cells.conditions == 0,
        mixed=none,
        trusted=~none,
        foreign=none,
        assumption="in the equal shares that were promised",
    )


def _in_equal_shares(logits: Floats) -> Integers:
    for _ in range(_SINKHORN_STEPS):
        logits = logits - np.logaddexp.reduce(logits, axis=0)
        logits = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    return logits.argmax(1)
