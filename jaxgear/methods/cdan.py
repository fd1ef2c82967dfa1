"""CDAN (Long et al., 2018)."""

from dataclasses import dataclass

import jax

from jaxgear import losses
from jaxgear.methods.dann import against_discriminator
from jaxgear.methods.neural import NeuralMethod, Outputs
from jaxgear.training.step import Metrics


@dataclass(frozen=True)
class Cdan(NeuralMethod):
    """A discriminator of the outer product of features and predictions."""

    def alignment(self, source: Outputs, target: Outputs, labels: jax.Array) -> Metrics:
        joint = [
            losses.multilinear_map(domain.features, domain.probs).reshape(len(domain.logits), -1)
            for domain in (source, target)
        ]
        return {"adversarial": against_discriminator(*joint)}
