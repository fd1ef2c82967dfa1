"""An encoder with a classifier, and batched inference through it."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from jaxgear.fusion import COMPILER_OPTIONS, on_cpu
from jaxgear.models.layers import Dense
from jaxgear.models.normalisation import BatchNorm
from jaxgear.training.splitting import gathered

_INFERENCE_BATCH = 64
_CPU_BATCH_SAMPLES = 2**17
"""Keeps a batch's scratch memory under 32 MB, above which Linux maps it anew for every call."""
_BATCHES_AT_ONCE = 4
"""One batch leaves cores idle between its operations, which other batches fill."""


class Outputs(NamedTuple):
    """Features [n, width] and logits [n, classes]."""

    features: Any
    logits: Any

    @property
    def probs(self) -> jax.Array:
        return jax.nn.softmax(self.logits)


def standardised(windows: jax.Array) -> jax.Array:
    """Remove each channel's offset and gain, whatever its units. A flat window becomes zeros."""
    centred = windows - windows[..., :1]
    centred -= centred.mean(-1, keepdims=True)
    power = jnp.mean(centred**2, -1, keepdims=True)
    return centred * jax.lax.rsqrt(jnp.where(power > 0, power, 1))


class Network(nn.Module):
    """The part of a method that is kept for inference: raw windows to class logits."""

    encoder: nn.Module
    num_classes: int
    normalise_features: bool = False

    @nn.compact
    def __call__(self, windows: jax.Array, *, train: bool, as_target: Any = False) -> Outputs:
        features = gathered(self.encoder(standardised(windows), train=train))
        if self.normalise_features:
            features = BatchNorm(name="norm")(features, train=train)
        return Outputs(features, Dense(self.num_classes, name="classifier")(features))


def _applied(network: nn.Module, variables: Any, windows: jax.Array, as_target: Any) -> Outputs:
    with jax.default_matmul_precision("highest"):
        outputs: Any = network.apply(variables, windows, train=False, as_target=as_target)
    return outputs


_LEAST_SCRATCH = {"xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"}
# The domain enters as a value, so that one program serves both.
_compiled = jax.jit(_applied, static_argnums=0, compiler_options=COMPILER_OPTIONS | _LEAST_SCRATCH)


def _of_domain(variables: Any, as_target: bool) -> Any:
    if not as_target and "source_stats" in variables:
        return {**variables, "batch_stats": variables["source_stats"]}
    return variables


def infer(network: nn.Module, variables: Any, windows: jax.Array, *, as_target: bool) -> Outputs:
    """One inference pass, in full float32 on any device."""
    return _applied(network, _of_domain(variables, as_target), windows, as_target)


def predict(
    network: nn.Module, variables: Any, windows: NDArray[np.float32], *, as_target: bool
) -> Outputs:
    """Infer on any number of windows, with at most two compiled shapes."""
    size = 1 if len(windows) == 1 else _INFERENCE_BATCH
    if on_cpu():
        size = min(size, max(1, _CPU_BATCH_SAMPLES // windows.shape[-1]))
    variables, starts = _of_domain(variables, as_target), range(0, len(windows), size)

    def outputs(start: int) -> Outputs:
        batch = windows[start : start + size]
        if len(batch) < size:
            batch = np.pad(batch, ((0, size - len(batch)), (0, 0), (0, 0)))
        return Outputs(*map(np.asarray, _compiled(network, variables, batch, as_target)))

    with ThreadPoolExecutor(_BATCHES_AT_ONCE) as pool:
        # The first batch compiles, in this thread, where an interrupt reaches it.
        results = [outputs(0), *pool.map(outputs, starts[1:])]
    return Outputs(*(np.concatenate(part)[: len(windows)] for part in zip(*results, strict=True)))
