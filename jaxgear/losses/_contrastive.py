"""The symmetric stop-gradient loss, and the measure that shows whether it has collapsed."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxgear.losses._batch import AxisName, centre, device_mean, global_rows, widen


def _unit_rows(x: ArrayLike) -> jax.Array:
    """Rows scaled to length one. A zero row stays zero, with a gradient of ordinary size."""
    x = widen(x)
    squared = jnp.sum(x**2, axis=-1, keepdims=True)
    return x * jax.lax.rsqrt(jnp.where(squared > 1e-24, squared, 1))


def contrastive(
    prediction_1: ArrayLike,
    prediction_2: ArrayLike,
    projection_1: ArrayLike,
    projection_2: ArrayLike,
    *,
    axis_name: AxisName = None,
) -> jax.Array:
    """Negative cosine between each view's prediction and the other's detached projection.

    This is SimSiam's loss (Chen and He, 2021) and SSMCL-DA's eq. 12. All four arrays are [n, d].
    It lies between -1, for full agreement, and 1.
    """

    def agreement(prediction: ArrayLike, projection: ArrayLike) -> jax.Array:
        goal = jax.lax.stop_gradient(_unit_rows(projection))
        return jnp.sum(_unit_rows(prediction) * goal, axis=-1).mean()

    total = agreement(prediction_1, projection_2) + agreement(prediction_2, projection_1)
    return device_mean(-total / 2, axis_name)


def feature_spread(features: ArrayLike, *, axis_name: AxisName = None) -> jax.Array:
    """How far the directions of rows [n, d] scatter: near 1 when healthy, 0 when collapsed.

    It is a monitor, and carries no gradient.
    """
    directions = jax.lax.stop_gradient(_unit_rows(global_rows(features, axis_name)))
    return device_mean(jnp.sqrt(jnp.sum(centre(directions) ** 2, axis=1).mean()), axis_name)
