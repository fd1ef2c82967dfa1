"""SSMCL-DA's encoder: ConvNeXt stages for local patterns, a Transformer for their spacing."""

import flax.linen as nn
import jax
import numpy as np
from numpy.typing import NDArray

from jaxgear.models.layers import (
    Conv1d,
    Dense,
    DepthwiseConv1d,
    Mlp,
    SelfAttention,
    gelu,
    mean_pool,
    small_kernel,
)
from jaxgear.models.normalisation import BatchNorm, LayerNorm


def sinusoidal_positions(length: int, width: int) -> NDArray[np.float32]:
    """Fixed position codes [length, width], so that any window length has them."""
    angles = np.outer(np.arange(length), 10_000 ** -np.linspace(0, 1, width // 2, endpoint=False))
    return np.concatenate([np.sin(angles), np.cos(angles)], axis=1).astype(np.float32)


def _inverted_bottleneck(x: jax.Array, pool: int) -> jax.Array:
    width = x.shape[-1]
    return Mlp(4 * width, width, gelu, small_kernel, name="mlp")(LayerNorm(name="norm")(x), pool)


class ConvNeXtBlock(nn.Module):
    """A wide depthwise filter and an inverted bottleneck, on a residual path (eq. 1).

    Like the Transformer block, it ends with a mean over ``pool`` steps.
    """

    @nn.compact
    def __call__(self, x: jax.Array, pool: int = 1) -> jax.Array:
        filtered = DepthwiseConv1d(7, name="depthwise")(x)
        return mean_pool(x, pool) + _inverted_bottleneck(filtered, pool)


class TransformerBlock(nn.Module):
    """A pre-norm Transformer encoder layer."""

    heads: int = 4

    @nn.compact
    def __call__(self, x: jax.Array, pool: int = 1) -> jax.Array:
        x += SelfAttention(self.heads, name="attention")(LayerNorm(name="attention_norm")(x))
        return mean_pool(x, pool) + _inverted_bottleneck(x, pool)


class ConvNeXtTransformer(nn.Module):
    """Windows [batch, channels, time] to features [batch, width]; 1.5M parameters by default."""

    stem_size: int = 64
    stem_stride: int = 8
    stage_widths: tuple[int, ...] = (32, 64)
    stage_depths: tuple[int, ...] = (1, 2)
    width: int = 192
    depth: int = 3

    @nn.compact
    def __call__(self, windows: jax.Array, *, train: bool) -> jax.Array:
        # Rectifying and then averaging measures band energy whatever the phase. With learnt
        # downsampling and layer norms in these places, a few hundred windows are memorised.
        stem = Conv1d(
            self.stage_widths[0], self.stem_size, self.stem_stride, small_kernel, name="stem"
        )
        x = gelu(BatchNorm(name="stem_norm")(stem(windows.swapaxes(1, 2)), train=train))
        next_widths = (*self.stage_widths[1:], self.width)
        for stage, (depth, width) in enumerate(zip(self.stage_depths, next_widths, strict=True)):
            for block in range(depth):
                pool = 4 if block == depth - 1 else 1
                x = ConvNeXtBlock(name=f"stage_{stage}_{block}")(x, pool)
            x = Dense(width, name=f"widen_{stage}")(x if depth else mean_pool(x, 4))
        x += sinusoidal_positions(*x.shape[1:])[None]
        for block in range(self.depth):
            pool = x.shape[1] if block == self.depth - 1 else 1
            x = TransformerBlock(name=f"transformer_{block}")(x, pool)
        return BatchNorm(name="norm")(x.mean(axis=1), train=train)
