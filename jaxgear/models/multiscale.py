"""Filters of several sizes on the raw signal, and SSMCL-DA's attention over their outputs."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from jaxgear.models.layers import default_kernel
from jaxgear.models.products import matmul
from jaxgear.signal.framing import frames

_BLOCK = 32


def filter_bank(x: jax.Array, kernel: jax.Array) -> list[jax.Array]:
    """Filter [batch, channels, time] with [filters, channels, odd size]: a [batch, time] each.

    A convolution with so few channels leaves the vector units idle. Here each block of samples is
    multiplied by a banded matrix instead.
    """
    batch, channels, time = x.shape
    size = kernel.shape[-1]
    span = _BLOCK + size - 1
    padded = jnp.pad(x, ((0, 0), (0, 0), (size // 2, size // 2 + -time % _BLOCK)))
    blocks = frames(padded, span, _BLOCK).swapaxes(1, 2).reshape(-1, channels * span)
    lag = np.arange(span)[:, None] - np.arange(_BLOCK)[None, :]
    placement = (lag[None] == np.arange(size)[:, None, None]).astype(np.float32)
    banded = jnp.einsum("fck,ksb->fcsb", kernel, placement).reshape(len(kernel), -1, _BLOCK)
    return [matmul(blocks, matrix).reshape(batch, -1)[:, :time] for matrix in banded]


class MultiScaleAttention(nn.Module):
    """Fuses fine, medium and coarse filters into the signal, then weights it over time.

    It starts as the identity, so a pre-trained encoder first sees the input it was trained on.
    """

    sizes: tuple[int, ...] = (3, 11, 33)
    filters: int = 2

    @nn.compact
    def __call__(self, windows: jax.Array) -> jax.Array:
        channels = windows.shape[1]
        kernels = []
        for size in self.sizes:
            kernel = self.param(f"kernel_{size}", default_kernel, (channels * size, self.filters))
            margin = (max(self.sizes) - size) // 2
            kernel = kernel.T.reshape(self.filters, channels, size)
            kernels.append(jnp.pad(kernel, ((0, 0), (0, 0), (margin, margin))))
        responses = [nn.relu(y) for y in filter_bank(windows, jnp.concatenate(kernels))]

        def mix(name: str, outputs: int) -> jax.Array:
            weights = self.param(name, nn.initializers.zeros, (len(responses), outputs))
            first, *rest = (
                y[:, None, :] * w[None, :, None] for y, w in zip(responses, weights, strict=True)
            )
            return sum(rest, first)

        return (windows + mix("fusion", channels)) * 2 * nn.sigmoid(mix("score", 1))
