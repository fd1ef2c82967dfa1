"""LSTM and GRU over [batch, time, features], with PyTorch's gate order.

The inputs of all steps are projected in one product, so the loop holds only the recurrence.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from jaxgear.fusion import materialised
from jaxgear.models.layers import Dense, default_kernel
from jaxgear.models.products import kernel_gradient, matmul, product, rounded

_Arrays = tuple[jax.Array, ...]
_State = tuple[jax.Array, jax.Array]
_SLOPES = (0.5, 0.5, 1.0, 0.5)
"""sigmoid(x) = (1 + tanh(x / 2)) / 2, so one tanh at these slopes serves all four gates."""


def _gates(squashed: jax.Array) -> _Arrays:
    write, keep, content, read = jnp.split(squashed, 4, axis=1)
    return 0.5 + 0.5 * write, 0.5 + 0.5 * keep, content, 0.5 + 0.5 * read


def _lstm_forward(driven: jax.Array, kernel: jax.Array) -> tuple[jax.Array, _Arrays]:
    slopes = np.repeat(np.array(_SLOPES, driven.dtype), len(kernel))[None]

    def step(state: _State, drive: jax.Array) -> tuple[_State, _Arrays]:
        hidden, cell = state
        squashed = jnp.tanh(slopes * (drive + product(hidden, kernel)))
        write, keep, content, read = _gates(squashed)
        next_cell = keep * cell + write * content
        hidden = read * jnp.tanh(next_cell)
        return (hidden, next_cell), (hidden, squashed, cell)

    zeros = jnp.zeros((driven.shape[1], len(kernel)), driven.dtype)
    hiddens, squashed, cells = jax.lax.scan(step, (zeros, zeros), driven)[1]
    return hiddens, (hiddens, squashed, cells, kernel)


def _lstm_backward(saved: _Arrays, gradient: jax.Array) -> _Arrays:
    """Autodiff would store a dozen arrays per step, and sum the kernel's gradient in the loop."""
    hiddens, *history, kernel = saved
    _, batch, width = hiddens.shape
    transposed = materialised(rounded(kernel).T)

    def step(later: _State, inputs: _Arrays) -> tuple[_State, jax.Array]:
        squashed, cell, of_output = materialised(inputs[0]), *inputs[1:]
        write, keep, content, read = _gates(squashed)
        shown = jnp.tanh(keep * cell + write * content)
        of_hidden = later[0] + of_output
        of_cell = materialised(later[1] + of_hidden * read * (1 - shown**2))
        pulls = (of_cell * content, of_cell * cell, of_cell * write, of_hidden * shown)
        # Unlike stacking, selecting leaves the loop without branches, so it is vectorised.
        pull, gate = jnp.zeros(()), jnp.arange(4)[None, :, None]
        for index, (slope, value) in enumerate(zip(_SLOPES, pulls, strict=True)):
            pull = jnp.where(gate == index, slope**2 * value[:, None], pull)
        of_drive = materialised(pull * (1 - squashed.reshape(pull.shape) ** 2)).reshape(batch, -1)
        return (product(of_drive, transposed), of_cell * keep), of_drive

    zeros = jnp.zeros_like(hiddens[0])
    of_driven = jax.lax.scan(step, (zeros, zeros), (*history, gradient), reverse=True)[1]
    earlier = materialised(jnp.concatenate([zeros[None], hiddens[:-1]]))
    return of_driven, kernel_gradient(earlier.reshape(-1, width), of_driven.reshape(-1, 4 * width))


lstm = jax.custom_vjp(lambda driven, kernel: _lstm_forward(driven, kernel)[0])
"""Hidden states [time, batch, width], from projected inputs [time, batch, 4 width]."""
lstm.defvjp(_lstm_forward, _lstm_backward)


class Lstm(nn.Module):
    """Returns the hidden state at every step."""

    width: int

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        driven = Dense(4 * self.width, name="input")(x.swapaxes(0, 1))
        kernel = self.param("kernel", default_kernel, (self.width, 4 * self.width))
        return lstm(driven, kernel).swapaxes(0, 1)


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
