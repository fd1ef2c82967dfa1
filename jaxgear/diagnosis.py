"""The diagnosis of one recording, from one pass over its samples."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxgear.data.defects import Silences
from jaxgear.data.recording import Recording
from jaxgear.errors import InputError
from jaxgear.metering import Meter
from jaxgear.methods.base import Classifier, WindowScores
from jaxgear.timeline import Timeline

EMBEDDED_WINDOWS = 64
UNFAMILIAR_NOVELTY = 1.0
PARTLY_FAULTY_SHARE = 0.1


@dataclass(frozen=True)
class Diagnosis:
    """What a recording shows. The fields are described in docs/commands.md."""

    path: str
    label: str
    confidence: float
    unfamiliar: bool
    novelty: float
    probabilities: dict[str, float]
    votes: dict[str, int]
    condition: str | None
    true_label: str | None
    channels: list[str]
    sample_rate: float
    duration_s: float
    rpm: float | None
    rms: list[float]
    peak: list[float]
    kurtosis: list[float]
    windows: Timeline = field(compare=False)
    recording: Recording = field(repr=False, compare=False)
    as_target: bool = field(repr=False)
    levels: list[float] = field(repr=False)
    """Each channel's standard deviation."""
    fingerprint: str = field(repr=False)
    embedding: NDArray[np.float32] = field(repr=False, compare=False)
    """Of a few evenly spaced windows, whose class indices are ``embedding_labels``."""
    embedding_labels: NDArray[np.int64] = field(repr=False, compare=False)
    seen_in_training: str | None = None
    warnings: tuple[str, ...] = ()

    @property
    def counted_windows(self) -> int:
        """How many windows the label rests on: all but the silent ones."""
        return sum(self.votes.values())

    def summary(self) -> dict[str, Any]:
        """Give the JSON values, without the windows."""
        shown = (item.name for item in self.__dataclass_fields__.values() if item.repr)
        values = {name: getattr(self, name) for name in shown if name != "windows"}
        return values | {"warnings": list(self.warnings)}

    def as_dict(self) -> dict[str, Any]:
        """Give what ``jaxgear diagnose --json`` prints for this recording."""
        return self.summary() | {"windows": [window._asdict() for window in self.windows]}


@dataclass(frozen=True)
class Failure:
    """A recording that could not be diagnosed, and why."""

    path: str
    error: str
    windows: tuple[()] = field(default=(), repr=False)

    def summary(self) -> dict[str, Any]:
        return {"path": self.path, "label": None, "error": self.error}


class _Tally:
    """Sums over the windows that hold a signal, and an evenly spaced sample of embeddings."""

    def __init__(self, classes: Sequence[str]) -> None:
        self.windows = Timeline(classes)
        self.probability_sums = np.zeros(len(classes))
        self.votes = np.zeros(len(classes), np.int64)
        self.rpm_sum = 0.0
        self.silent: list[NDArray[np.int64]] = []
        self.sample: list[tuple[NDArray[np.float32], int]] = []
        self._stride = 1

    def add(self, scores: WindowScores, silent: NDArray[np.bool_]) -> None:
        first = len(self.windows)
        best = np.argmax(scores.probabilities, axis=1)
        self.windows.extend(scores)
        if silent.any():
            self.silent.append(first + np.flatnonzero(silent))
        self.probability_sums += np.asarray(scores.probabilities, float)[~silent].sum(axis=0)
        self.votes += np.bincount(best[~silent], minlength=len(self.votes))
        self.rpm_sum += 0 if scores.rpm is None else np.asarray(scores.rpm, float)[~silent].sum()
        while len(self.windows) > self._stride * EMBEDDED_WINDOWS:
            self._stride *= 2
            del self.sample[1::2]
        for index in range(-first % self._stride, len(best), self._stride):
            self.sample.append((np.array(scores.embedding[index], np.float32), int(best[index])))

    def median_novelty(self) -> float:
        values = self.windows.column("novelty")
        if self.silent:
            values = np.delete(values, np.concatenate(self.silent))
        return float(np.median(values, overwrite_input=True))


