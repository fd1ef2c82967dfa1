"""Training on several hosts, through ``jax.distributed``."""

import os

import jax
import numpy as np


def join() -> None:
    """Connect to the job's other processes, if it was started as several. Call before using JAX."""
    if "JAX_COORDINATOR_ADDRESS" in os.environ and "JAX_NUM_PROCESSES" in os.environ:
        jax.distributed.initialize(
            num_processes=int(os.environ["JAX_NUM_PROCESSES"]),
            process_id=int(os.environ["JAX_PROCESS_ID"]),
        )
    elif int(os.environ.get("SLURM_STEP_NUM_TASKS", "1")) > 1:
        jax.distributed.initialize()


def is_leader() -> bool:
    """Whether this is the one process that writes results."""
    return jax.process_index() == 0


def leaders(decision: bool) -> bool:
    """The leader's decision, so that every process takes the same branch."""
    if jax.process_count() == 1:
        return decision
    from jax.experimental import multihost_utils

    return bool(multihost_utils.broadcast_one_to_all(np.int32(decision)))
