"""JAN (Long et al., 2017)."""

from dataclasses import dataclass

import jax

from jaxgear import losses
from jaxgear.methods.neural import NeuralMethod, Outputs
from jaxgear.training.step import Metrics


@dataclass(frozen=True)
class Jmmd(NeuralMethod):
    """MMD between the joint distributions of features and predictions."""

    def alignment(self, source: Outputs, target: Outputs, labels: jax.Array) -> Metrics:
        layers = [(domain.features, domain.probs) for domain in (source, target)]
        # Each of the two kernels is a sum of five Gaussians: this gives DAN's scale.
        return {"jmmd": losses.jmmd(*layers) / 5}
