"""The short-time Fourier transform, and the framing under it."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike


def frames(x: jax.Array, length: int, hop: int) -> jax.Array:
    """Cut [..., time] into the whole frames [..., frame, length] that start every ``hop``."""
    count = (x.shape[-1] - length) // hop + 1
    pieces = -(-length // hop)
    if pieces > 16:
        return x[..., hop * np.arange(count)[:, None] + np.arange(length)[None, :]]
    # Shifted slices are plain copies, and so is their gradient, where a gather's is a scatter.
    needed = (count + pieces - 1) * hop
    padding = [(0, 0, 0)] * (x.ndim - 1) + [(0, needed - x.shape[-1], 0)]
    rows = jax.lax.pad(x, np.zeros((), x.dtype), padding).reshape(*x.shape[:-1], -1, hop)
    shifted = [rows[..., piece : piece + count, :] for piece in range(pieces)]
    return jnp.concatenate(shifted, axis=-1)[..., :length]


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
