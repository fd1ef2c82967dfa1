"""Orbax checkpoints of one stage: the newest whole one is kept, with the metrics so far."""

from pathlib import Path
from typing import Any

import jax
from orbax.checkpoint import v1 as ocp

from jaxgear.training.step import State

History = list[dict[str, float]]


def _open(folder: Path) -> Any:
    return ocp.training.Checkpointer(
        folder.resolve(),
        preservation_policy=ocp.training.preservation_policies.LatestN(1),
        cleanup_tmp_directories=True,
    )


def save(folder: Path, state: State, histories: list[History]) -> None:
    """Store the state reached so far, with the history of each seed in it."""
    arrays = jax.device_get(state._asdict())  # Orbax writes NumPy's arrays in half the time.
    with _open(folder) as checkpointer:
        checkpointer.save(
            len(histories[0]), arrays, custom_metadata={"histories": histories}, force=True
        )


def restore(folder: Path, like: State) -> tuple[State, list[History]]:
    """Load the newest checkpoint onto the devices of ``like``; with none, return ``like``."""
    with _open(folder) as checkpointer:
        if checkpointer.latest is None:
            return like, []
        abstract = jax.tree.map(
            lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=x.sharding), like._asdict()
        )
        histories = checkpointer.metadata().custom_metadata["histories"]
        return State(**checkpointer.load(abstract_state=abstract)), histories
