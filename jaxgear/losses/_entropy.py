"""Entropy of predictions, which is minimised on unlabelled data."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxgear.losses._batch import AxisName, device_mean, widen


def entropy(logits: ArrayLike, *, axis_name: AxisName = None) -> jax.Array:
    """Mean entropy in nats of the softmax of ``logits`` [n, classes] (SSMCL-DA, eq. 19).

    A logit of minus infinity marks an impossible class.

    Example:
        >>> round(float(entropy(jnp.zeros((5, 2)))), 4)
        0.6931
    """
    log_probs = jax.nn.log_softmax(widen(logits))
    terms = jnp.exp(log_probs) * jnp.where(jnp.isneginf(log_probs), 0, log_probs)
    return device_mean(-terms.sum(axis=-1).mean(), axis_name)
