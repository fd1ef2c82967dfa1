"""What a data set provides, and the task that is built from it."""

import dataclasses
import itertools
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from jaxgear.data.datasets.variant import Variant
from jaxgear.data.recording import Recording
from jaxgear.errors import InputError


class MissingRecordingError(InputError):
    """A file that the task needs is not in the data set's folder."""


class Key(NamedTuple):
    """Picks one recording of a data set."""

    condition: str
    label: str
    variant: Variant = Variant()
    installation: int = 1
    acquisition: int = 1

    @property
    def seed(self) -> int:
        """A seed for simulating this recording, different from every other recording's."""
        parts = self.condition, self.label, self.installation, self.acquisition
        return zlib.crc32(repr(parts).encode())


@dataclass(frozen=True)
class Dataset:
    """A set of recordings of the same classes under several conditions."""

    name: str
    condition_groups: tuple[tuple[str, ...], ...]
    """A task joins two conditions of one group."""
    tasks: tuple[str, ...]
    """The tasks that a benchmark runs. Any other pair of conditions can be loaded too."""
    default_task: str
    classes: Callable[[str, Variant], tuple[str, ...]]
    """The classes at a condition, the healthy one first."""
    how_to_get: str
    read: Callable[[Path, Key], Recording] | None = None
    """Find a recording in the publisher's layout, without reading its samples."""
    simulate: Callable[[Key], Recording] | None = None
    options: tuple[str, ...] = ()
    """The fields of ``Variant`` that are particular to this data set."""
    acquisitions: int = 1
    """With two, the first trains and the second tests. A single one is cut in time."""
    classes_may_be_absent: bool = False

    @property
    def conditions(self) -> tuple[str, ...]:
        """Every condition's name."""
        return tuple(itertools.chain.from_iterable(self.condition_groups))

    def has_task(self, task: str) -> bool:
        """Whether ``task`` names two conditions of this data set."""
        source, _, target = task.partition("_to_")
        return any(source in group and target in group for group in self.condition_groups)

    def conditions_of(self, task: str) -> tuple[str, str]:
        """Give a task's source and target conditions."""
        if not self.has_task(task):
            choices = "; or ".join(", ".join(group) for group in self.condition_groups)
            raise InputError(
                f"{self.name} has no task {task!r}. "
                f"Join two of its conditions ({choices}), as in {self.default_task}."
            )
        source, _, target = task.partition("_to_")
        return source, target

    def open(self, root: Path | None, key: Key) -> Recording:
        """Give one whole recording: from ``root``, or simulated if there is none."""
        if root is None:
            if self.simulate is None:
                raise InputError(f"{self.name} needs its folder (--data DIR). {self.how_to_get}")
            return self.simulate(key)
        if self.read is None:
            raise InputError(f"{self.name} cannot be read from {root}. {self.how_to_get}")
        if not root.is_dir():
            raise InputError(f"{root} is not a folder. {self.how_to_get}")
        return self.read(root, key)


@dataclass(frozen=True)
class Task:
    """Labelled recordings, already cut in time so that no test sample is in training."""

    dataset: str
    name: str
    classes: tuple[str, ...]
    healthy: str | None
    simulated: bool
    notices: tuple[str, ...]
    source: tuple[Recording, ...]
    target: tuple[Recording, ...]
    """The target's training part. Remove the labels before a method sees it."""
    test: tuple[Recording, ...]


def transfers(conditions: Sequence[str]) -> tuple[str, ...]:
    """Name the task for each ordered pair of different conditions."""
    return tuple(f"{a}_to_{b}" for a, b in itertools.permutations(conditions, 2))


def as_simulation_of(key: Key, recording: Recording) -> Recording:
    """Give a simulated recording the name, condition and label that ``key`` stands for."""
    name = f"{recording.name}: {key.label} at {key.condition}, installation {key.installation}"
    name += f", acquisition {key.acquisition}"
    return dataclasses.replace(recording, name=name, condition=key.condition, label=key.label)
