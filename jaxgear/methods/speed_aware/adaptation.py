"""Finds the groups that the target's windows form, names them, and checks the names."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from jaxgear.methods.speed_aware.clusters import (
    Cluster,
    Floats,
    Integers,
    Yardstick,
    find_clusters,
    separations,
)
from jaxgear.methods.speed_aware.head import SAME_SPEED
from jaxgear.methods.speed_aware.matching import RETAINED, match, sharing_costs
from jaxgear.methods.speed_aware.sample import Sample

Flags = NDArray[np.bool_]

_CLUSTERS_PER_CLASS = 4
_FEWEST_WINDOWS = 3
_SURE = 0.9
# Two classes in equal parts spread a cluster's scores by half of what a class retains.
_MIXED_SPREAD = 0.3 * RETAINED
_STEADY_SPEED = 0.1
# In units of the gap between neighbouring classes.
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
    given: Flags
    """Whether the user labelled it."""
    mixed: Flags
    """Whether something other than class seems to hold it together."""
    trusted: Flags
    """Whether its windows take its class, and not what their own scores say."""
    foreign: Flags
    """Whether it is left over after every class has found a better match."""
    assumption: str = "without assuming any class shares"

    @property
    def complete(self) -> bool:
        """Whether every class has a trusted cluster."""
        return len(set(self.labels[self.trusted])) == self.probabilities.shape[1]

    def window_labels(self, sample: Sample) -> Integers:
        """The sample's labels, and those of the trusted clusters."""
        labels = sample.labels.copy()
        for index in np.flatnonzero(self.trusted & ~self.foreign):
            labels[self.clusters[index].members] = self.labels[index]
        return labels

    def describe(self, classes: Sequence[str]) -> list[str]:
        """Say what was checked and done."""
        sizes = np.array([len(cluster.members) for cluster in self.clusters]) * ~self.given
        shares = sizes / sizes.sum()
        named = self.trusted & ~self.foreign

        def names(labels: Integers) -> str:
            return ", ".join(classes[label] for label in np.unique(labels).tolist())

        notes = []
        if self.given.any():
            notes.append(f"Labelled target recordings gave {names(self.labels[self.given])}.")
        if (named & ~self.given).any():
            by_class = np.bincount(self.labels, shares * named)
            found = ", ".join(
                f"{classes[c]} {by_class[c]:.0%}" for c in np.flatnonzero(by_class).tolist()
            )
            notes.append(
                f"The target's windows were grouped into classes, {self.assumption}: {found}."
            )
        notes += [
            f"A group that on its own looks like {classes[self.unaided[index]]} was matched to "
            f"{classes[self.labels[index]]}, which fits the target as a whole better."
            for index in np.flatnonzero(named & ~self.given & (self.labels != self.unaided))
        ]
        if (unsure := named & (self.probabilities.max(1) < _SURE)).any():
            notes.append(
                f"The match to {names(self.labels[unsure])} is uncertain, and the probabilities "
                "say so. A labelled target recording would settle it."
            )
        reasons = {
            "is in groups that do not follow the classes, so it was not learnt from": self.mixed,
            "matches no class clearly, so it was not learnt from": ~self.trusted & ~self.mixed,
            "is left over after every class found its match, and may be a new fault": self.foreign,
        }
        notes += [
            f"{shares[which].sum():.0%} of the target {reason}."
            for reason, which in reasons.items()
            if which.any()
        ]
        if self.complete:
            return [*notes, "Every class was found in the target, and was learnt again there."]
        missing = np.setdiff1d(np.arange(len(classes)), self.labels[self.trusted])
        return [
            *notes,
            f"Not found in the target, and judged by what the source taught: {names(missing)}.",
        ]


