"""Decides which class each of the target's clusters is, assuming nothing about class shares.

A cluster's scores are taken to be ``RETAINED`` for its class and zero for the others, plus a
shift that all clusters share, plus Gaussian noise. Clusters that are far apart at one speed are
probably different classes, but that is a finite penalty, which clear scores overrule.
"""

import numpy as np
from numpy.typing import NDArray

from jaxgear.methods.speed_aware.clusters import Floats, Integers

RETAINED = 0.5
"""The share of a class's signature that survives a change of condition."""
SCORE_NOISE = 0.14
# The shared shift is small as a rule, and now and then large.
_SHIFTS = np.array([0.05, 0.4])
_SHIFT_ODDS = np.array([0.9, 0.1])
# The prior, in nats. Most machines are healthy, and a fleet's healthy machines may well differ.
_HEALTHY_BONUS = 1.0
_HEALTHY_SHARING = 0.5
# For each e-fold by which two clusters of one class are further apart than `_ALIKE`.
_SHARING_PENALTY = 3.0
_ALIKE = 0.12
# For each class but one, if every class gets a cluster: people collect such sets on purpose.
_COMPLETE_BONUS = 2.0
_BEAM = 1000


def sharing_costs(relative_separations: Floats, same_speed: NDArray[np.bool_]) -> Floats:
    """The cost of giving two clusters one class, from their separation over the classes' own."""
    evidence = np.log(np.clip(relative_separations, _ALIKE / 3, 1.5) / _ALIKE)
    return _SHARING_PENALTY * np.where(same_speed, evidence, np.minimum(evidence, 0))


def match(
    scores: Floats, sharing: Floats, known: Integers, healthy: int | None
) -> tuple[Integers, Floats]:
    """Give the likeliest class of each cluster, and the probability of each, [clusters, classes].

    ``known`` holds a class for the clusters that the user labelled and -1 for the others. The
    search keeps the best partial assignments, taking the clusters in order of certainty.
    """
    count, classes = scores.shape
    scores = scores - scores.mean(1, keepdims=True)
    expected = RETAINED * (np.eye(classes) - 1 / classes)
    ranked = np.sort(scores, axis=1)
    order = np.lexsort((ranked[:, -2] - ranked[:, -1], known < 0))
    chosen, costs, sums = np.zeros((1, 0), int), np.zeros(1), np.zeros((1, classes))
    for step, cluster in enumerate(order):
        residuals = scores[cluster] - expected
        own = (residuals**2).sum(1) / (2 * SCORE_NOISE**2)
        if healthy is not None:
            own[healthy] -= _HEALTHY_BONUS
        if known[cluster] >= 0:
            own[np.arange(classes) != known[cluster]] = np.inf
        taken = chosen[:, None, :] == np.arange(classes)[:, None]
        nearest = np.where(taken, sharing[cluster, order[:step]], np.inf).min(2, initial=np.inf)
        shared = np.where(np.isinf(nearest), 0, nearest)
        if healthy is not None:
            shared[:, healthy] *= _HEALTHY_SHARING
        completes = np.isinf(nearest) & (np.isinf(nearest).sum(1, keepdims=True) == 1)
        costs = (
            costs[:, None] + own + shared - _COMPLETE_BONUS * (classes - 1) * completes
        ).ravel()
        sums = (sums[:, None] + residuals).reshape(-1, classes)
        common = _explained_by_shift(sums, step + 1)
        best = np.argsort(costs - common, kind="stable")[:_BEAM]
        chosen = np.column_stack([chosen[best // classes], best % classes])
        costs, sums, totals = costs[best], sums[best], (costs - common)[best]
    chosen = chosen[:, np.argsort(order)]
    weights = np.exp(totals[0] - totals)
    votes = [np.bincount(chosen[:, cluster], weights, classes) for cluster in range(count)]
    return chosen[0], np.array(votes) / weights.sum()


def _explained_by_shift(sums: Floats, count: int) -> Floats:
    """The log likelihood won by integrating the shift out of ``count`` summed residuals."""
    variances = _SHIFTS**2 / SCORE_NOISE**2
    fit = (sums**2).sum(1, keepdims=True) / (2 * SCORE_NOISE**2 * (count + 1 / variances))
    freedom = (sums.shape[1] - 1) / 2 * np.log1p(count * variances)
    return np.logaddexp.reduce(fit - freedom + np.log(_SHIFT_ODDS), axis=1)
