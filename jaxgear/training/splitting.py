"""Which part of a training step the devices share out, and which part each of them repeats."""

from typing import Any

import jax
from jax.sharding import PartitionSpec

BATCH_AXIS = "jaxgear_batch"


def _placed(x: Any, *axes: str) -> Any:
    if BATCH_AXIS not in jax.sharding.get_abstract_mesh().axis_names:
        return x
    return jax.lax.with_sharding_constraint(x, PartitionSpec(*axes))


def split(rows: Any) -> Any:
    """In a step on several devices, give each its share of the rows. Elsewhere, do nothing."""
    return _placed(rows, BATCH_AXIS)


def gathered(rows: Any) -> Any:
    """In a step on several devices, give each all the rows that they have computed in shares.

    Heads and losses are small and mix the rows. Repeating them costs less than their transfers.
    """
    # Splitting first hands the gradient back in shares too.
    return _placed(split(rows))
