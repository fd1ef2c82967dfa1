"""Band-limited interpolation and decimation that can be traced."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from numpy.typing import NDArray

from jaxgear.fusion import materialised

_DEGREE = 7
"""Polynomials of this degree give the sinc's weights to within 1e-5."""
_FILTER_LOBES = 24


def _tap_polynomials(lobes: int) -> NDArray[np.float64]:
    """Each tap's weight as a polynomial in the distance from midway between two samples."""
    distances = np.polynomial.chebyshev.chebpts1(64) / 2
    lags = (distances + 0.5)[:, None] - np.arange(1 - lobes, lobes + 1)
    weights = np.sinc(lags) * (1 + np.cos(np.pi * lags / lobes))
    return np.polyfit(distances, weights / weights.sum(1, keepdims=True), _DEGREE).T


@functools.partial(jax.jit, static_argnames="lobes")
def interpolate(x: ArrayLike, positions: ArrayLike, *, lobes: int = 8) -> jax.Array:
    """Read the last axis at fractional ``positions`` [n] through a Hann-windowed sinc.

    The signal is zero outside its samples.
    """
    x, positions = jnp.asarray(x, float), materialised(jnp.asarray(positions, float))
    whole = jnp.floor(positions)
    distance = positions - whole - 0.5
    padded = jnp.pad(x, [(0, 0)] * (x.ndim - 1) + [(2 * lobes, 2 * lobes)])
    first = jnp.clip(whole.astype(jnp.int32), -lobes - 1, x.shape[-1] + lobes - 1) + lobes + 1
    # With no sine and no division in them, all taps fuse into one pass.
    total = jnp.zeros(())
    for tap, (weight, *lower) in enumerate(_tap_polynomials(lobes).tolist()):
        for coefficient in lower:
            weight = weight * distance + coefficient
        neighbours = padded.at[..., first + tap].get(
            mode="promise_in_bounds", wrap_negative_indices=False
        )
        total += neighbours * jnp.broadcast_to(weight, neighbours.shape)
    return materialised(total)


def decimate(x: jax.Array, factor: int) -> jax.Array:
    """Keep every ``factor``-th sample of the last axis, after a low-pass at 0.45 of that rate."""
    count, delay = x.shape[-1] // factor, _FILTER_LOBES * factor
    lowpass = np.sinc(0.9 * np.arange(-delay, delay + 1) / factor) * np.kaiser(2 * delay + 1, 7.0)
    # Rows of samples times a banded matrix give each row's share of the blocks of outputs that it
    # reaches. Long blocks make few shares and short ones a small matrix.
    block = 2 * _FILTER_LOBES if factor < 2 * _FILTER_LOBES else 1
    width, reach, blocks = block * factor, 2 * _FILTER_LOBES // block + 1, -(-count // block)
    column = np.pad(lowpass / lowpass.sum(), (0, width - 1)).astype(x.dtype)
    banded = np.stack([np.roll(column, output * factor) for output in range(block)], axis=1)
    matrix = np.concatenate(np.split(banded, reach), axis=1)
    padded = jnp.pad(x, [(0, 0)] * (x.ndim - 1) + [(delay, delay + -count % block * factor)])
    rows = padded.reshape(*x.shape[:-1], blocks + reach - 1, width)
    shares = jnp.dot(rows, matrix, precision="highest").reshape(*rows.shape[:-1], reach, block)
    first, *rest = (shares[..., row : row + blocks, row, :] for row in range(reach))
    return sum(rest, first).reshape(*x.shape[:-1], blocks * block)[..., :count]
