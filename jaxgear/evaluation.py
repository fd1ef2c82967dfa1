"""How well diagnoses agree with known labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from jaxgear.diagnosis import Diagnosis, Failure

_NAMED_RECORDINGS = 6
RATES = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
    "false_alarm_rate": "False alarms",
    "missed_fault_rate": "Missed faults",
}
"""The attributes of ``Metrics`` that are shares from 0 to 1, and their headings."""


def confusion_counts(true: ArrayLike, predicted: ArrayLike, num_classes: int) -> NDArray[np.int64]:
    """Count pairs of class indices: rows are true classes and columns are predicted ones."""
    shape = (num_classes, num_classes)
    cells = np.ravel_multi_index((np.asarray(true, int), np.asarray(predicted, int)), shape)
    return np.bincount(cells, minlength=num_classes**2).reshape(shape)


@dataclass(frozen=True)
class Metrics:
    """The rates that follow from one confusion matrix. One with nothing to count is None."""

    confusion_matrix: NDArray[np.int64]
    healthy: int | None

    @property
    def count(self) -> int:
        return int(self.confusion_matrix.sum())

    @property
    def accuracy(self) -> float:
        return float(self.confusion_matrix.trace() / self.count)

    @property
    def macro_f1(self) -> float:
        """Mean F1 over the classes that occur, as true labels or as diagnoses."""
        counts = self.confusion_matrix
        occurrences = counts.sum(axis=0) + counts.sum(axis=1)
        return float(np.mean(2 * counts.diagonal()[occurrences > 0] / occurrences[occurrences > 0]))

    @property
    def false_alarm_rate(self) -> float | None:
        """The share of the healthy that was diagnosed as any fault."""
        if self.healthy is None:
            return None
        row = self.confusion_matrix[self.healthy]
        return float(1 - row[self.healthy] / row.sum()) if row.any() else None

    @property
    def missed_fault_rate(self) -> float | None:
        """The share of the faulty that was diagnosed as healthy."""
        if self.healthy is None:
            return None
        faulty = np.delete(self.confusion_matrix, self.healthy, axis=0)
        return float(faulty[:, self.healthy].sum() / faulty.sum()) if faulty.any() else None

    def as_dict(self, prefix: str = "") -> dict[str, Any]:
        values = {name: getattr(self, name) for name in RATES}
        values["confusion_matrix"] = self.confusion_matrix.tolist()
        return {prefix + name: value for name, value in values.items()}


@dataclass(frozen=True)
class Evaluation:
    """Diagnoses of labelled recordings, scored per window and per recording."""

    classes: tuple[str, ...]
    """The trained classes, then any true label that the model was never taught."""
    healthy: str | None
    per_window: Metrics
    per_recording: Metrics
    warnings: tuple[str, ...]
    failures: tuple["Failure", ...]
    diagnoses: tuple["Diagnosis", ...] = field(repr=False)

    @property
    def accuracy(self) -> float:
        """The share of all windows that were diagnosed correctly."""
        return self.per_window.accuracy

    def as_dict(self) -> dict[str, Any]:
        """Give what ``jaxgear evaluate --json`` prints."""
        return {
            "classes": list(self.classes),
            "healthy": self.healthy,
            **self.per_window.as_dict(),
            **self.per_recording.as_dict("recording_"),
            "seen_in_training": [item.path for item in self.diagnoses if item.seen_in_training],
            "warnings": list(self.warnings),
            "failures": [failure.summary() for failure in self.failures],
            "recordings": [item.summary() for item in self.diagnoses],
        }


def score(
    diagnoses: Sequence["Diagnosis"],
    healthy: str | None,
    failures: Sequence["Failure"] = (),
    unlabelled: int = 0,
) -> Evaluation:
    """Compare at least one diagnosis with its ``true_label``, which each must have."""
    trained = diagnoses[0].windows.classes
    labels = [str(item.true_label) for item in diagnoses]
    untaught = sorted(set(labels) - set(trained))
    classes = (*trained, *untaught)
    true = [classes.index(label) for label in labels]
    windows = np.zeros((len(classes), len(classes)), np.int64)
    for row, item in zip(true, diagnoses, strict=True):
        windows[row, : len(trained)] += list(item.votes.values())
    predicted = [classes.index(item.label) for item in diagnoses]
    recordings = confusion_counts(true, predicted, len(classes))

    warnings = []
    if seen := [item.path for item in diagnoses if item.seen_in_training]:
        names = ", ".join(seen[:_NAMED_RECORDINGS]) + (", ..." * (len(seen) > _NAMED_RECORDINGS))
        warnings.append(
            f"{len(seen)} of {len(diagnoses)} recordings were also used in training, so the "
            f"figures may be too high: {names}"
        )
    if unlabelled:
        warnings.append(f"Left out {unlabelled} recording(s) without a label.")
    if failures:
        warnings.append(f"The figures leave out {len(failures)} recording(s) that failed.")
    if untaught:
        warnings.append(f"The model was not taught {', '.join(untaught)}: counted as errors.")
    if healthy is None:
        warnings.append("No class is the healthy one, so false alarms cannot be counted.")
    index = None if healthy is None else classes.index(healthy)
    metrics = Metrics(windows, index), Metrics(recordings, index)
    return Evaluation(
        classes, healthy, *metrics, tuple(warnings), tuple(failures), tuple(diagnoses)
    )
