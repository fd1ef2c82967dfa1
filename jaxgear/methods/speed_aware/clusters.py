"""Groups windows that are alike, and measures how far apart such groups truly are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

# Two windows of one recording are likelier to share a class than their distance alone says.
_SAME_RECORDING = 0.7
# Splitting one class in the best way leaves two parts this many scatters and errors apart.
_CHANCE = 0.1
_CHANCE_ERRORS = 0.4


class Yardstick(NamedTuple):
    """Two squared distances in the source, against which all others are judged."""

    scatter: float
    """From a window to the mean of its class."""
    gap: float
    """From a class to its nearest neighbour."""


@dataclass(frozen=True)
class Cluster:
    """Some windows, by index, their mean, and their mean squared distance from the true mean."""

    members: Integers
    mean: Floats
    scatter: float

    @classmethod
    def of(cls, windows: Floats, members: Integers, usual_scatter: float) -> "Cluster":
        """``usual_scatter`` counts as one more window, so that a single window has a scatter."""
        mean = windows[members].mean(0)
        squares = ((windows[members] - mean) ** 2).sum()
        return cls(members, mean, float(squares + usual_scatter) / len(members))

    @property
    def error(self) -> float:
        """The expected squared distance of ``mean`` from the true mean."""
        return self.scatter / len(self.members)


class Cells(NamedTuple):
    """The windows of each class in each condition."""

    clusters: list[Cluster]
    labels: Integers
    conditions: Integers


def find_cells(windows: Floats, labels: Integers, conditions: Integers, scatter: float) -> Cells:
    """Windows whose label is negative are left out."""
    pairs = np.unique(np.column_stack([labels, conditions])[labels >= 0], axis=0)
    members = [np.flatnonzero((labels == label) & (conditions == at)) for label, at in pairs]
    return Cells([Cluster.of(windows, own, scatter) for own in members], *pairs.T)


def squared_distances(a: Floats, b: Floats) -> Floats:
    """Between the rows of two matrices."""
    return np.maximum((a**2).sum(1)[:, None] + (b**2).sum(1) - 2 * a @ b.T, 0)


def separations(clusters: Sequence[Cluster]) -> Floats:
    """Squared distances between means, less what noise adds. Infinite on the diagonal."""
    means = np.stack([cluster.mean for cluster in clusters])
    errors = np.array([cluster.error for cluster in clusters])
    apart = squared_distances(means, means) - errors[:, None] - errors
    np.fill_diagonal(apart, np.inf)
    return apart


def find_clusters(
    windows: Floats,
    members: Integers,
    recordings: Integers,
    yardstick: Yardstick,
    resolution: float,
    limit: int,
) -> list[Cluster]:
    """Split ``members`` into at most ``limit`` clusters more than ``resolution`` gaps apart.

    A recording may span several clusters, and a cluster several recordings. Largest first.
    """
    from scipy.cluster.hierarchy import fcluster, linkage

    scatter, parts = yardstick.scatter, np.ones(1, int)
    if len(members) > 1:
        distances = squared_distances(windows[members], windows[members])
        distances[recordings[members, None] == recordings[members]] *= _SAME_RECORDING
        tree = linkage(np.sqrt(distances[np.triu_indices(len(members), 1)]), "ward")
        parts = fcluster(tree, 2 * limit, "maxclust")
    clusters = [Cluster.of(windows, members[parts == part], scatter) for part in np.unique(parts)]
    while len(clusters) > 1:
        scatters = np.array([cluster.scatter for cluster in clusters])
        errors = np.array([cluster.error for cluster in clusters])
        chance = _CHANCE * (scatters[:, None] + scatters) / 2 + _CHANCE_ERRORS * (
            errors[:, None] + errors
        )
        clarity = separations(clusters) / np.maximum(resolution * yardstick.gap, chance)
        first, second = divmod(int(clarity.argmin()), len(clusters))
        if clarity[first, second] > 1 and len(clusters) <= limit:
            break
        joined = np.sort(np.concatenate([clusters[first].members, clusters[second].members]))
        clusters = [one for index, one in enumerate(clusters) if index not in (first, second)]
        clusters.append(Cluster.of(windows, joined, scatter))
    return sorted(clusters, key=lambda cluster: -len(cluster.members))
