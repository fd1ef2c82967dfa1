"""Layers written in the forms that XLA runs fastest. Each choice of form stays inside its layer."""

import math
from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from jaxgear.fusion import materialised
from jaxgear.models.products import matmul
from jaxgear.signal.framing import frames

Initializer = Callable[..., jax.Array]
default_kernel = nn.initializers.variance_scaling(1.0, "fan_in", "uniform")
small_kernel = nn.initializers.variance_scaling(0.02, "fan_in", "uniform")
"""Starts a residual branch near zero. Before a normalisation, it makes a layer learn faster."""


def per_feature(values: jax.Array, x: jax.Array) -> jax.Array:
    """Line up one value per feature with the last axis of ``x``."""
    return jnp.broadcast_to(values, x.shape)


class Dense(nn.Module):
    """An affine map of the last axis, as one two-dimensional product."""

    features: int
    use_bias: bool = True
    kernel_init: Initializer = default_kernel

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        kernel = self.param("kernel", self.kernel_init, (x.shape[-1], self.features))
        y = matmul(x.reshape(-1, x.shape[-1]), kernel)
        if self.use_bias:
            y += per_feature(self.param("bias", nn.initializers.zeros, (self.features,)), y)
        return y.reshape(*x.shape[:-1], self.features)


class Conv1d(nn.Module):
    """Convolves [batch, time, channels] to time / stride steps, as patches times a matrix.

    It has no bias, since a normalisation always follows.
    """

    features: int
    size: int
    stride: int = 1
    kernel_init: Initializer = default_kernel

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        batch, _, channels = x.shape
        margin = self.size - self.stride
        edges = (margin // 2 * channels, (margin - margin // 2) * channels)
        padded = jnp.pad(materialised(x).reshape(batch, -1), ((0, 0), edges))
        patches = frames(padded, self.size * channels, self.stride * channels)
        return Dense(self.features, False, self.kernel_init, name="taps")(patches)


def _padded(x: jax.Array, size: int) -> jax.Array:
    return materialised(jnp.pad(x, ((0, 0), (size // 2, size // 2), (0, 0))))


def _filtered(padded: jax.Array, kernel: jax.Array) -> jax.Array:
    time = padded.shape[1] - len(kernel) + 1
    first, *rest = (row[None, None] * padded[:, tap : tap + time] for tap, row in enumerate(kernel))
    return sum(rest, first)


def _depthwise_forward(
    x: jax.Array, kernel: jax.Array
) -> tuple[jax.Array, tuple[jax.Array, jax.Array]]:
    padded = _padded(x, len(kernel))
    return _filtered(padded, kernel), (padded, kernel)


def _depthwise_backward(
    inputs: tuple[jax.Array, jax.Array], gradient: jax.Array
) -> tuple[jax.Array, jax.Array]:
    padded, kernel = inputs
    size, time = len(kernel), gradient.shape[1]
    gradient = materialised(gradient)
    # Adding stretches of time first spares the reduction a shifted copy of the input per tap.
    stretch = time // math.gcd(time, 8)

    def products(tap: int) -> jax.Array:
        first, *rest = (
            padded[:, start + tap : start + tap + stretch] * gradient[:, start : start + stretch]
            for start in range(0, time, stretch)
        )
        return sum(rest, first)

    taps = materialised(jnp.stack([products(tap) for tap in range(size)], axis=1)).sum((0, 2))
    return _filtered(_padded(gradient, size), kernel[::-1]), taps


depthwise = jax.custom_vjp(lambda x, kernel: _depthwise_forward(x, kernel)[0])
"""Filter each channel of [batch, time, channels] with its column of an odd [size, channels]."""
depthwise.defvjp(_depthwise_forward, _depthwise_backward)


class DepthwiseConv1d(nn.Module):
    """A depthwise convolution as shifted multiply-adds, which XLA fuses into one pass."""

    size: int

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        kernel = self.param("kernel", default_kernel, (self.size, x.shape[-1]))
        bias = self.param("bias", nn.initializers.zeros, (x.shape[-1],))
        return depthwise(x, kernel) + per_feature(bias, x)


class SelfAttention(nn.Module):
    """Multi-head self-attention over [batch, time, width] (SSMCL-DA, eq. 2)."""

    heads: int

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        query, key, value = (
            Dense(x.shape[-1], name=name)(x).reshape(*x.shape[:2], self.heads, -1)
            for name in ("query", "key", "value")
        )
        scores = jnp.einsum("bqhd,bkhd->bhqk", query, key) / np.sqrt(query.shape[-1]).item()
        mixed = jnp.einsum("bhqk,bkhd->bqhd", jax.nn.softmax(scores), value)
        return Dense(x.shape[-1], kernel_init=small_kernel, name="out")(mixed.reshape(x.shape))


@jax.custom_jvp
def gelu(x: jax.Array) -> jax.Array:
    """The usual tanh form of GELU. Its gradient starts again from ``x``, so no tanh is stored."""
    return nn.gelu(x)


@gelu.defjvp
def _gelu_jvp(primals: tuple[jax.Array], tangents: tuple[jax.Array]) -> tuple[jax.Array, jax.Array]:
    (x,), (tangent,) = primals, tangents
    linear, cubic = math.sqrt(8 / math.pi) * x, 0.044715 * x * x
    gate = nn.sigmoid(linear * (1 + cubic))
    return gelu(x), tangent * gate * (1 + (1 - gate) * linear * (1 + 3 * cubic))


def mean_pool(x: jax.Array, size: int) -> jax.Array:
    """The means of [batch, time, width] over whole groups of ``size`` steps."""
    if size == 1:
        return x

    def means(groups: jax.Array) -> jax.Array:
        if size > 16:
            return materialised(groups).mean(axis=2)
        # A short sum that is written out fuses with what makes its terms.
        first, *rest = jnp.unstack(groups, axis=2)
        return sum(rest, first) / size

    def spread(_: None, gradient: jax.Array) -> tuple[jax.Array]:
        return (jnp.repeat(materialised(gradient)[:, :, None] / size, size, axis=2),)

    pooled = jax.custom_vjp(means)
    pooled.defvjp(lambda groups: (means(groups), None), spread)
    batch, time, width = x.shape
    return pooled(x[:, : time // size * size].reshape(batch, -1, size, width))


class Mlp(nn.Module):
    """Two affine maps with an activation between them."""

    hidden: int
    features: int
    activation: Callable[[jax.Array], jax.Array] = nn.relu
    out_init: Initializer = default_kernel

    @nn.compact
    def __call__(self, x: jax.Array, pool: int = 1) -> jax.Array:
        """With ``pool``, give ``mean_pool`` of the result. It commutes with the second map."""
        hidden = self.activation(Dense(self.hidden, name="hidden")(x.reshape(-1, x.shape[-1])))
        hidden = mean_pool(hidden.reshape(*x.shape[:-1], self.hidden), pool)
        return Dense(self.features, kernel_init=self.out_init, name="out")(hidden)
