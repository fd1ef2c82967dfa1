"""Scores that compare runs on a target without its labels. Higher is better.

Both reward answers that are confident and spread over the classes, so they compare runs on one
target, and mislead on a target that really holds few classes.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = ["information_maximisation", "label_free_scores", "nuclear_norm"]


def _matrix(probabilities: ArrayLike) -> NDArray[np.float64]:
    matrix = np.asarray(probabilities, float)
    if matrix.ndim != 2 or len(matrix) == 0 or matrix.shape[1] < 2:
        raise ValueError(f"Expected probabilities shaped [windows, classes], not {matrix.shape}.")
    return matrix


def nuclear_norm(probabilities: ArrayLike) -> float:
    """The sum of the singular values of [windows, classes], over its greatest possible value."""
    matrix = _matrix(probabilities)
    return float(np.linalg.norm(matrix, "nuc") / np.sqrt(len(matrix) * min(matrix.shape)))


def information_maximisation(probabilities: ArrayLike) -> float:
    """The entropy of the mean answer less the answers' mean entropy, over ``log(classes)``."""
    matrix = _matrix(probabilities)

    def entropy(p: NDArray[np.float64]) -> NDArray[np.float64]:
        return -(p * np.log(np.where(p > 0, p, 1))).sum(-1)

    return float((entropy(matrix.mean(0)) - entropy(matrix).mean()) / np.log(matrix.shape[1]))


def label_free_scores(probabilities: ArrayLike) -> dict[str, float]:
    """Both scores, by name."""
    return {
        "nuclear_norm": nuclear_norm(probabilities),
        "information_maximisation": information_maximisation(probabilities),
    }
