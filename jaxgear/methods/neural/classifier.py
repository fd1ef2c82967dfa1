"""A trained network with its windowing, as the classifier that ``jaxgear.fit`` stores."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import flax.linen as nn
import jax
import numpy as np
from flax.traverse_util import unflatten_dict
from numpy.typing import NDArray

from jaxgear.data.recording import Recording
from jaxgear.data.windows import stream_windows
from jaxgear.methods.base import Evidence, InferenceGraph, WindowScores
from jaxgear.methods.neural.network import infer, predict


def centre_distances(
    features: NDArray[np.float32], centres: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Each row's distance to the nearest class centre."""
    return np.min([np.linalg.norm(features - centre, axis=1) for centre in centres], axis=0)


class NeuralClassifier:
    """Its arrays are ``centres`` and the network's variables, named by their paths."""

    def __init__(
        self, network: nn.Module, values: dict[str, Any], arrays: dict[str, NDArray[Any]]
    ) -> None:
        self._network, self._values, self._arrays = network, values, arrays
        variables = {path: array for path, array in arrays.items() if path != "centres"}
        self._variables = jax.device_put(unflatten_dict(variables, sep="/"))

    @property
    def notes(self) -> Sequence[str]:
        return self._values["notes"]

    def _windows(self, recording: Recording) -> Iterator[tuple[Any, Any, NDArray[np.float32]]]:
        return stream_windows(recording, self._values["window_length"], self._values["sample_rate"])

    def scan(self, recording: Recording, *, as_target: bool) -> Iterator[WindowScores]:
        for start_s, end_s, windows in self._windows(recording):
            features, logits = predict(self._network, self._variables, windows, as_target=as_target)
            odds = np.exp(logits - logits.max(axis=1, keepdims=True))
            novelty = centre_distances(features, self._arrays["centres"]) / self._values["radius"]
            yield WindowScores(start_s, end_s, odds / odds.sum(1, keepdims=True), novelty, features)

    def explain(self, recording: Recording, label: int, *, as_target: bool) -> Sequence[Evidence]:
        return ()

    def window_inputs(self, recording: Recording) -> Iterator[Mapping[str, NDArray[np.float32]]]:
        return ({"windows": windows} for _, _, windows in self._windows(recording))

    def inference_graph(self, *, as_target: bool) -> InferenceGraph:
        def probabilities(windows: jax.Array) -> jax.Array:
            return infer(self._network, self._variables, windows, as_target=as_target).probs

        needs = {name: self._values[name] for name in ("sample_rate", "channels", "window_length")}
        needs["windows"] = "Raw samples [batch, channels, window_length], in any unit."
        shape = (needs["channels"], needs["window_length"])
        return InferenceGraph(probabilities, {"windows": shape}, needs)

    def state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        return self._values, self._arrays
