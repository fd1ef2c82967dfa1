"""The tables and figures in an experiment's folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxgear import atomic, signal
from jaxgear.data.splits import WindowSplit
from jaxgear.study.tables import as_csv
from jaxgear.study.trial import Trial

CHECKPOINTS = "checkpoints"


def save_figure(figure: Any, path: Path) -> None:
    from jaxgear.report import style

    with atomic.replacing(path) as scratch:
        style.save(figure, scratch, "png")


def _histories(arms: Sequence[Trial]) -> dict[str, list[dict[str, float]]]:
    return {stage: rows for arm in arms for stage, rows in arm.histories.items()}


def write_tables(folder: Path, results: dict[str, Any], trials: Sequence[Sequence[Trial]]) -> None:
    """Write every epoch's metrics, and the confusion counts summed over seeds."""
    data = "simulated" if results["simulated"] else "real"
    epochs = [
        {
            "data": data,
            "seed": seed,
            "stage": stage,
            "epoch": row["epoch"],
            **dict(sorted(row.items())),
        }
        for seed, arms in zip(results["seeds"], trials, strict=True)
        for stage, rows in _histories(arms).items()
        for row in rows
    ]
    classes = results["classes"]
    confusion = [
        {"data": data, "true class": name, **dict(zip(classes, counts, strict=True))}
        for name, counts in zip(classes, results["confusion_matrix"], strict=True)
    ]
    atomic.write_text(folder / "metrics.csv", as_csv(epochs))
    atomic.write_text(folder / "confusion_matrix.csv", as_csv(confusion))


def write_figures(folder: Path, title: str, results: dict[str, Any], arms: Sequence[Trial]) -> None:
    """Draw the confusion matrix, and the first seed's learning curves."""
    from jaxgear.report import figures

    confusion = figures.confusion_matrix(results["confusion_matrix"], results["classes"], title)
    save_figure(confusion, folder / "confusion_matrix.png")
    if histories := _histories(arms):
        save_figure(figures.learning_curves(histories, title), folder / "learning_curves.png")


def write_feature_figures(
    folder: Path, title: str, classes: Sequence[str], trial: Trial, split: WindowSplit
) -> None:
    """Draw how the two domains' features lie, and a spectrogram of each class."""
    from jaxgear.report import figures

    domains = trial.source_features, trial.target_features
    labels = np.concatenate([trial.source_labels, trial.true])
    is_target = np.arange(len(labels)) >= len(trial.source_labels)
    embedding = figures.embedding(np.concatenate(domains), labels, classes, title, is_target)
    save_figure(embedding, folder / "tsne.png")
    save_figure(figures.distributions(*domains, title), folder / "distributions.png")

    examples = split.test[np.unique(split.test_labels, return_index=True)[1], 0]
    images = signal.stft(examples - examples.mean(axis=1, keepdims=True), 128, 32)
    duration_s = examples.shape[1] / split.sample_rate
    named = dict(zip(classes, np.asarray(images), strict=True))
    spectrograms = figures.spectrograms(named, split.sample_rate, duration_s, title)
    save_figure(spectrograms, folder / "spectrograms.png")