def adapt(
    sample: Sample, windows: Floats, scores: Floats, yardstick: Yardstick, healthy: int | None
) -> Adaptation:
    """``scores`` [windows, classes] are what the labelled windows alone have taught."""
    classes = scores.shape[1]
    clusters: list[Cluster] = []
    for label in np.unique(sample.labels[sample.in_target]):
        members = np.flatnonzero(sample.in_target & (sample.labels == label))
        limit = _CLUSTERS_PER_CLASS * (classes if label < 0 else 1)
        found = find_clusters(windows, members, sample.recordings, yardstick, _RESOLUTION, limit)
        clusters += _without_passing(found, sample, windows, yardstick.scatter)
    known = np.array([sample.labels[cluster.members[0]] for cluster in clusters])
    mixed = (known < 0) & [_is_mixed(cluster, sample, scores) for cluster in clusters]
    pooled = np.stack([scores[cluster.members].mean(0) for cluster in clusters])
    speeds = np.log([np.median(sample.rpm[cluster.members]) for cluster in clusters])
    same_speed = np.abs(speeds[:, None] - speeds) < 2 * SAME_SPEED
    apart = separations(clusters)
    sharing = sharing_costs(apart / yardstick.gap, same_speed)

    labels, probabilities = pooled.argmax(1), np.eye(classes)[pooled.argmax(1)]
    complete, foreign = np.zeros((2, len(clusters)), bool)
    for own in _by_speed(speeds, np.flatnonzero(~mixed)):
        pairs = np.ix_(own, own)
        labels[own], probabilities[own] = match(pooled[own], sharing[pairs], known[own], healthy)
        if len(set(labels[own])) == classes:
            complete[own] = True
            distances = np.where(same_speed, apart, 0)[pairs]
            foreign[own] = _left_over(pooled[own], labels[own], known[own], distances)
    trusted = ~mixed & (complete | (probabilities.max(1) >= _SURE) | (labels == healthy))
    return Adaptation(
        clusters, labels, probabilities, pooled.argmax(1), known >= 0, mixed, trusted, foreign
    )


def _without_passing(
    clusters: Sequence[Cluster], sample: Sample, windows: Floats, scatter: float
) -> list[Cluster]:
    """Fold mere moments of longer recordings, such as knocks, into those recordings' clusters."""
    kept: list[Cluster] = []
    for cluster in clusters:
        related = np.isin(sample.recordings, sample.recordings[cluster.members])
        hosts = [index for index, other in enumerate(kept) if related[other.members].any()]
        if hosts and len(cluster.members) < _FEWEST_WINDOWS:
            host = min(hosts, key=lambda index: np.linalg.norm(kept[index].mean - cluster.mean))
            kept[host] = Cluster.of(
                windows, np.union1d(kept[host].members, cluster.members), scatter
            )
        else:
            kept.append(cluster)
    return kept


def _is_mixed(cluster: Cluster, sample: Sample, scores: Floats) -> bool:
    """Whether its windows disagree on their class, or are one phase of a changing speed."""
    own = scores[cluster.members]
    own = own - own.mean(1, keepdims=True)
    # What changes from one window of a recording to the next is noise, not a second class.
    steps = np.diff(own, axis=0)[np.diff(sample.recordings[cluster.members]) == 0]
    noise = (steps**2).sum(0) / (2 * max(len(steps), 1))
    if (own.var(0) - noise).max() > _MIXED_SPREAD**2:
        return True
    whole = np.isin(sample.recordings, sample.recordings[cluster.members])
    swings = [
        np.ptp(np.log(sample.rpm[sample.recordings == recording]))
        for recording in np.unique(sample.recordings[cluster.members])
    ]
    return bool(np.median(swings) > _STEADY_SPEED and len(cluster.members) < 0.75 * whole.sum())


def _by_speed(log_speeds: Floats, among: Integers) -> list[Integers]:
    """Part the clusters wherever their speeds leave a gap: each part has a shift of its own."""
    order = among[np.argsort(log_speeds[among])]
    gaps = np.flatnonzero(np.diff(log_speeds[order]) >= 2 * SAME_SPEED)
    return [part for part in np.split(order, gaps + 1) if len(part)]


def _left_over(scores: Floats, labels: Integers, known: Integers, apart: Floats) -> Flags:
    """Mark the few clusters that are far from their class's best match. Every class has one."""
    classes = scores.shape[1]
    merit = scores + 1e3 * (known >= 0)[:, None]
    best = np.where(labels[:, None] == np.arange(classes), merit, -np.inf).argmax(0)
    usual = np.median(apart[np.ix_(best, best)].min(1))
    foreign = (apart[np.arange(len(labels)), best[labels]] > _FOREIGN * usual) & (known < 0)
    foreign[best] = False
    # Many of them mean that the target holds several conditions, not a new fault.
    return foreign & (usual > 0) & (foreign.sum() <= max(1, classes // 3))
