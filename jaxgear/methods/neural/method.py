"""The base of the neural methods: shared settings, and cross-entropy plus an alignment term."""

import dataclasses
import math
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from numpy.typing import NDArray

from jaxgear import models
from jaxgear.errors import InputError
from jaxgear.methods.base import Classifier, FitRequest
from jaxgear.methods.neural.network import Network, Outputs
from jaxgear.methods.neural.precision import Precision, fastest_precision
from jaxgear.training import loop
from jaxgear.training.batches import Batch
from jaxgear.training.step import Metrics

SHORTEST_WINDOW = 128
"""The encoders shorten a window by up to this factor."""


class Windows(NamedTuple):
    """Raw training windows [n, channels, time]. Without a target there is no adaptation."""

    source: Any
    labels: Any
    source_unlabelled: Any
    target: Any
    num_classes: int


class Trained(NamedTuple):
    """A network, its variables, and each stage's metrics per epoch."""

    network: nn.Module
    variables: loop.Variables
    histories: dict[str, list[dict[str, float]]]


class Objective(nn.Module):
    """Gives the layers that a method's loss function creates a place to keep their parameters."""

    method: "NeuralMethod"
    num_classes: int
    loss_function: str = "objective"

    @nn.compact
    def __call__(self, batch: Batch, key: jax.Array, progress: jax.Array) -> Metrics:
        network = self.method.network(self.num_classes, name="network")
        return getattr(self.method, self.loss_function)(network, batch, key, progress)


def ramp(progress: jax.Array) -> jax.Array:
    """The curriculum: 2 / (1 + exp(-10 p)) - 1, so that alignment waits for usable features."""
    return jnp.tanh(5 * progress)


def classification(logits: jax.Array, labels: jax.Array) -> jax.Array:
    """Mean cross-entropy on labelled windows."""
    return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()


