"""SSMCL-DA (Huang and Li, doi 10.32604/cmes.2026.077783). Equation numbers are the paper's."""

from dataclasses import dataclass
from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from jaxgear import losses, signal
from jaxgear.data.disk_windows import concatenate
from jaxgear.errors import InputError
from jaxgear.methods.neural import NeuralMethod, Objective, Outputs, Windows, classification, ramp
from jaxgear.methods.neural.network import standardised
from jaxgear.models import heads
from jaxgear.models.layers import Dense
from jaxgear.models.multiscale import MultiScaleAttention
from jaxgear.training.batches import Batch
from jaxgear.training.loop import Stage
from jaxgear.training.splitting import gathered
from jaxgear.training.step import Metrics

HIDDEN_WIDTH = 128
PROJECTION_WIDTH = 256


class SsmclNetwork(nn.Module):
    """Attention, encoder and a two-layer classifier, with corrections for the target."""

    encoder: nn.Module
    num_classes: int
    corrected_layers: int

    @nn.compact
    def layers(
        self, windows: jax.Array, is_target: Any, *, train: bool
    ) -> tuple[list[jax.Array], list[jax.Array], jax.Array]:
        """Each layer's features (eq. 13), every row's correction term, and the logits."""
        features, terms = [], []
        attended = MultiScaleAttention(name="attention")(standardised(windows))
        x = gathered(self.encoder(attended, train=train))
        for layer in range(2):
            if layer == 1:
                x = nn.relu(Dense(HIDDEN_WIDTH, name="hidden")(x))
            if layer < self.corrected_layers:
                terms.append(heads.correction(x.shape[1], f"correction_{layer}")(x))
                x += is_target * terms[-1]
            features.append(x)
        return features, terms, Dense(self.num_classes, name="classifier")(x)

    def __call__(self, windows: jax.Array, *, train: bool, as_target: Any = False) -> Outputs:
        features, _, logits = self.layers(windows, 1.0 * as_target, train=train)
        return Outputs(features[-1], logits)


@dataclass(frozen=True)
class SsmclDa(NeuralMethod):
    """Masked contrastive pre-training, then fine-tuning with correction, LMMD and an adversary."""

    encoder: str = "convnext-transformer"
    learning_rate: float = 1e-4
    pretrain_epochs: int = 2
    mask_probability: float = 0.15
    adapted_layers: int = 2
    """1 adapts the pooled features; 2 also the classifier's hidden layer."""
    lmmd_weight: float = 0.5
    adversarial_weight: float = 1.0
    regulariser_weight: float = 0.01
    entropy_weight: float = 0.1
    regulariser_share: float = 1.0
    """P in eq. 17: each source window joins the subset with probability P / classes."""
    inverted_labels: bool = True
    """Train the features with eq. 16. Gradient reversal, the alternative, oscillates more."""

    has_own_backbone: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.adapted_layers not in (1, 2) or not 0 <= self.mask_probability < 1:
            raise InputError("adapted_layers must be 1 or 2, and mask_probability from 0 below 1.")

    def network(self, num_classes: int, name: str | None = None) -> nn.Module:
        corrected = self.adapted_layers if self.adapt else 0
        return SsmclNetwork(self.new_encoder(), num_classes, corrected, name=name)

    def pretraining(self, network: Any, batch: Batch, key: jax.Array, progress: Any) -> Metrics:
        """Eq. 7 to 12. ``spread`` falls toward zero if the representation collapses."""
        views = signal.dual_views(key, standardised(batch.source), self.mask_probability)
        projector = heads.NormalisedMlp(PROJECTION_WIDTH, PROJECTION_WIDTH, True, name="projector")
        predictor = heads.NormalisedMlp(PROJECTION_WIDTH // 4, PROJECTION_WIDTH, name="predictor")
        features = gathered(network.encoder(jnp.concatenate(views), train=True))
        h1, h2 = map(projector, jnp.split(features, 2))
        loss = losses.contrastive(predictor(h1), predictor(h2), h1, h2)
        return {"loss": loss, "spread": losses.feature_spread(h1)}

    def objective(self, network: Any, batch: Batch, key: jax.Array, progress: jax.Array) -> Metrics:
        """Eq. 20, with the curriculum on the terms that involve the target."""
        if batch.target is None:
            return super().objective(network, batch, key, progress)
        n = len(batch.source)
        windows = jnp.concatenate([batch.source, batch.target])
        is_target = (np.arange(len(windows)) >= n)[:, None]
        features, corrections, logits = network.layers(windows, is_target, train=True)
        features = features[: self.adapted_layers]
        target_probs = jax.nn.softmax(logits[n:])
        subset = jax.random.bernoulli(key, self.regulariser_share / logits.shape[1], (n,))

        supervised = classification(logits[:n], batch.labels)
        entropy = losses.entropy(logits[n:])
        lmmd = sum(losses.lmmd(h[:n], h[n:], batch.labels, target_probs) for h in features)
        adversarial = sum(self._adversarial(h, n, layer) for layer, h in enumerate(features))
        sizes = sum(jnp.sum(term[:n] ** 2, axis=1) for term in corrections)
        regulariser = jnp.sum(subset * sizes) / jnp.maximum(subset.sum(), 1)

        alignment = self.lmmd_weight * lmmd + self.adversarial_weight * adversarial
        adaptation = self.alignment_weight * alignment + self.entropy_weight * entropy
        loss = supervised + ramp(progress) * adaptation + self.regulariser_weight * regulariser
        terms: dict[str, Any] = {"lmmd": lmmd, "adversarial": adversarial, "entropy": entropy}
        return {"loss": loss, "classification": supervised, "regulariser": regulariser, **terms}

    def _adversarial(self, features: jax.Array, n: int, layer: int) -> jax.Array:
        """Eq. 15 for the discriminator, and its reversal or eq. 16 for the features."""
        discriminator = heads.discriminator(f"discriminator_{layer}")
        if not self.inverted_labels:
            logits = discriminator(losses.gradient_reversal(features, 1.0))
            return losses.adversarial(logits[:n], logits[n:])
        logits = discriminator(jax.lax.stop_gradient(features))
        frozen = jax.lax.stop_gradient(discriminator.variables)
        fooled: Any = discriminator.clone(parent=None).apply(frozen, features[n:])
        return losses.adversarial(logits[:n], logits[n:]) + losses.domain_confusion(fooled)

    def stages(self, windows: Windows) -> list[Stage]:
        if self.pretrain_epochs < 1:
            return super().stages(windows)
        pools = [pool for pool in (windows.source_unlabelled, windows.target) if pool is not None]
        pretraining = self.stage(
            "pre-training",
            Objective(self.unadapted(), windows.num_classes, "pretraining"),
            Batch(concatenate(pools)),
            epochs=self.pretrain_epochs,
            steps_per_epoch=None,
        )
        return [pretraining, *super().stages(windows)]
