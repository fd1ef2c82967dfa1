"""Losses on a domain discriminator's logits, which are positive for the source."""

from typing import Any

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxgear.losses._batch import AxisName, device_mean, widen


@jax.custom_vjp
def gradient_reversal(x: Any, scale: ArrayLike = 1.0) -> Any:
    """Return ``x``, and multiply its gradient by ``-scale`` (Ganin and Lempitsky, 2015).

    ``x`` may be a pytree. ``scale`` may be traced, and receives no gradient.

    Example:
        >>> float(jax.grad(lambda x: gradient_reversal(x, 0.5) ** 2)(3.0))
        -3.0
    """
    return x


def _remember_scale(x: jax.Array, scale: ArrayLike) -> tuple[jax.Array, ArrayLike]:
    return x, scale


def _reverse(scale: ArrayLike, gradient: jax.Array) -> tuple[jax.Array, None]:
    return jax.tree.map(lambda leaf: (-leaf * scale).astype(leaf.dtype), gradient), None


gradient_reversal.defvjp(_remember_scale, _reverse)


def domain_confusion(target_logits: ArrayLike, *, axis_name: AxisName = None) -> jax.Array:
    """Cross-entropy of calling the target the source: inverted labels (SSMCL-DA, eq. 16)."""
    return device_mean(jax.nn.softplus(-widen(target_logits)).mean(), axis_name)


def adversarial(
    source_logits: ArrayLike, target_logits: ArrayLike, *, axis_name: AxisName = None
) -> jax.Array:
    """A discriminator's cross-entropy, averaged over the two domains: log 2 at chance.

    Put :func:`gradient_reversal` between the features and the discriminator, and minimising this
    trains both sides.

    Args:
        source_logits: The discriminator's output for source rows, of any shape.
        target_logits: Its output for target rows.
        axis_name: The mapped axis over which the batch is split, if any.
    """
    on_source = domain_confusion(source_logits, axis_name=axis_name)
    return (on_source + domain_confusion(-widen(target_logits), axis_name=axis_name)) / 2


def class_adversarial(
    source_logits: ArrayLike, target_logits: ArrayLike, *, axis_name: AxisName = None
) -> jax.Array:
    """The sum of :func:`adversarial` over per-class logits [n, classes] (SDAA, eq. 9)."""
    classes = jnp.shape(source_logits)[-1]
    return classes * adversarial(source_logits, target_logits, axis_name=axis_name)


def multilinear_map(features: ArrayLike, probs: ArrayLike) -> jax.Array:
    """Features [n, d] times each detached class probability [n, classes]: [n, classes, d].

    This is the input of per-class discriminators and, flattened, of CDAN's (Long et al., 2018).
    """
    return jax.lax.stop_gradient(widen(probs))[:, :, None] * widen(features)[:, None, :]