@dataclass(frozen=True)
class NeuralMethod:
    """Supervised training of an encoder. A subclass adds adaptation by defining ``alignment``."""

    encoder: str = "cnn"
    """A name in ``jaxgear.models.ENCODERS``."""
    epochs: int = 50
    steps_per_epoch: int | None = None
    """By default, one pass over the labelled windows."""
    batch_size: int = 64
    """Windows per domain in one step, over all devices."""
    learning_rate: float = 1e-3
    averaged_share: float = 0.2
    """The model is the mean of the weights over this last share of the epochs; 0 takes the last.

    At a fixed learning rate, and above all against a discriminator, single epochs are erratic.
    """
    alignment_weight: float = 1.0
    adapt: bool = True
    precision: Literal["auto", Precision] = "auto"
    """Of the layers' products in training. Weights, statistics and losses stay in float32."""
    window_length: int = 1024
    sample_rate: float | None = None
    """The rate to resample to; by default the lowest among the recordings."""
    stft_window: int = 128
    """For encoders that take a spectrogram, like ``stft_hop``."""
    stft_hop: int = 64
    windows_per_class: int = 100
    """How many labelled windows ``fit`` draws. It draws three times as many unlabelled ones."""

    has_own_backbone: ClassVar[bool] = False
    """Whether the encoder and schedule are part of what the method's name means."""

    def __post_init__(self) -> None:
        counts = ("epochs", "steps_per_epoch", "batch_size", "window_length", "windows_per_class")
        for name in (*counts, "learning_rate", "sample_rate", "stft_window", "stft_hop"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"The setting {name} must be above zero; got {value}.")
        shortest = max(SHORTEST_WINDOW, self.stft_window)
        if self.window_length < shortest:
            raise InputError(f"window_length must be at least {shortest}.")
        if not 0 <= self.averaged_share <= 1:
            raise InputError(f"averaged_share must be from 0 to 1; got {self.averaged_share}.")
        self.new_encoder()

    @property
    def chosen_precision(self) -> str:
        return fastest_precision(self.encoder) if self.precision == "auto" else self.precision

    def new_encoder(self) -> nn.Module:
        return models.encoder(self.encoder, stft_window=self.stft_window, stft_hop=self.stft_hop)

    def network(self, num_classes: int, name: str | None = None) -> nn.Module:
        return Network(self.new_encoder(), num_classes, name=name)

    def alignment(self, source: Outputs, target: Outputs, labels: jax.Array) -> Metrics:
        """Named loss terms that draw the domains together. It may create Flax layers."""
        raise NotImplementedError

    def objective(self, network: Any, batch: Batch, key: jax.Array, progress: jax.Array) -> Metrics:
        """The loss of one step, under ``loss``, and the terms in it."""
        if batch.target is None:
            return {"loss": classification(network(batch.source, train=True).logits, batch.labels)}
        # One pass over both domains, so that batch statistics are those used at inference.
        outputs = network(jnp.concatenate([batch.source, batch.target]), train=True)
        count = len(batch.source)
        source = Outputs(outputs.features[:count], outputs.logits[:count])
        target = Outputs(outputs.features[count:], outputs.logits[count:])
        supervised = classification(source.logits, batch.labels)
        terms = self.alignment(source, target, batch.labels)
        loss = supervised + ramp(progress) * self.alignment_weight * sum(terms.values())
        return {"loss": loss, "classification": supervised, **terms}

    def unadapted(self) -> Self:
        """The same model, trained with the classification loss alone."""
        return dataclasses.replace(self, adapt=False)

    def stage(self, name: str, objective: Objective, data: Batch, **changes: Any) -> loop.Stage:
        """A stage on this method's schedule."""
        schedule = (self.epochs, self.batch_size, self.learning_rate, self.steps_per_epoch)
        stage = loop.Stage(name, objective, data, *schedule, self.chosen_precision)
        stage = dataclasses.replace(stage, **changes)
        return dataclasses.replace(stage, averaged_epochs=round(self.averaged_share * stage.epochs))

    def stages(self, windows: Windows) -> list[loop.Stage]:
        """The stages to run, in order. Each starts from the variables of the one before."""
        data = Batch(windows.source, windows.labels, windows.target if self.adapt else None)
        name = "adapted" if self.adapt else "unadapted"
        return [self.stage(name, Objective(self, windows.num_classes), data)]

    def inference_variables(self, outcomes: list[loop.Outcome]) -> loop.Variables:
        """The last stage's network, without the projectors and discriminators of training."""
        variables = outcomes[-1].variables
        return {kind: tree["network"] for kind, tree in variables.items() if "network" in tree}

    def train(self, windows: Windows, seed: int = 0, hooks: loop.Hooks | None = None) -> Trained:
        """Run every stage. The model returned is the final one, never one picked by accuracy."""
        return self.train_together({seed: windows}, hooks)[0]

    def train_together(
        self, windows_by_seed: Mapping[int, Windows], hooks: loop.Hooks | None = None
    ) -> list[Trained]:
        """Train several seeds in one program, which keeps an accelerator busy."""
        outcomes: dict[str, list[loop.Outcome]] = {}
        earlier: list[Any] = [None] * len(windows_by_seed)
        in_order = list(zip(*map(self.stages, windows_by_seed.values()), strict=True))
        with ThreadPoolExecutor(1) as compiler:
            # An error in there is raised again when its stage starts.
            for stages in in_order[1:]:
                later = list(map(loop.Member, stages, windows_by_seed))
                compiler.submit(loop.compile_ahead, later, hooks)
            for stages in in_order:
                members = list(map(loop.Member, stages, windows_by_seed, earlier))
                outcomes[stages[0].name] = loop.train_together(members, hooks)
                earlier = [outcome.variables for outcome in outcomes[stages[0].name]]
        return [
            Trained(
                self.network(windows.num_classes),
                self.inference_variables(own),
                {name: outcome.history for name, outcome in zip(outcomes, own, strict=True)},
            )
            for windows, *own in zip(windows_by_seed.values(), *outcomes.values(), strict=True)
        ]

    def fit(self, request: FitRequest) -> Classifier:
        from jaxgear.methods.neural.fitting import fit_classifier

        return fit_classifier(self if request.target else self.unadapted(), request)

    def restore(self, values: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Classifier:
        from jaxgear.methods.neural.classifier import NeuralClassifier

        method = dataclasses.replace(self, adapt=values["adapted"])
        return NeuralClassifier(method.network(len(arrays["centres"])), dict(values), dict(arrays))
