"""Deep CORAL (Sun and Saenko, 2016)."""

from dataclasses import dataclass

import jax

from jaxgear import losses
from jaxgear.methods.neural import NeuralMethod, Outputs
from jaxgear.training.step import Metrics


@dataclass(frozen=True)
class Coral(NeuralMethod):
    """Matches the covariances of the two domains' features."""

    def alignment(self, source: Outputs, target: Outputs, labels: jax.Array) -> Metrics:
        # The loss divides by d squared, which would leave it no say beside the cross-entropy.
        width = source.features.shape[1]
        return {"coral": width * losses.coral(source.features, target.features)}
