import itertools

import numpy as np
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from jaxgear.methods.speed_aware import matching


def match(scores, apart=1.0, known=None, healthy=0):
    count = len(scores)
    sharing = matching.sharing_costs(np.full((count, count), apart), np.ones((count, count), bool))
    return matching.match(np.array(scores), sharing, np.array(known or [-1] * count), healthy)


def test_posterior_equals_the_sum_over_all_assignments():
    scores = np.random.default_rng(0).normal(0, 0.15, (3, 4))
    assignments = np.array(list(itertools.product(range(4), repeat=3)))
    residuals = scores - matching.RETAINED * np.eye(4)[assignments]
    residuals -= residuals.mean(2, keepdims=True)
    by_shift = []
    for shift, odds in zip(matching._SHIFTS, matching._SHIFT_ODDS, strict=True):
        normal = multivariate_normal(cov=matching.SCORE_NOISE**2 * np.eye(3) + shift**2)
        # Centred scores have one degree of freedom fewer than classes.
        density = normal.logpdf(residuals.swapaxes(1, 2)).sum(1) - normal.logpdf(np.zeros(3))
        by_shift.append(np.log(odds) + density)
    weights = np.exp(logsumexp(by_shift, axis=0))
    expected = np.einsum("a,akc->kc", weights / weights.sum(), np.eye(4)[assignments])
    _, found = matching.match(scores, np.zeros((3, 3)), np.full(3, -1), None)
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_distinct_clusters_take_distinct_classes_when_scores_are_close():
    scores = [[0.5, 0, 0], [0, 0.2, 0.3], [0, 0, 0.5]]
    assert match(scores)[0].tolist() == [0, 1, 2]
    assert match(scores[1:], apart=0.01)[0].tolist() == [2, 2]


def test_distinct_healthy_machines_stay_healthy():
    scores = 0.4 * np.eye(6)[[0] * 8] + np.random.default_rng(0).normal(0, 0.05, (8, 6))
    assert not match(scores)[0].any()


def test_a_given_label_is_kept():
    labels, probabilities = match([[0.5, 0, 0], [0.4, 0.1, 0]], known=[1, -1])
    assert labels.tolist() == [1, 0]
    assert probabilities[0].tolist() == [0, 1, 0]
