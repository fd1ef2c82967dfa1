"""Precision and cross-device handling that every loss shares."""

from collections.abc import Hashable

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

AxisName = Hashable | None


def widen(x: ArrayLike) -> jax.Array:
    """Convert to float32, or keep float64."""
    x = jnp.asarray(x)
    return x.astype(jnp.promote_types(x.dtype, jnp.float32))


def exact_product(a: jax.Array, b: jax.Array) -> jax.Array:
    """A matrix product that a GPU may not round to TF32, nor mixed precision to bfloat16."""
    return jnp.matmul(a, b, precision=jax.lax.Precision.HIGHEST)


def global_rows(x: ArrayLike, axis_name: AxisName) -> jax.Array:
    """Join every device's rows."""
    x = jnp.asarray(x)
    if axis_name is not None:
        return jax.lax.all_gather(x, axis_name, tiled=True)
    sharding = jax.typeof(x).sharding
    if not any(sharding.spec):
        return x
    # On a mesh with explicit axes, JAX gathers nothing unasked.
    return jax.sharding.reshard(x, sharding.update(spec=jax.sharding.PartitionSpec()))


def device_mean(x: jax.Array, axis_name: AxisName) -> jax.Array:
    """Average over devices, which also tells ``shard_map`` that the result is replicated."""
    return x if axis_name is None else jax.lax.pmean(x, axis_name)


def centre(x: jax.Array) -> jax.Array:
    """Subtract the mean row, keeping the digits that a large common offset would cost."""
    # Subtracting one row first is exact for nearby values, and gives true zeros for equal rows.
    x = x - jax.lax.stop_gradient(x[:1])
    return x - x.mean(axis=0, keepdims=True)
