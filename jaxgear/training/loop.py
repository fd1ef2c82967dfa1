"""The loop that trains any objective."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from jaxgear.errors import JaxgearError
from jaxgear.training import step
from jaxgear.training.batches import Batch, epoch_rows

Variables = dict[str, Any]


class DivergedError(JaxgearError, FloatingPointError):
    """The loss or the weights stopped being finite."""


@dataclass(frozen=True)
class Stage:
    """One objective, optimised with Adam.

    ``objective(batch, key, progress)`` returns scalar metrics, of which ``loss`` is minimised.
    """

    name: str
    objective: nn.Module
    data: Batch
    epochs: int
    batch_size: int
    learning_rate: float
    steps_per_epoch: int | None = None
    """By default, one pass over the source windows."""
    matmul_precision: str = "float32"

    @property
    def epoch_steps(self) -> int:
        return self.steps_per_epoch or math.ceil(len(self.data.source) / self.batch_size)

    @property
    def steps(self) -> int:
        return self.epochs * self.epoch_steps

    @property
    def step_windows(self) -> int:
        """Windows through the encoder per step: two domains or two views, else the source alone."""
        supervised = self.data.labels is not None and self.data.target is None
        return self.batch_size * (1 if supervised else 2)


@dataclass(frozen=True)
class Hooks:
    """Ways to watch, place and resume a stage. None of them can change what is learnt."""

    progress: Callable[[str, int, int], None] | None = None
    evaluate: Callable[[Stage, Variables], Mapping[str, float]] | None = None
    """Gives further figures for an epoch's row of the history."""
    checkpoints: Path | None = None
    """A folder in which each stage keeps a subfolder of its name."""
    checkpoint_every_s: float = 20.0
    devices: Sequence[jax.Device] | None = None
    """By default, all of them."""


class Outcome(NamedTuple):
    """The last variables, and one row of mean metrics per epoch."""

    variables: Variables
    history: list[dict[str, float]]


def _inherit(state: step.State, earlier: Variables) -> step.State:
    """Take over every variable that an earlier stage has under the same name."""
    known = flatten_dict(jax.device_get(earlier))
    fresh = flatten_dict(state.variables)
    merged = unflatten_dict({path: known.get(path, value) for path, value in fresh.items()})
    return state._replace(**merged)


def _require_finite(values: Any, stage: Stage, epoch: int, folder: Path | None) -> None:
    if all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(jax.device_get(values))):
        return
    kept = f" The last good checkpoint is in {folder}." if folder else ""
    raise DivergedError(
        f"Training stopped: the loss became non-finite in epoch {epoch} of the {stage.name} "
        f"stage. Try a learning rate below {stage.learning_rate:g}.{kept}"
    )


def train(
    stage: Stage, seed: int, hooks: Hooks | None = None, start_from: Variables | None = None
) -> Outcome:
    """Run a stage on all devices, resuming from its checkpoint if there is one."""
    hooks = hooks or Hooks()
    mesh = step.device_mesh(hooks.devices)
    state = step.initial_state(stage.objective, stage.data, seed)
    state = step.replicate(_inherit(state, start_from or {}), mesh)
    history: list[dict[str, float]] = []
    folder = hooks.checkpoints and hooks.checkpoints / stage.name
    if folder:
        from jaxgear.training import checkpoints  # Orbax takes a second to import.

        state, history = checkpoints.restore(folder, state)

    def report() -> None:
        if hooks.progress:
            hooks.progress(stage.name, len(history) * stage.epoch_steps, stage.steps)

    data = step.replicate(stage.data, mesh)
    schedule = step.Schedule(seed, stage.learning_rate, stage.steps)
    # Saving after the first epoch means that a later divergence always leaves a checkpoint.
    saved_at = time.monotonic() if history else -math.inf
    report()
    for epoch in range(len(history) + 1, stage.epochs + 1):
        rows = epoch_rows(stage.data, stage.epoch_steps, stage.batch_size, seed, epoch)
        with jax.default_matmul_precision(stage.matmul_precision):
            state, metrics = step.run_steps(stage.objective, mesh, state, data, rows, schedule)
        means = {name: float(values.mean()) for name, values in jax.device_get(metrics).items()}
        _require_finite(means["loss"], stage, epoch, folder if history else None)
        watched = hooks.evaluate(stage, state.variables) if hooks.evaluate else {}
        history.append({"epoch": epoch, **means, **watched})
        due = folder and time.monotonic() - saved_at >= hooks.checkpoint_every_s
        if due or epoch == stage.epochs:
            _require_finite(state.variables, stage, epoch, folder if epoch > 1 else None)
            if folder:
                checkpoints.save(folder, state, history)
                saved_at = time.monotonic()
        report()
    return Outcome(state.variables, history)
