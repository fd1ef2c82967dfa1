"""Convolution and pooling of [batch, height, width, channels], in forms that XLA runs fast."""

import functools
import math

import flax.linen as nn
import jax
import jax.numpy as jnp

from jaxgear.fusion import materialised, on_cpu
from jaxgear.models import winograd
from jaxgear.models.products import in_bfloat16, matmul, rounded
from jaxgear.signal.framing import patches

_FEW_PIXELS = 64
"""For so few in a whole batch, transforming the kernel costs more than Winograd's form saves."""


def _native(x: jax.Array, kernel: jax.Array, stride: int) -> jax.Array:
    padding = [(len(kernel) // 2,) * 2] * 2
    layout = "NHWC", "HWIO", "NHWC"
    y = jax.lax.conv_general_dilated(
        rounded(x), rounded(kernel), (stride, stride), padding, dimension_numbers=layout
    )
    return y.astype(x.dtype)


def _as_product(x: jax.Array, kernel: jax.Array, stride: int) -> jax.Array:
    size, _, channels, features = kernel.shape
    margins = (0, 0), (size // 2,) * 2, (size // 2 * channels,) * 2
    lines = jnp.pad(materialised(x).reshape(*x.shape[:2], -1), margins)
    cut = materialised(patches(lines, (size, size * channels), (stride, stride * channels)))
    y = matmul(cut.reshape(-1, size * size * channels), kernel.reshape(-1, features))
    return y.reshape(*cut.shape[:3], features)


def convolve(x: jax.Array, kernel: jax.Array, stride: int) -> jax.Array:
    """Convolve with [size, size, in, out], padded by size // 2 on every side."""
    if not on_cpu():
        return _native(x, kernel, stride)
    # On a CPU the gradients of XLA's own convolution are slow, up to 70 times on small images.
    many_pixels = math.prod(x.shape[:3]) > _FEW_PIXELS
    if len(kernel) == 3 and stride == 1 and many_pixels and not in_bfloat16():
        return winograd.convolve(x, kernel)
    return _as_product(x, kernel, stride)


class Conv2d(nn.Module):
    """A square convolution without bias, initialised as in ResNet."""

    features: int
    size: int
    stride: int = 1

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        shape = (self.size, self.size, x.shape[-1], self.features)
        he = nn.initializers.variance_scaling(2.0, "fan_out", "normal")
        return convolve(x, self.param("kernel", he, shape), self.stride)


def max_pool(x: jax.Array) -> jax.Array:
    """3 x 3 maximum with stride 2, as shifted maxima: their gradient needs no scatter."""
    for axis in (1, 2):
        size = x.shape[axis]
        padding = [(1, 1 + size % 2) if index == axis else (0, 0) for index in range(4)]
        padded = jnp.pad(x, padding, constant_values=-jnp.inf)
        pairs = padded.reshape(*x.shape[:axis], -1, 2, *x.shape[axis + 1 :])
        even, odd = jnp.unstack(pairs, axis=axis + 1)
        part = functools.partial(jax.lax.slice_in_dim, axis=axis)
        x = jnp.maximum(jnp.maximum(part(even, 0, -1), part(odd, 0, -1)), part(even, 1, None))
    return x
