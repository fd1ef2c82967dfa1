"""AdaBN (Li et al., 2016)."""

from dataclasses import dataclass
from typing import Any

import flax.linen as nn
import jax

from jaxgear import losses
from jaxgear.methods.neural import Network, NeuralMethod, Objective, Windows
from jaxgear.training import loop
from jaxgear.training.batches import Batch
from jaxgear.training.step import Metrics

# Running statistics keep 0.9 of their value per step: under 1% of the source's is left.
_STATISTICS_STEPS = 50


@dataclass(frozen=True)
class AdaBn(NeuralMethod):
    """Supervised training, after which batch normalisation takes the target's statistics."""

    def network(self, num_classes: int, name: str | None = None) -> nn.Module:
        # Normalised features give encoders without batch normalisation something to adapt.
        return Network(self.new_encoder(), num_classes, normalise_features=True, name=name)

    def statistics(self, network: Any, batch: Batch, key: jax.Array, progress: Any) -> Metrics:
        """Pass target windows through. The entropy is only watched: it moves no weight."""
        logits = network(batch.source, train=True).logits
        return {"loss": losses.entropy(jax.lax.stop_gradient(logits))}

    def stages(self, windows: Windows) -> list[loop.Stage]:
        supervised = NeuralMethod.stages(self.unadapted(), windows)
        if not self.adapt:
            return supervised
        objective = Objective(self, windows.num_classes, "statistics")
        once = {"epochs": 1, "steps_per_epoch": _STATISTICS_STEPS}
        return [*supervised, self.stage("adapted", objective, Batch(windows.target), **once)]

    def inference_variables(self, outcomes: list[loop.Outcome]) -> loop.Variables:
        """Windows of a source condition keep the statistics that they were trained with."""
        source_stats = super().inference_variables(outcomes[:1])["batch_stats"]
        return {**super().inference_variables(outcomes), "source_stats": source_stats}
