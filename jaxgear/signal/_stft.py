"""The short-time Fourier transform, and the framing under it."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxgear.fusion import materialised


def patches(x: jax.Array, shape: tuple[int, ...], hops: tuple[int, ...]) -> jax.Array:
    """Cut the last axes into whole patches that start every ``hops``: [..., *counts, *shape]."""
    leading, sides = x.shape[: -len(shape)], x.shape[-len(shape) :]
    counts = [(side - size) // hop + 1 for side, size, hop in zip(sides, shape, hops, strict=True)]
    items = materialised(x).reshape(-1, *sides)
    starts = jnp.indices(counts).reshape(len(shape), -1).T * np.array([hops])

    def patch(item: jax.Array, start: jax.Array) -> jax.Array:
        return jax.lax.dynamic_slice(item, list(start), shape, allow_negative_indices=False)

    # With starts of its own for every item, the gather writes in order and needs no transpose.
    starts = jnp.broadcast_to(starts, (items.shape[0], *starts.shape))
    cut = jax.vmap(jax.vmap(patch, (None, 0)))(items, starts)
    return cut.reshape(*leading, *counts, *shape)


def frames(x: jax.Array, length: int, hop: int) -> jax.Array:
    """Cut [..., time] into the whole frames [..., frame, length] that start every ``hop``."""
    return patches(x, (length,), (hop,))


@functools.partial(jax.jit, static_argnames=("window_length", "hop"))
def stft(x: ArrayLike, window_length: int = 256, hop: int = 64) -> jax.Array:
    """Short-time Fourier transform with a periodic Hann window, unpadded and unscaled.

    It equals ``torch.stft`` with ``center=False`` and that window.

    Args:
        x: Real samples [..., time].
        window_length: Samples per frame.
        hop: Samples from one frame's start to the next.

    Returns:
        Complex [..., window_length // 2 + 1, (time - window_length) // hop + 1].
    """
    x = jnp.asarray(x)
    if hop < 1 or not 2 <= window_length <= x.shape[-1]:
        raise ValueError(
            f"The STFT needs hop >= 1 and a window from 2 to the signal's {x.shape[-1]} samples; "
            f"got hop={hop} and window_length={window_length}."
        )
    framed = frames(x.astype(jnp.promote_types(x.dtype, jnp.float32)), window_length, hop)
    window = np.hanning(window_length + 1)[:-1].astype(framed.dtype)
    return jnp.fft.rfft(framed * jnp.broadcast_to(window, framed.shape)).swapaxes(-1, -2)
