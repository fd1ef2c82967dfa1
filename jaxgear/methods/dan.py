"""DAN (Long et al., 2015)."""

from dataclasses import dataclass

import jax

from jaxgear import losses
from jaxgear.methods.neural import NeuralMethod, Outputs
from jaxgear.training.step import Metrics


@dataclass(frozen=True)
class Dan(NeuralMethod):
    """Multi-kernel MMD between the two domains' features."""

    def alignment(self, source: Outputs, target: Outputs, labels: jax.Array) -> Metrics:
        return {"mmd": losses.mmd(source.features, target.features)}
