"""DAAN (Yu et al., 2019)."""

from dataclasses import dataclass

import flax.linen as nn
import jax
import jax.numpy as jnp

from jaxgear.methods.dann import against_discriminator
from jaxgear.methods.neural import NeuralMethod, Outputs
from jaxgear.methods.sdaa import against_class_discriminators
from jaxgear.training.step import Metrics


class DynamicFactor(nn.Module):
    """The global share of the two A-distances, from running means of the discriminators' losses."""

    @nn.compact
    def __call__(self, overall: jax.Array, per_class: jax.Array) -> jax.Array:
        # A loss of log 2 is an error rate of one half, at which the distance 2 (1 - 2 error) is 0.
        distances = jnp.clip(2 * (1 - jnp.stack([overall, per_class]) / jnp.log(2)), 1e-3, 2)
        running = self.variable("batch_stats", "distances", jnp.ones, 2)
        if not self.is_initializing():
            running.value += 0.1 * (jax.lax.stop_gradient(distances) - running.value)
        return running.value[0] / running.value.sum()


@dataclass(frozen=True)
class Daan(NeuralMethod):
    """A global and per-class discriminators, mixed by a dynamic factor."""

    def alignment(self, source: Outputs, target: Outputs, labels: jax.Array) -> Metrics:
        overall = against_discriminator(source.features, target.features)
        per_class = against_class_discriminators(source, target) / source.logits.shape[1]
        factor = DynamicFactor(name="dynamic_factor")(overall, per_class)
        return {"global": (1 - factor) * overall, "local": factor * per_class}
