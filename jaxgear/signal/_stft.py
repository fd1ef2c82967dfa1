"""The short-time Fourier transform."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxgear.signal.framing import frames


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
