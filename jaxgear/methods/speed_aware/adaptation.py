"""Finds the groups that the target's windows form, and names them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from jaxgear.methods.speed_aware.clusters import (
    Cluster,
    Floats,
    Integers,
    find_clusters,
    separations,
)
from jaxgear.methods.speed_aware.head import SAME_SPEED
from jaxgear.methods.speed_aware.matching import match, sharing_costs
from jaxgear.methods.speed_aware.sample import Sample

_CLUSTERS_PER_CLASS = 4
_FEWEST_WINDOWS = 3
_SURE = 0.9
# In units of the usual separation between a class and its nearest neighbour.
_RESOLUTION = 0.12
_FOREIGN = 0.25


@dataclass(frozen=True)
class Adaptation:
    """The target's clusters, and for each what was concluded."""

    clusters: list[Cluster]
    labels: Integers
    probabilities: Floats
    unaided: Integers
    """The class that its own scores alone would have given."""
    given: NDArray[np.bool_]
    """Whether the user labelled it."""
    trusted: NDArray[np.bool_]
    """Whether its windows take its class, and not what their own scores say."""
    foreign: NDArray[np.bool_]
    """Whether it is left over after every class has found a better match."""

    def window_labels(self, sample: Sample) -> Integers:
        """The sample's labels, and those of the clusters that were named with confidence."""
        labels = sample.labels.copy()
        for index in np.flatnonzero((self.probabilities.max(1) >= _SURE) & ~self.foreign):
            labels[self.clusters[index].members] = self.labels[index]
        return labels

    def describe(self, classes: Sequence[str]) -> list[str]:
        """Say what was checked and done."""

        def names(labels: Integers) -> str:
            return ", ".join(classes[label] for label in np.unique(labels))

        sizes = np.array([len(cluster.members) for cluster in self.clusters]) * ~self.given
        present = np.unique(self.labels[~self.foreign])
        shares = np.bincount(self.labels, sizes * ~self.foreign, len(classes)) / sizes.sum()
        found = ", ".join(f"{classes[c]} {shares[c]:.0%}" for c in present if shares[c] > 0)
        groups = int((~self.given).sum())
        notes = [
            f"The unlabelled target windows form {groups} group{'s' * (groups > 1)}. Assuming "
            f"nothing about class shares, they were matched to: {found or 'no class'}."
        ]
        if self.given.any():
            notes.append(
                f"Labelled target recordings of {names(self.labels[self.given])} guided the match."
            )
        if len(missing := np.setdiff1d(np.arange(len(classes)), present)):
            notes.append(
                f"The target does not seem to hold {names(missing)}, so no balance of classes was "
                "imposed. Windows unlike its groups are judged by what the source taught."
            )
        else:
            notes.append("Every class was found in the target, and was learnt again there.")
        moved = (self.labels != self.unaided) & ~self.given & ~self.foreign
        notes += [
            f"A group that on its own looks like {classes[self.unaided[index]]} was matched to "
            f"{classes[self.labels[index]]}, which fits the target as a whole better."
            for index in np.flatnonzero(moved)
        ]
        if (unsure := (self.probabilities.max(1) < _SURE) & ~self.foreign).any():
            notes.append(
                f"The match to {names(self.labels[unsure])} is uncertain, and its probabilities "
                "say so. One labelled target recording of it would settle that."
            )
        if self.foreign.any():
            notes.append(
                f"{sizes[self.foreign].sum() / sizes.sum():.0%} of the target is left over after "
                "every class found its match. Windows like those are reported as unfamiliar."
            )
        return notes


def adapt(
    sample: Sample, windows: Floats, scores: Floats, scatter: float, gap: float, healthy: int | None
) -> Adaptation:
    """``gap`` is the usual separation between neighbouring classes in the source."""
    clusters: list[Cluster] = []
    for label in np.unique(sample.labels[sample.in_target]):
        found = find_clusters(
            windows,
            np.flatnonzero(sample.in_target & (sample.labels == label)),
            sample.recordings,
            scatter=scatter,
            resolution=_RESOLUTION * gap,
            limit=_CLUSTERS_PER_CLASS * (scores.shape[1] if label < 0 else 1),
        )
        clusters += found[:1] + [one for one in found[1:] if not _is_passing(one, sample)]
    known = np.array([sample.labels[cluster.members[0]] for cluster in clusters])
    pooled = np.stack([scores[cluster.members].mean(0) for cluster in clusters])
    speeds = np.log([np.median(sample.rpm[cluster.members]) for cluster in clusters])
    same_speed = np.abs(speeds[:, None] - speeds) < 2 * SAME_SPEED
    apart = separations(clusters)
    sharing = sharing_costs(apart / gap, same_speed)
    labels, probabilities = np.zeros_like(known), np.zeros_like(pooled)
    complete, foreign = np.zeros((2, len(clusters)), bool)
    for own in _by_speed(speeds):
        pairs = np.ix_(own, own)
        labels[own], probabilities[own] = match(pooled[own], sharing[pairs], known[own], healthy)
        if len(set(labels[own])) == scores.shape[1]:
            complete[own] = True
            distances = np.where(same_speed, apart, 0)[pairs]
            foreign[own] = _left_over(pooled[own], labels[own], known[own], distances)
    trusted = complete | (probabilities.max(1) >= _SURE) | (labels == healthy)
    unaided = pooled.argmax(1)
    return Adaptation(clusters, labels, probabilities, unaided, known >= 0, trusted, foreign)


def _by_speed(log_speeds: Floats) -> list[Integers]:
    """Part the clusters wherever their speeds leave a gap: each part has a shift of its own."""
    order = np.argsort(log_speeds)
    gaps = np.flatnonzero(np.diff(log_speeds[order]) >= 2 * SAME_SPEED)
    return np.split(order, gaps + 1)


def _is_passing(cluster: Cluster, sample: Sample) -> bool:
    """Whether it is only a moment in longer recordings, such as a knock, and no state of its own."""
    whole = np.isin(sample.recordings, sample.recordings[cluster.members]).sum()
    return len(cluster.members) < min(_FEWEST_WINDOWS, whole / 2)


def _left_over(
    scores: Floats, labels: Integers, known: Integers, apart: Floats
) -> NDArray[np.bool_]:
    """Mark the few clusters that are far from their class's best match. Every class has one."""
    classes = scores.shape[1]
    fit = np.where(
        labels[:, None] == np.arange(classes), scores + 1e3 * (known >= 0)[:, None], -np.inf
    )
    best = fit.argmax(0)
    usual = np.median(apart[np.ix_(best, best)].min(1))
    foreign = (apart[np.arange(len(labels)), best[labels]] > _FOREIGN * usual) & (known < 0)
    foreign[best] = False
    # Many of them mean that the target holds several conditions, not a new fault.
    return foreign & (usual > 0) & (foreign.sum() <= max(1, classes // 3))