def scan(
    classifier: Classifier, classes: Sequence[str], recording: Recording, *, as_target: bool
) -> Diagnosis:
    """Score every window, and label the recording with the class of highest mean probability.

    Silent windows have no say in that: silence tends to pass for the healthy class.
    """
    silences, rate = Silences(), recording.sample_rate
    meter, tally = Meter(recording, silences), _Tally(classes)
    for scores in classifier.scan(meter.recording, as_target=as_target):
        finite = np.isfinite(scores.probabilities).all(axis=1) & np.isfinite(scores.novelty)
        if not finite.all():
            raise InputError(
                f"{recording.name}: the window at {scores.start_s[finite.argmin()]:.4g} s gives no "
                "finite answer. Look for a dropout or extreme values with `jaxgear inspect`."
            )
        tally.add(scores, silences.cover(scores.start_s * rate, scores.end_s * rate))
    meter.finish()
    if not tally.windows:
        raise InputError(f"{recording.name}: it is too short to hold one window. Record longer.")
    count = tally.votes.sum()
    if not count:
        raise InputError(
            f"{recording.name}: a channel is constant in every window. Check the sensors."
        )
    probabilities = (tally.probability_sums / count).round(7)
    novelty = tally.median_novelty()
    embedding, embedding_labels = zip(*tally.sample, strict=True)
    return Diagnosis(
        path=recording.name,
        label=classes[int(probabilities.argmax())],
        confidence=float(probabilities.max()),
        unfamiliar=novelty > UNFAMILIAR_NOVELTY,
        novelty=round(novelty, 7),
        probabilities=dict(zip(classes, probabilities.tolist(), strict=True)),
        votes=dict(zip(classes, tally.votes.tolist(), strict=True)),
        condition=recording.condition,
        true_label=recording.label,
        channels=list(recording.channel_names),
        sample_rate=float(recording.sample_rate),
        duration_s=meter.duration_s,
        rpm=float(tally.rpm_sum / count) if tally.rpm_sum > 0 else meter.rpm(),
        rms=meter.statistics.rms.tolist(),
        peak=meter.statistics.peak.tolist(),
        kurtosis=meter.statistics.kurtosis.tolist(),
        windows=tally.windows,
        recording=recording,
        as_target=as_target,
        levels=meter.statistics.std.tolist(),
        fingerprint=meter.fingerprint.hexdigest(),
        embedding=np.stack(embedding),
        embedding_labels=np.array(embedding_labels),
    )


def partly_faulty(diagnosis: Diagnosis, healthy: str | None) -> bool:
    """Whether a recording is healthy on the whole, but not in a fair share of its windows."""
    if diagnosis.label != healthy or diagnosis.unfamiliar:
        return False
    faulty = diagnosis.counted_windows - diagnosis.votes[diagnosis.label]
    return faulty > max(1, PARTLY_FAULTY_SHARE * diagnosis.counted_windows)


def verdict(diagnoses: Sequence[Diagnosis], healthy: str | None, failures: int = 0) -> str:
    """Sum up several diagnoses in a sentence or two."""
    total = len(diagnoses)
    found = Counter(item.label for item in diagnoses if not item.unfamiliar)
    unfamiliar = total - found.total()
    partly = sum(partly_faulty(item, healthy) for item in diagnoses)
    sound = found.pop(healthy, 0) - partly if healthy else 0
    names = ", ".join(f"{name} ({n})" if n > 1 else name for name, n in found.most_common())

    def share(count: int) -> str:
        return f"{count} of {total} recordings" if total > 1 else "the recording"

    sentences = []
    if found and healthy:
        sentences.append(f"Fault found in {share(found.total())}: {names}.")
    elif found:
        sentences.append(f"Diagnosed {share(found.total())}: {names}.")
    elif sound:
        sentences.append(f"No fault found in {share(sound)}.")
    if partly:
        sentences.append(f"A fault shows for part of the time in {share(partly)}.")
    if unfamiliar:
        sentences.append(f"No trained class resembles {share(unfamiliar)}.")
    if failures:
        sentences.append(
            f"{failures} {'files' if failures > 1 else 'file'} could not be diagnosed."
        )
    return " ".join(sentences)
