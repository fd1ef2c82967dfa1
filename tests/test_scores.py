import numpy as np
import pytest
from scipy.linalg import svdvals
from scipy.stats import entropy

from jaxgear.scores import label_free_scores


def test_against_scipy():
    p = np.random.default_rng(0).dirichlet(np.ones(4), 50)
    expected = {
        "nuclear_norm": svdvals(p).sum() / np.sqrt(200),
        "information_maximisation": entropy(p.mean(0), base=4) - entropy(p.T, base=4).mean(),
    }
    assert label_free_scores(p) == pytest.approx(expected)


def test_extremes():
    assert list(label_free_scores(np.tile(np.eye(4), (3, 1))).values()) == pytest.approx([1, 1])
    assert list(label_free_scores(np.eye(4)[[0] * 8]).values()) == pytest.approx([0.5, 0])
    with pytest.raises(ValueError, match="shaped"):
        label_free_scores(np.zeros((0, 3)))
