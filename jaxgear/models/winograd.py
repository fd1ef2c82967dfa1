"""3 x 3 convolution by Winograd's minimal filtering (Lavin and Gray, 2016).

A 4 x 4 tile takes 36 multiplications per channel pair instead of 144, and every part, gradients
included, is a plain matrix product. It is the fastest form on a CPU.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from jaxgear.fusion import materialised
from jaxgear.models.products import matmul

_TILE = 4
_POINTS = (0.0, 1.0, -1.0, 0.5, -2.0)
"""The finite interpolation points that round least."""


def _evaluation(terms: int) -> NDArray[np.float64]:
    """Takes a polynomial's coefficients to its values at the points and at infinity."""
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


def _transforms(side: int) -> tuple[NDArray[np.floating], ...]:
    """Along one axis: the matrices for a window of the image, the kernel, and back to a tile."""
    if side <= 2:
        # Two pixels share the middle tap's product, so three products serve them.
        into, back = np.array([[1.0, 1], [0, 1], [1, 0]]), np.array([[1.0, 1, 0], [1, 0, 1]])
        return into[:, :side], np.array([[0.0, 1, 0], [0, -1, 1], [1, -1, 0]]), back[:side]
    into, back = np.linalg.inv(_evaluation(_TILE + 2)).T, _evaluation(_TILE).T
    # For a lone tile, dropping the border columns is the zero padding.
    return into if side > _TILE else into[:, 1 : side + 1], _evaluation(3), back[:side]


def _windows(x: jax.Array, axis: int) -> jax.Array:
    """Split an axis into [tiles, window], where a window is a tile and the pixels beside it."""
    side = x.shape[axis]
    if side <= _TILE:
        return jnp.expand_dims(x, axis)
    margins = [
        (1, _TILE - 1 + -side % _TILE) if index == axis else (0, 0) for index in range(x.ndim)
    ]
    tiles = jnp.pad(x, margins).reshape(*x.shape[:axis], -1, _TILE, *x.shape[axis + 1 :])
    following = jax.lax.slice_in_dim(
        jax.lax.slice_in_dim(tiles, 1, None, axis=axis), 0, 2, axis=axis + 1
    )
    return jnp.concatenate([jax.lax.slice_in_dim(tiles, 0, -1, axis=axis), following], axis + 1)


def _times(matrix: NDArray[np.floating], x: jax.Array) -> jax.Array:
    return materialised(jnp.matmul(matrix.astype(x.dtype), materialised(x)))


def _mix(matrix: NDArray[np.floating], x: jax.Array) -> jax.Array:
    """A constant matrix times [rows, columns], whose gradient uses a constant too."""
    mixed = jax.custom_vjp(functools.partial(_times, matrix))
    mixed.defvjp(lambda x: (_times(matrix, x), None), lambda _, g: (_times(matrix.T, g),))
    return mixed(x)


def convolve(x: jax.Array, kernel: jax.Array) -> jax.Array:
    """Convolve [batch, height, width, in] with [3, 3, in, out], keeping the image's size."""
    batch, height, width, channels = x.shape
    features = kernel.shape[-1]
    vertical, horizontal = _transforms(height), _transforms(width)
    into, taps, back = map(np.kron, vertical, horizontal)

    windows = materialised(_windows(_windows(materialised(x), 2), 1).transpose(2, 4, 0, 1, 3, 5))
    u = _mix(into, windows.reshape(into.shape[1], -1)).reshape(len(into), -1, channels)
    v = _mix(taps, kernel.reshape(9, -1)).reshape(-1, channels, features)
    y = _mix(back, matmul(u, v).reshape(len(into), -1))
    y = y.reshape(len(vertical[2]), len(horizontal[2]), *windows.shape[2:5], features)
    y = materialised(y.transpose(2, 3, 0, 4, 1, 5))
    return y.reshape(batch, y.shape[1] * y.shape[2], -1, features)[:, :height, :width]
