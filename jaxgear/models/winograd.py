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

_POINTS = {2: (0.0, 1.0, -1.0), 4: (0.0, 1.0, -1.0, 0.5, -2.0)}
"""By tile size, the finite interpolation points that round least."""


def _evaluation(points: tuple[float, ...], terms: int) -> NDArray[np.float64]:
    """Takes a polynomial's coefficients to its values at the points and at infinity."""
    return np.vstack([np.vander(points, terms, increasing=True), np.eye(terms)[-1]])


def _transforms(side: int) -> tuple[NDArray[np.float64], ...]:
    """Along one axis: the matrices for the image, for the kernel, and back to the output."""
    tile = 2 if side <= 2 else 4
    span, tiles = tile + 2, -(-side // tile)
    interpolation = np.linalg.inv(_evaluation(_POINTS[tile], span)).T
    into = np.zeros((span, tiles, tiles * tile + 2))
    back = np.zeros((tiles * tile, span, tiles))
    for index in range(tiles):
        start = index * tile
        into[:, index, start : start + span] = interpolation
        back[start : start + tile, :, index] = _evaluation(_POINTS[tile], tile).T
    # Dropping the border columns is the zero padding.
    return into[..., 1 : side + 1], _evaluation(_POINTS[tile], 3), back[:side]


def _times(matrix: NDArray[np.floating], x: jax.Array) -> jax.Array:
    constant = jnp.broadcast_to(matrix.astype(x.dtype), (*x.shape[:-2], *matrix.shape))
    return materialised(constant @ materialised(x))


def _mix(matrix: NDArray[np.floating], x: jax.Array) -> jax.Array:
    """A constant matrix times [..., rows, columns], whose gradient uses a constant too."""
    mixed = jax.custom_vjp(functools.partial(_times, matrix))
    mixed.defvjp(lambda x: (_times(matrix, x), None), lambda _, g: (_times(matrix.T, g),))
    return mixed(x)


def convolve(x: jax.Array, kernel: jax.Array) -> jax.Array:
    """Convolve [batch, height, width, in] with [3, 3, in, out], keeping the image's size."""
    batch, height, width, channels = x.shape
    features = kernel.shape[-1]
    (into_h, filter_h, back_h), (into_w, filter_w, back_w) = map(_transforms, (height, width))
    (span_h, tiles_h), (span_w, tiles_w) = into_h.shape[:2], into_w.shape[:2]
    rows, columns = span_h * tiles_h, span_w * tiles_w

    u = _mix(
        into_h.reshape(rows, height),
        materialised(materialised(x).transpose(1, 2, 0, 3)).reshape(height, -1),
    )
    u = _mix(into_w.reshape(columns, width), u.reshape(rows, width, -1))
    u = materialised(u.reshape(span_h, tiles_h, span_w, -1).swapaxes(1, 2))
    v = _mix(np.kron(filter_h, filter_w), kernel.reshape(9, -1))
    y = matmul(u.reshape(span_h * span_w, -1, channels), v.reshape(-1, channels, features))
    y = materialised(y.reshape(span_h, span_w, tiles_h, -1).swapaxes(1, 2))
    y = _mix(back_w.reshape(width, columns), y.reshape(rows, columns, -1))
    y = _mix(back_h.reshape(height, rows), y.reshape(rows, -1))
    return materialised(y.reshape(height, width, batch, features).transpose(2, 0, 1, 3))
