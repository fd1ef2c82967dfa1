"""From a user's recordings to a neural classifier: drawing windows, training, novelty."""

from collections.abc import Sequence

import jax
import numpy as np
from flax.traverse_util import flatten_dict
from numpy.typing import NDArray

from jaxgear.data.recording import Recording
from jaxgear.data.windows import stream_windows
from jaxgear.methods.base import FitRequest
from jaxgear.methods.neural.classifier import NeuralClassifier, centre_distances
from jaxgear.methods.neural.method import NeuralMethod, Windows
from jaxgear.methods.neural.network import predict
from jaxgear.training.loop import Hooks

_UNLABELLED_PER_LABELLED = 3
_FAMILIAR_QUANTILE = 0.99
_EQUAL_SHARES = (
    "This method aligns the target with the source as a whole, which assumes that the target "
    "holds every class in similar shares. It does not check that; the default method does."
)


def _sample(
    recordings: Sequence[Recording],
    count: int,
    length: int,
    sample_rate: float,
    generator: np.random.Generator,
) -> NDArray[np.float32]:
    """Up to ``count`` windows drawn evenly, in random order, holding little more than those."""
    kept = np.zeros((0, len(recordings[0].channel_names), length), np.float32)
    ranks = np.zeros(0)
    for recording in recordings:
        for _, _, windows in stream_windows(recording, length, sample_rate):
            drawn = generator.random(len(windows))
            wanted = drawn < (ranks[-1] if len(ranks) == count else 1)
            if wanted.any():
                ranks = np.concatenate([ranks, drawn[wanted]])
                best = np.argsort(ranks)[:count]
                ranks, kept = ranks[best], np.concatenate([kept, windows[wanted]])[best]
    return kept


def _draw(method: NeuralMethod, request: FitRequest, sample_rate: float) -> Windows:
    generator = np.random.default_rng(request.seed)
    per_class = _UNLABELLED_PER_LABELLED * method.windows_per_class

    def sample(recordings: Sequence[Recording], count: int) -> NDArray[np.float32]:
        return _sample(recordings, count, method.window_length, sample_rate, generator)

    pools = [
        sample([recording for recording in request.source if recording.label == name], per_class)
        for name in request.classes
    ]
    # A class with few windows repeats them, so that every class weighs the same.
    labelled = min(method.windows_per_class, max(map(len, pools)))
    source = np.concatenate([pool[np.arange(labelled) % len(pool)] for pool in pools])
    labels = np.arange(len(pools), dtype=np.int32).repeat(labelled)
    target = sample(request.target, per_class * len(pools)) if method.adapt else None
    return Windows(source, labels, np.concatenate(pools), target, len(pools))


def fit_classifier(method: NeuralMethod, request: FitRequest) -> NeuralClassifier:
    """Train on windows drawn from the recordings, and measure how far familiar ones scatter."""
    recordings = (*request.source, *request.target)
    sample_rate = method.sample_rate or min(recording.sample_rate for recording in recordings)
    windows = _draw(method, request, sample_rate)
    network, variables, _ = method.train(windows, request.seed, Hooks(request.progress))

    def features(batch: NDArray[np.float32], as_target: bool) -> NDArray[np.float32]:
        return predict(network, variables, batch, as_target=as_target).features

    labelled = features(windows.source, False)
    centres = labelled.reshape(windows.num_classes, -1, labelled.shape[1]).mean(axis=1)
    seen = [features(windows.source_unlabelled, False)]
    if method.adapt:
        seen.append(features(windows.target, True))
    radius = np.quantile(centre_distances(np.concatenate(seen), centres), _FAMILIAR_QUANTILE)

    unadapted = "This model was trained on the labelled recordings alone."
    values = {
        "adapted": method.adapt,
        "precision": method.chosen_precision,
        "sample_rate": float(sample_rate),
        "window_length": method.window_length,
        "channels": windows.source.shape[1],
        "radius": max(float(radius), 1e-6),
        "notes": [_EQUAL_SHARES if method.adapt else unadapted],
    }
    arrays = {"centres": centres, **flatten_dict(jax.device_get(variables), sep="/")}
    return NeuralClassifier(network, values, arrays)
