"""The loop that trains any objective."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from jax.sharding import Mesh

from jaxgear.errors import JaxgearError
from jaxgear.training import cluster, feed, step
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
    averaged_epochs: int = 0
    """The outcome is the mean of the variables after each of the last so many epochs."""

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

    progress: Callable[[str, int, int], None] = lambda stage, done, total: None
    evaluate: Callable[[Stage, Variables], Mapping[str, float]] | None = None
    """Gives further figures for an epoch's row of the history."""
    checkpoints: Path | None = None
    """A folder in which each stage keeps a subfolder of its name."""
    checkpoint_every_s: float = 20.0
    devices: Sequence[jax.Device] | None = None
    """By default, all of them."""


class Outcome(NamedTuple):
    """The final variables, and one row of mean metrics per epoch."""

    variables: Variables
    history: list[dict[str, float]]


class Member(NamedTuple):
    """One seed's stage, and the variables of the stage before it."""

    stage: Stage
    seed: int
    start_from: Variables | None = None


def _start(member: Member) -> step.State:
    """A fresh state, with every variable that the earlier stage has under the same name."""
    state = step.initial_state(member.stage.objective, member.stage.data, member.seed)
    known = flatten_dict(jax.device_get(member.start_from or {}))
    fresh = flatten_dict(state.variables)
    merged = unflatten_dict({path: known.get(path, value) for path, value in fresh.items()})
    state = state._replace(**merged)
    if member.stage.averaged_epochs > 1:
        return state._replace(average=jax.tree.map(np.array, state.variables))
    return state


def _rows(members: Sequence[Member], epoch: int) -> list[Batch]:
    size = members[0].stage.epoch_steps, members[0].stage.batch_size
    return [epoch_rows(m.stage.data, *size, m.seed, epoch) for m in members]


def _schedule(members: Sequence[Member]) -> step.Schedule:
    return step.stack(
        [step.Schedule(m.seed, m.stage.learning_rate, m.stage.steps) for m in members]
    )


def compile_ahead(members: Sequence[Member], hooks: Hooks | None = None) -> None:
    """Compile what ``train_together`` will run. It may do so while another stage trains."""
    stage, mesh = members[0].stage, step.device_mesh((hooks or Hooks()).devices)
    datasets = [member.stage.data for member in members]
    # Hosts must compile in the same order, and a streamed stage is too long to gain from this.
    if mesh.is_multi_process or not feed.fits(datasets, mesh):
        return
    state = step.replicated_shapes(step.stack([_start(member) for member in members]), mesh)
    data = step.replicated_shapes(step.stack(datasets), mesh)
    rows = step.stack(_rows(members, 1))
    with jax.default_matmul_precision(stage.matmul_precision):
        step.run_steps.lower(stage.objective, mesh, state, data, rows, _schedule(members)).compile()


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
    return train_together([Member(stage, seed, start_from)], hooks)[0]


def train_together(members: Sequence[Member], hooks: Hooks | None = None) -> list[Outcome]:
    """Train several seeds in one program. Their stages differ only in the values of the data."""
    hooks, stage = hooks or Hooks(), members[0].stage
    mesh = step.device_mesh(hooks.devices)
    state = step.replicate(step.stack([_start(member) for member in members]), mesh)
    histories: list[list[dict[str, float]]] = []
    folder = hooks.checkpoints and hooks.checkpoints / stage.name
    if folder:
        from jaxgear.training import checkpoints  # Orbax takes a second to import.

        state, histories = checkpoints.restore(folder, state)
    histories = histories or [[] for _ in members]
    epoch = len(histories[0])
    # Saving after the first epoch means that a later divergence always leaves a checkpoint.
    saved_at = time.monotonic() if epoch else -math.inf
    hooks.progress(stage.name, epoch * stage.epoch_steps, stage.steps)

    epochs = _run_epochs(members, state, range(epoch + 1, stage.epochs + 1), mesh)
    for epoch, state, means in epochs:
        kept = folder if epoch > 1 else None
        _require_finite([row["loss"] for row in means], stage, epoch, kept)
        if hooks.evaluate:
            each = step.unstack(state.reported, len(members))
            means = [
                {**row, **hooks.evaluate(stage, v)} for row, v in zip(means, each, strict=True)
            ]
        for history, row in zip(histories, means, strict=True):
            history.append({"epoch": epoch, **row})
        due = folder and cluster.leaders(time.monotonic() - saved_at >= hooks.checkpoint_every_s)
        if due or epoch == stage.epochs:
            _require_finite(state.variables, stage, epoch, kept)
            if folder:
                checkpoints.save(folder, state, histories)
                saved_at = time.monotonic()
        hooks.progress(stage.name, epoch * stage.epoch_steps, stage.steps)
    return list(map(Outcome, step.unstack(state.reported, len(members)), histories))


def _run_epochs(
    members: Sequence[Member], state: step.State, epochs: range, mesh: Mesh
) -> Iterator[tuple[int, step.State, list[dict[str, float]]]]:
    """After each epoch, yield its number, the state and each seed's mean metrics."""
    if not epochs:
        return
    stage, numbers, schedule = members[0].stage, iter(epochs), _schedule(members)
    rows = (_rows(members, epoch) for epoch in epochs)
    logged = []
    for chunk in feed.chunks([member.stage.data for member in members], rows, mesh):
        with jax.default_matmul_precision(stage.matmul_precision):
            state, metrics = step.run_steps(stage.objective, mesh, state, *chunk[:2], schedule)
        logged.append(jax.device_get(metrics))
        if chunk.ends_epoch:
            epoch = next(numbers)
            if state.average:
                seen = epoch - (stage.epochs - stage.averaged_epochs)
                state = step.averaged(state, 1 / max(seen, 1))
            by_seed = {
                name: np.concatenate([np.atleast_2d(part[name]) for part in logged], 1).mean(1)
                for name in metrics
            }
            means = [{n: float(m[i]) for n, m in by_seed.items()} for i in range(len(members))]
            yield epoch, state, means
            logged = []
