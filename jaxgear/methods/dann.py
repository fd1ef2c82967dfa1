"""DANN (Ganin and Lempitsky, 2015), which the SDAA paper calls DDAN."""

from dataclasses import dataclass

import jax

from jaxgear import losses
from jaxgear.methods.neural import NeuralMethod, Outputs
from jaxgear.models import heads
from jaxgear.training.step import Metrics


def against_discriminator(source: jax.Array, target: jax.Array) -> jax.Array:
    """The loss of a discriminator of these rows, which the rows are trained to raise."""
    discriminator = heads.discriminator("discriminator")
    return losses.adversarial(*map(discriminator, losses.gradient_reversal((source, target), 1.0)))


@dataclass(frozen=True)
class Dann(NeuralMethod):
    """One domain discriminator behind gradient reversal."""

    def alignment(self, source: Outputs, target: Outputs, labels: jax.Array) -> Metrics:
        return {"adversarial": against_discriminator(source.features, target.features)}
