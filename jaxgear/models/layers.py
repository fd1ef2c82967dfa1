"""Layers written in the forms that XLA runs fastest. Each choice of form stays inside its layer."""

from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from jaxgear.signal._stft import frames

Initializer = Callable[..., jax.Array]
default_kernel = nn.initializers.variance_scaling(1.0, "fan_in", "uniform")
small_kernel = nn.initializers.variance_scaling(0.02, "fan_in", "uniform")
"""Starts a residual branch near zero. Before a normalisation, it makes a layer learn faster."""


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def per_feature(values: jax.Array, x: jax.Array) -> jax.Array:
    """Line up one value per feature with the last axis of ``x``."""
    return jnp.broadcast_to(values, x.shape)


def in_bfloat16() -> bool:
    return jax.default_matmul_precision.value == "bfloat16"


def _operand(x: jax.Array) -> jax.Array:
    """Round as ``jax.default_matmul_precision("bfloat16")`` asks, which only a TPU does itself."""
    return x.astype(jnp.bfloat16) if in_bfloat16() else x


def _product(a: jax.Array, b: jax.Array) -> jax.Array:
    return jnp.matmul(a, b, preferred_element_type=jnp.promote_types(a.dtype, jnp.float32))


def _matmul_forward(
    x: jax.Array, kernel: jax.Array
) -> tuple[jax.Array, tuple[jax.Array, jax.Array]]:
    operands = _operand(x), _operand(kernel)
    return _product(*operands), operands


def _matmul_backward(
    operands: tuple[jax.Array, jax.Array], gradient: jax.Array
) -> tuple[jax.Array, jax.Array]:
    x, kernel = operands
    gradient = gradient.astype(x.dtype)
    # The CPU's fast kernels take no transposed left operand, so the narrower one is copied.
    copied = jax.lax.optimization_barrier if on_cpu() else lambda array: array
    if x.shape[-1] <= 2 * gradient.shape[-1] or x.shape[-2] <= x.shape[-1]:
        kernel_gradient = _product(copied(x.mT), gradient)
    else:
        kernel_gradient = copied(_product(copied(gradient.mT), x)).mT
    return _product(gradient, kernel.mT), kernel_gradient


@jax.custom_vjp
def matmul(x: jax.Array, kernel: jax.Array) -> jax.Array:
    """[..., rows, in] times [..., in, out], accumulated in at least float32."""
    return _matmul_forward(x, kernel)[0]


matmul.defvjp(_matmul_forward, _matmul_backward)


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
        padded = jnp.pad(x, ((0, 0), (margin // 2, margin - margin // 2), (0, 0)))
        patches = frames(padded.reshape(batch, -1), self.size * channels, self.stride * channels)
        return Dense(self.features, False, self.kernel_init, name="taps")(patches)


def _shifts(x: jax.Array, size: int) -> list[jax.Array]:
    padded = jnp.pad(x, ((0, 0), (size // 2, size // 2), (0, 0)))
    return [padded[:, tap : tap + x.shape[1]] for tap in range(size)]


def _depthwise(x: jax.Array, kernel: jax.Array) -> jax.Array:
    first, *rest = (
        per_feature(kernel[tap], x) * s for tap, s in enumerate(_shifts(x, len(kernel)))
    )
    return sum(rest, first)


def _depthwise_backward(
    inputs: tuple[jax.Array, jax.Array], gradient: jax.Array
) -> tuple[jax.Array, jax.Array]:
    x, kernel = inputs
    taps = [jnp.sum(shifted * gradient, axis=(0, 1)) for shifted in _shifts(x, len(kernel))]
    return _depthwise(gradient, kernel[::-1]), jnp.stack(taps)


depthwise = jax.custom_vjp(_depthwise)
"""Filter each channel of [batch, time, channels] with its column of an odd [size, channels]."""
depthwise.defvjp(lambda x, kernel: (_depthwise(x, kernel), (x, kernel)), _depthwise_backward)


class DepthwiseConv1d(nn.Module):
    """A depthwise convolution as shifted multiply-adds, which XLA fuses into one pass."""

    size: int

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        kernel = self.param("kernel", default_kernel, (self.size, x.shape[-1]))
        bias = self.param("bias", nn.initializers.zeros, (x.shape[-1],))
        return depthwise(x, kernel) + per_feature(bias, x)


def _standardise_forward(
    x: jax.Array, axis: int, epsilon: float
) -> tuple[jax.Array, tuple[jax.Array, jax.Array]]:
    centred = x - x.mean(axis, keepdims=True)
    scale = jax.lax.rsqrt(jnp.mean(centred**2, axis, keepdims=True) + epsilon)
    y = centred * scale
    return y, (y, scale)


def _standardise_backward(
    axis: int, epsilon: float, saved: tuple[jax.Array, jax.Array], gradient: jax.Array
) -> tuple[jax.Array]:
    y, scale = saved
    along_y = jnp.mean(gradient * y, axis, keepdims=True)
    return (scale * (gradient - gradient.mean(axis, keepdims=True) - y * along_y),)


def _standardise(x: jax.Array, axis: int, epsilon: float) -> jax.Array:
    return _standardise_forward(x, axis, epsilon)[0]


standardise = jax.custom_vjp(_standardise, nondiff_argnums=(1, 2))
"""Zero mean and unit variance along an axis, with the closed-form gradient: half the passes."""
standardise.defvjp(_standardise_forward, _standardise_backward)


def _affine(module: nn.Module, x: jax.Array, first_scale: float = 1.0) -> jax.Array:
    scale = module.param("scale", nn.initializers.constant(first_scale), (x.shape[-1],))
    bias = module.param("bias", nn.initializers.zeros, (x.shape[-1],))
    return x * per_feature(scale, x) + per_feature(bias, x)


class LayerNorm(nn.Module):
    """Normalisation over the last axis."""

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        return _affine(self, standardise(x.reshape(-1, x.shape[-1]), 1, 1e-5)).reshape(x.shape)


class BatchNorm(nn.Module):
    """Normalisation over all but the last axis. Under sharding it sees the global batch."""

    first_scale: float = 1.0
    momentum: float = 0.9

    @nn.compact
    def __call__(self, x: jax.Array, *, train: bool) -> jax.Array:
        rows = x.reshape(-1, x.shape[-1])
        mean = self.variable("batch_stats", "mean", jnp.zeros, x.shape[-1])
        variance = self.variable("batch_stats", "variance", jnp.ones, x.shape[-1])
        if not train:
            scale = jax.lax.rsqrt(variance.value + 1e-5)
            rows = (rows - mean.value[None]) * scale[None]
            return _affine(self, rows, self.first_scale).reshape(x.shape)
        if not self.is_initializing():
            batch_mean = rows.mean(0, keepdims=True)
            batch_variance = jnp.mean((rows - batch_mean) ** 2, 0)
            mean.value += (1 - self.momentum) * (batch_mean[0] - mean.value)
            variance.value += (1 - self.momentum) * (batch_variance - variance.value)
        return _affine(self, standardise(rows, 0, 1e-5), self.first_scale).reshape(x.shape)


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


class Mlp(nn.Module):
    """Two affine maps with an activation between them."""

    hidden: int
    features: int
    activation: Callable[[jax.Array], jax.Array] = nn.relu
    out_init: Initializer = default_kernel

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        hidden = self.activation(Dense(self.hidden, name="hidden")(x.reshape(-1, x.shape[-1])))
        y = Dense(self.features, kernel_init=self.out_init, name="out")(hidden)
        return y.reshape(*x.shape[:-1], self.features)
