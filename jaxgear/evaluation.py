"""How well diagnoses agree with known labels."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def confusion_counts(true: ArrayLike, predicted: ArrayLike, num_classes: int) -> NDArray[np.int64]:
    """Count pairs of class indices: rows are true classes and columns are predicted ones."""
    shape = (num_classes, num_classes)
    cells = np.ravel_multi_index((np.asarray(true, int), np.asarray(predicted, int)), shape)
    return np.bincount(cells, minlength=num_classes**2).reshape(shape)
