"""The compiled part of training: initialisation, and many steps in one dispatch."""

import functools
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxgear.fusion import COMPILER_OPTIONS
from jaxgear.training.batches import Batch
from jaxgear.training.splitting import BATCH_AXIS, split

Metrics = dict[str, jax.Array]


class State(NamedTuple):
    """Everything that changes during training."""

    params: Any
    batch_stats: Any
    optimiser: Any
    step: jax.Array
    average: Any = None
    """Of ``variables`` over the last epochs, if the stage asks for one. Training never reads it."""

    @property
    def variables(self) -> dict[str, Any]:
        return {"params": self.params, "batch_stats": self.batch_stats}

    @property
    def reported(self) -> dict[str, Any]:
        return self.average or self.variables


class Schedule(NamedTuple):
    """Settings that enter the step as values, so that changing them compiles nothing."""

    seed: Any
    learning_rate: Any
    total_steps: Any


def device_mesh(devices: Sequence[jax.Device] | None = None) -> Mesh:
    """The devices, by default all, along the one axis over which a batch is split."""
    return Mesh(np.array(devices or jax.devices()), (BATCH_AXIS,))


def replicate(tree: Any, mesh: Mesh) -> Any:
    """Give every device a copy. Each host supplies the same values."""
    everywhere = NamedSharding(mesh, PartitionSpec())
    if not mesh.is_multi_process:
        return jax.device_put(tree, everywhere)
    # device_put would send the values between the hosts to compare them.
    return jax.tree.map(
        lambda x: jax.make_array_from_process_local_data(everywhere, np.asarray(x)), tree
    )


def replicated_shapes(tree: Any, mesh: Mesh) -> Any:
    """Describe what ``replicate`` would give, without using the devices' memory."""
    everywhere = NamedSharding(mesh, PartitionSpec())
    return jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=everywhere), tree)


def stack(trees: Sequence[Any]) -> Any:
    """Join the trees of seeds that train together along a new first axis. One needs no axis."""
    return trees[0] if len(trees) == 1 else jax.tree.map(lambda *xs: np.stack(xs), *trees)


def unstack(tree: Any, count: int) -> list[Any]:
    """Undo ``stack`` for replicated arrays, leaving each seed's tree on one local device."""
    local = jax.tree.map(lambda x: x.addressable_data(0), tree)
    return [local] if count == 1 else _split(local, count)


@functools.partial(jax.jit, static_argnums=1)
def _split(tree: Any, count: int) -> list[Any]:
    return [jax.tree.map(operator.itemgetter(index), tree) for index in range(count)]


def initial_state(objective: nn.Module, data: Batch, seed: int) -> State:
    """Draw the parameters of everything that ``objective`` uses."""
    return _initial_state(objective, jax.tree.map(lambda x: np.asarray(x[:2]), data), seed)


@functools.partial(jax.jit, static_argnums=0)
def _initial_state(objective: nn.Module, batch: Batch, seed: int) -> State:
    # XLA's own generator is one operation per tensor; threefry takes many seconds to compile.
    variables = objective.init(
        jax.random.key(seed, impl="unsafe_rbg"), batch, jax.random.key(0), 0.0
    )
    params = variables["params"]
    optimiser = optax.scale_by_adam().init(params)
    return State(params, variables.get("batch_stats", {}), optimiser, jnp.zeros((), jnp.int32))


@functools.partial(jax.jit, donate_argnums=0)
def averaged(state: State, weight: float) -> State:
    """Move the average toward the current variables; all the way if ``weight`` is 1."""
    mixed = jax.tree.map(lambda a, v: (1 - weight) * a + weight * v, state.average, state.variables)
    return state._replace(average=mixed)


def gradients(
    objective: nn.Module, variables: dict[str, Any], batch: Batch, key: jax.Array, progress: Any
) -> tuple[Any, tuple[Metrics, Any]]:
    """The gradient of the objective's ``loss``, with its metrics and new batch statistics."""

    def loss(params: Any) -> tuple[jax.Array, tuple[Metrics, Any]]:
        metrics: Any
        metrics, changed = objective.apply(
            {**variables, "params": params}, batch, key, progress, mutable="batch_stats"
        )
        return metrics["loss"], (metrics, changed.get("batch_stats", {}))

    return jax.grad(loss, has_aux=True)(variables["params"])


@functools.partial(
    jax.jit, static_argnums=(0, 1), donate_argnums=2, compiler_options=COMPILER_OPTIONS
)
def run_steps(
    objective: nn.Module, mesh: Mesh, state: State, data: Batch, rows: Batch, schedule: Schedule
) -> tuple[State, Metrics]:
    """Take one Adam step per line of ``rows``, and return each step's metrics.

    One dispatch for many steps saves launches on a GPU, and on a CPU the cost of mapping fresh
    scratch memory for every step. With several seeds in ``schedule``, the other arguments are
    stacked likewise, and every operation serves all of the seeds.
    """
    steps: Any = functools.partial(_steps, objective)
    if jnp.ndim(schedule.seed):
        steps = jax.vmap(steps)
    with jax.sharding.use_abstract_mesh(mesh.abstract_mesh):
        return jax.lax.with_sharding_constraint(steps(state, data, rows, schedule), PartitionSpec())


def _steps(
    objective: nn.Module, state: State, data: Batch, rows: Batch, schedule: Schedule
) -> tuple[State, Metrics]:
    def step(state: State, rows: Batch) -> tuple[State, Metrics]:
        key = jax.random.fold_in(jax.random.key(schedule.seed), state.step)
        progress = state.step / schedule.total_steps
        batch = jax.tree.map(lambda x, picks: x.at[picks].get(mode="promise_in_bounds"), data, rows)
        batch = batch._replace(source=split(batch.source), target=split(batch.target))
        grads, (metrics, stats) = gradients(objective, state.variables, batch, key, progress)
        directions, optimiser = optax.scale_by_adam().update(grads, state.optimiser)
        params = jax.tree.map(lambda p, d: p - schedule.learning_rate * d, state.params, directions)
        return State(params, stats, optimiser, state.step + 1, state.average), metrics

    return jax.lax.scan(step, state, rows)
