"""SDAA (doi 10.3390/s24217017). Equation numbers are the paper's."""

from dataclasses import dataclass
from typing import ClassVar

import jax

from jaxgear import losses
from jaxgear.methods.neural import NeuralMethod, Outputs
from jaxgear.models import heads
from jaxgear.training.step import Metrics


def against_class_discriminators(source: Outputs, target: Outputs) -> jax.Array:
    """Eq. 9: one discriminator per class, behind gradient reversal."""
    discriminators = heads.ClassDiscriminators(name="class_discriminators")
    logits = [
        discriminators(losses.gradient_reversal(domain.features, 1.0), domain.probs)
        for domain in (source, target)
    ]
    return losses.class_adversarial(*logits)


@dataclass(frozen=True)
class ResNetSchedule(NeuralMethod):
    """The backbone and schedule that SDAA shares with its baselines: 400 steps of 32 + 32."""

    encoder: str = "resnet18"
    epochs: int = 20
    steps_per_epoch: int | None = 20
    batch_size: int = 32
    learning_rate: float = 5e-4
    averaged_share: float = 0.0
    window_length: int = 4096
    windows_per_class: int = 394

    has_own_backbone: ClassVar[bool] = True


@dataclass(frozen=True)
class Sdaa(ResNetSchedule):
    """Per-class discriminators and conditional MMD, on ResNet18 features of a spectrogram."""

    alignment_weight: float = 0.3
    """At 1, CMMD on the first, random pseudo-labels can keep the classifier from ever learning."""

    def alignment(self, source: Outputs, target: Outputs, labels: jax.Array) -> Metrics:
        """The joint term of eq. 11. Target classes in eq. 10 are hard pseudo-labels."""
        pseudo_labels = target.logits.argmax(axis=1)
        classes = target.logits.shape[1]
        return {
            "adversarial": against_class_discriminators(source, target),
            "cmmd": losses.cmmd(source.features, target.features, labels, pseudo_labels, classes),
        }
