"""The convolutional baselines of the SSMCL-DA paper, which names them without giving layers.

They share one wide-kernel front end, the usual strong choice for raw vibration.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp

from jaxgear.models.convnext_transformer import TransformerBlock, sinusoidal_positions
from jaxgear.models.layers import Conv1d, Mlp
from jaxgear.models.normalisation import BatchNorm, LayerNorm
from jaxgear.models.recurrent import Gru, Lstm

WIDTH = 128


class ConvBlock(nn.Module):
    """Convolution, batch normalisation and ReLU, then a maximum over pairs of steps if ``pool``."""

    features: int
    size: int = 3
    stride: int = 1
    pool: bool = True

    @nn.compact
    def __call__(self, x: jax.Array, *, train: bool) -> jax.Array:
        x = Conv1d(self.features, self.size, self.stride, name="conv")(x)
        x = BatchNorm(name="norm")(x, train=train)
        if self.pool:
            pairs = x[:, : x.shape[1] // 2 * 2].reshape(x.shape[0], -1, 2, self.features)
            x = jnp.maximum(*jnp.unstack(pairs, axis=2))
        return nn.relu(x)


class FrontEnd(nn.Module):
    """Windows [batch, channels, time] to a sequence [batch, time / 32, WIDTH]."""

    stem_sizes: tuple[int, ...] = (64,)

    @nn.compact
    def __call__(self, windows: jax.Array, *, train: bool) -> jax.Array:
        stems = [
            ConvBlock(32, size, 8, name=f"stem_{size}")(windows.swapaxes(1, 2), train=train)
            for size in self.stem_sizes
        ]
        x = ConvBlock(64, name="middle")(jnp.concatenate(stems, axis=-1), train=train)
        return ConvBlock(WIDTH, pool=False, name="last")(x, train=train)


class Cnn(nn.Module):
    @nn.compact
    def __call__(self, windows: jax.Array, *, train: bool) -> jax.Array:
        x = FrontEnd(name="front")(windows, train=train)
        return ConvBlock(WIDTH, name="top")(x, train=train).mean(axis=1)


class CnnLstm(nn.Module):
    @nn.compact
    def __call__(self, windows: jax.Array, *, train: bool) -> jax.Array:
        return Lstm(WIDTH, name="lstm")(FrontEnd(name="front")(windows, train=train)).mean(axis=1)


class CnnBiGru(nn.Module):
    @nn.compact
    def __call__(self, windows: jax.Array, *, train: bool) -> jax.Array:
        x = FrontEnd(name="front")(windows, train=train)
        both = [Gru(WIDTH // 2, name="forward")(x), Gru(WIDTH // 2, True, name="backward")(x)]
        return jnp.concatenate(both, axis=-1).mean(axis=1)


class CnnTransformer(nn.Module):
    @nn.compact
    def __call__(self, windows: jax.Array, *, train: bool) -> jax.Array:
        x = FrontEnd(name="front")(windows, train=train)
        x = TransformerBlock(name="transformer")(x + sinusoidal_positions(*x.shape[1:])[None])
        return LayerNorm(name="norm")(x.mean(axis=1))


class MscnnLstmAttention(nn.Module):
    @nn.compact
    def __call__(self, windows: jax.Array, *, train: bool) -> jax.Array:
        x = Lstm(WIDTH, name="lstm")(FrontEnd((16, 64, 128), name="front")(windows, train=train))
        scores = Mlp(WIDTH // 2, 1, jnp.tanh, name="attention")(x)
        return jnp.sum(jax.nn.softmax(scores, axis=1) * x, axis=1)
