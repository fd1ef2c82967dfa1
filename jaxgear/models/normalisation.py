"""Layer and batch normalisation, with closed-form gradients that take few passes over memory."""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp

from jaxgear.fusion import materialised

_EPSILON = 1e-5
_Arrays = tuple[jax.Array, ...]


def _moments(x: jax.Array, axis: int) -> _Arrays:
    mean = materialised(x.mean(axis, keepdims=True))
    # Marked again, the mean's later broadcasts stay apart from the one inside the reduction.
    return materialised(mean), materialised(jnp.mean((x - mean) ** 2, axis, keepdims=True))


def _forward(x: jax.Array, scale: jax.Array, bias: jax.Array, axis: int) -> tuple[_Arrays, _Arrays]:
    x = materialised(x)
    mean, variance = _moments(x, axis)
    inverse = materialised(jax.lax.rsqrt(variance + _EPSILON))
    y = (x - mean) * inverse * scale[None] + bias[None]
    return (y, mean, variance), (x, mean, inverse, scale)


def _backward(axis: int, saved: _Arrays, gradients: _Arrays) -> _Arrays:
    x, mean, inverse, scale = saved
    gradient = materialised(gradients[0])
    standard = (x - mean) * inverse
    bias_gradient = materialised(gradient.sum(0))
    if axis == 0:
        scale_gradient = materialised(jnp.sum(gradient * (x - materialised(mean)), 0)) * inverse[0]
        shift, tilt = ((scale * total)[None] for total in (bias_gradient, scale_gradient))
    else:
        aligned = materialised(gradient * standard)
        scale_gradient = materialised(aligned.sum(0))
        shift, tilt = (
            jnp.matmul(rows, scale, precision="highest")[:, None] for rows in (gradient, aligned)
        )
    x_gradient = gradient * scale[None] - (shift + standard * tilt) / x.shape[axis]
    return materialised(inverse * x_gradient), scale_gradient, bias_gradient


@functools.partial(jax.custom_vjp, nondiff_argnums=(3,))
def normalise(x: jax.Array, scale: jax.Array, bias: jax.Array, axis: int) -> _Arrays:
    """Standardise [rows, features] along an axis, then scale and shift each feature.

    Also returns the mean and the variance, through which no gradient flows.
    """
    return _forward(x, scale, bias, axis)[0]


normalise.defvjp(_forward, _backward)


def _affine(module: nn.Module, width: int, first_scale: float = 1.0) -> _Arrays:
    scale = module.param("scale", nn.initializers.constant(first_scale), (width,))
    return scale, module.param("bias", nn.initializers.zeros, (width,))


class LayerNorm(nn.Module):
    """Normalisation over the last axis."""

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        width = x.shape[-1]
        return normalise(x.reshape(-1, width), *_affine(self, width), 1)[0].reshape(x.shape)


class BatchNorm(nn.Module):
    """Normalisation over all but the last axis. Under sharding it sees the global batch."""

    first_scale: float = 1.0
    momentum: float = 0.9

    @nn.compact
    def __call__(self, x: jax.Array, *, train: bool) -> jax.Array:
        width = x.shape[-1]
        rows = x.reshape(-1, width)
        mean = self.variable("batch_stats", "mean", jnp.zeros, width)
        variance = self.variable("batch_stats", "variance", jnp.ones, width)
        scale, bias = _affine(self, width, self.first_scale)
        if not train:
            gain = scale * jax.lax.rsqrt(variance.value + _EPSILON)
            return ((rows - mean.value[None]) * gain[None] + bias[None]).reshape(x.shape)
        y, batch_mean, batch_variance = normalise(rows, scale, bias, 0)
        if not self.is_initializing():
            mean.value += (1 - self.momentum) * (batch_mean[0] - mean.value)
            variance.value += (1 - self.momentum) * (batch_variance[0] - variance.value)
        return y.reshape(x.shape)
