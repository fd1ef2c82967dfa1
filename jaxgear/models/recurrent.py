"""LSTM and GRU over [batch, time, features], with PyTorch's gate order.

The inputs of all steps are projected in one product, so the loop holds only the recurrence.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp

from jaxgear.models.layers import Dense, default_kernel, matmul


class Lstm(nn.Module):
    """Returns the hidden state at every step."""

    width: int

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        driven = Dense(4 * self.width, name="input")(x.swapaxes(0, 1))
        kernel = self.param("kernel", default_kernel, (self.width, 4 * self.width))

        def step(
            state: tuple[jax.Array, jax.Array], drive: jax.Array
        ) -> tuple[tuple[jax.Array, jax.Array], jax.Array]:
            hidden, cell = state
            write, keep, content, read = jnp.split(drive + matmul(hidden, kernel), 4, axis=1)
            cell = nn.sigmoid(keep) * cell + nn.sigmoid(write) * jnp.tanh(content)
            hidden = nn.sigmoid(read) * jnp.tanh(cell)
            return (hidden, cell), hidden

        zeros = jnp.zeros((x.shape[0], self.width), x.dtype)
        return jax.lax.scan(step, (zeros, zeros), driven)[1].swapaxes(0, 1)


class Gru(nn.Module):
    """Returns the hidden state at every step, reading backward in time if ``reverse``."""

    width: int
    reverse: bool = False

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        driven = Dense(3 * self.width, name="input")(x.swapaxes(0, 1))
        kernel = self.param("kernel", default_kernel, (self.width, 3 * self.width))

        def step(hidden: jax.Array, drive: jax.Array) -> tuple[jax.Array, jax.Array]:
            reset, keep, content = jnp.split(drive, 3, axis=1)
            from_reset, from_keep, from_content = jnp.split(matmul(hidden, kernel), 3, axis=1)
            proposal = jnp.tanh(content + nn.sigmoid(reset + from_reset) * from_content)
            hidden = proposal + nn.sigmoid(keep + from_keep) * (hidden - proposal)
            return hidden, hidden

        zeros = jnp.zeros((x.shape[0], self.width), x.dtype)
        return jax.lax.scan(step, zeros, driven, reverse=self.reverse)[1].swapaxes(0, 1)
