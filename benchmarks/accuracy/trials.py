"""Loads tasks into memory, fits, and tallies the diagnosed windows."""

import dataclasses
import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import jaxgear
from jaxgear.data.datasets import Variant, load_task
from jaxgear.data.datasets.base import Task
from jaxgear.data.recording import Block, Recording

FILE_SECONDS = 0.6


def holding(recording: Recording, block: Block, **changes: Any) -> Recording:
    return dataclasses.replace(recording, blocks=lambda: iter([block]), **changes)


def _in_memory(recording: Recording) -> Recording:
    return holding(recording, recording.load())


_read_once = functools.cache(_in_memory)


def changed(task: Task, change: Any) -> Task:
    """Apply ``change`` to every recording."""
    parts = ("source", "target", "test")
    return dataclasses.replace(task, **{p: tuple(map(change, getattr(task, p))) for p in parts})


def load(dataset: str, name: str, data: Path | None, **variant: Any) -> Task:
    """With no ``data`` folder, the task is simulated."""
    task = load_task(dataset, name, data and data / dataset, Variant(**variant))
    # The cache goes by name, which a variant's recordings share with the plain ones.
    return changed(task, _in_memory if variant else _read_once)


def cut(recordings: Iterable[Recording], seconds: float = FILE_SECONDS) -> list[Recording]:
    """Make separate recordings of consecutive pieces."""
    pieces = []
    for recording in recordings:
        signal, tacho = recording.load()
        step = round(seconds * recording.sample_rate)
        for start in range(0, signal.shape[1] - step + 1, step):
            span = slice(start, start + step)
            block = Block(signal[:, span], None if tacho is None else tacho[span])
            pieces.append(holding(recording, block, name=f"{recording.name} from {start}"))
    return pieces


def joined(recordings: Sequence[Recording]) -> Recording:
    """Make one recording of them all, end to end."""
    parts = [recording.load() for recording in recordings]
    return dataclasses.replace(recordings[0], blocks=parts.__iter__, label=None)


def sensor(recording: Recording, channel: int) -> Recording:
    signal, tacho = recording.load()
    names = recording.channel_names[channel : channel + 1]
    return holding(recording, Block(signal[channel : channel + 1], tacho), channel_names=names)


def with_rpm(recording: Recording, rpm: float | None) -> Recording:
    """Replace the tachometer with a nominal speed, or with nothing."""
    return holding(recording, Block(recording.load().signal), rpm=rpm, pulses_per_rev=None)


def of(recordings: Iterable[Recording], labels: Sequence[str | None]) -> list[Recording]:
    return [recording for recording in recordings if recording.label in labels]


def unlabelled(recordings: Iterable[Recording]) -> list[Recording]:
    return [dataclasses.replace(recording, label=None) for recording in recordings]


def fit(task: Task, target: Sequence[Recording], method: str, **options: Any) -> jaxgear.Model:
    """Labels are removed from ``target`` unless they are to be used."""
    target = target if options.get("use_target_labels") else unlabelled(target)
    conditions = task.source[0].condition, task.target[0].condition
    recordings = [*task.source, *target]
    return jaxgear.fit(recordings, *conditions, method=method, healthy=task.healthy, **options)


@dataclass(frozen=True)
class Outcome:
    """One row per diagnosed window."""

    true: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray
    novelty: np.ndarray
    flagged: np.ndarray
    """Whether the window's recording was called unfamiliar."""
    healthy: str | None

    def only(self, labels: Sequence[str | None]) -> "Outcome":
        kept = np.isin(self.true, labels)
        columns = (column[kept] for column in dataclasses.astuple(self)[:-1])
        return Outcome(*columns, self.healthy)

    def figures(self, healthy_share: float | None = None) -> dict[str, float]:
        """Rates that do not apply are NaN. ``healthy_share`` reweighs the accuracy."""
        right, sound = self.predicted == self.true, self.true == self.healthy
        accuracy = right.mean()
        if healthy_share is not None:
            accuracy = np.dot(
                [healthy_share, 1 - healthy_share], [right[sound].mean(), right[~sound].mean()]
            )
        confidence = self.probabilities.max(1)
        bins = np.minimum((15 * confidence).astype(int), 14)
        missed = self.predicted[~sound] == self.healthy
        return {
            "accuracy": accuracy,
            "false alarms": 1 - right[sound].mean() if sound.any() else np.nan,
            "missed faults": missed.mean() if self.healthy and missed.size else np.nan,
            "calibration error": np.abs(np.bincount(bins, confidence - right)).sum() / len(right),
            "flagged": self.flagged.mean(),
        }


def diagnose(model: jaxgear.Model, recordings: Iterable[Recording]) -> Outcome:
    rows = []
    for recording in recordings:
        found = model.diagnose(dataclasses.replace(recording, label=None))
        rows += [
            (
                recording.label,
                one.label,
                [*one.probabilities.values()],
                one.novelty,
                found.unfamiliar,
            )
            for one in found.windows
        ]
    return Outcome(*map(np.array, zip(*rows, strict=True)), model.healthy)
