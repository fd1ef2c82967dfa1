"""One seed of one method on one task: train it, then test it."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxgear.data.datasets import Task
from jaxgear.data.splits import WindowSplit
from jaxgear.methods.base import FitRequest, Method
from jaxgear.methods.neural import NeuralMethod, Windows
from jaxgear.methods.neural.method import Trained
from jaxgear.methods.neural.network import predict
from jaxgear.training import loop

# Learning curves use a sample of the test windows: all of them would cost half as much as training.
_CURVE_WINDOWS = 256
_DRAWN_SOURCE_WINDOWS = 600


class Trial(NamedTuple):
    """The test windows' true and predicted classes, and what the figures need."""

    true: NDArray[Any]
    predicted: NDArray[Any]
    target_features: NDArray[np.float32]
    source_features: NDArray[np.float32]
    source_labels: NDArray[Any]
    histories: dict[str, list[dict[str, float]]]

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.true == self.predicted))


def training_windows(split: WindowSplit, classes: int, *, target_labels: bool = False) -> Windows:
    """What a neural method may see. Only the upper bound asks for ``target_labels``."""
    if target_labels:
        labelled = split.target, split.target_labels
    else:
        labelled = split.source, split.source_labels
    return Windows(*labelled, split.source_unlabelled, split.target, classes)


def on_windows(
    method: NeuralMethod,
    windows_by_seed: Mapping[int, Windows],
    split: WindowSplit,
    hooks: loop.Hooks,
) -> list[Trial]:
    """Train a neural method on each seed's windows. The test windows are the same for all."""
    network = method.network(next(iter(windows_by_seed.values())).num_classes)
    watched = np.unique(np.linspace(0, len(split.test) - 1, _CURVE_WINDOWS).astype(int))

    def target_accuracy(stage: loop.Stage, variables: loop.Variables) -> dict[str, float]:
        if stage.data.labels is None:
            return {}
        kept = method.inference_variables([loop.Outcome(variables, [])])
        logits = predict(network, kept, split.test[watched], as_target=True).logits
        return {"target_accuracy": float(np.mean(logits.argmax(1) == split.test_labels[watched]))}

    def tested(trained: Trained) -> Trial:
        shown = slice(None, None, -(-len(split.source) // _DRAWN_SOURCE_WINDOWS))
        target = predict(network, trained.variables, split.test, as_target=True)
        source = predict(network, trained.variables, split.source[shown], as_target=False)
        return Trial(
            split.test_labels,
            target.logits.argmax(axis=1),
            target.features,
            source.features,
            split.source_labels[shown],
            trained.histories,
        )

    hooks = dataclasses.replace(hooks, evaluate=target_accuracy)
    return [tested(trained) for trained in method.train_together(windows_by_seed, hooks)]


def on_recordings(method: Method, task: Task, seed: int, *, adapt: bool) -> Trial:
    """Fit a method that cuts its own windows, on the same parts of the same recordings."""
    target = [dataclasses.replace(part, label=None) for part in task.target if adapt]
    classifier = method.fit(FitRequest(task.source, target, task.classes, task.healthy, seed))

    def scores(parts: Any, as_target: bool) -> list[NDArray[Any]]:
        batches = [
            (np.full(len(s.novelty), task.classes.index(part.label)), s.probabilities, s.embedding)
            for part in parts
            for s in classifier.scan(part, as_target=as_target)
        ]
        return [np.concatenate(column) for column in zip(*batches, strict=True)]

    true, probabilities, target_features = scores(task.test, True)
    source_labels, _, source_features = scores(task.source, False)
    return Trial(true, probabilities.argmax(1), target_features, source_features, source_labels, {})
