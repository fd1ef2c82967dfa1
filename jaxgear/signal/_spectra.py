"""Amplitude and envelope spectra."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxgear.fusion import materialised


def taper(positions: ArrayLike, length: ArrayLike, share: float = 1.0) -> jax.Array:
    """A periodic Tukey window of ``length`` samples, read at ``positions``, and zero outside.

    Its two slopes take ``share`` of it; 1 gives the Hann window.
    """
    along = jnp.asarray(positions, float) / length
    rise = jnp.clip(jnp.minimum(along, 1 - along) * (2 / share), 0, 1)
    return materialised(0.5 - 0.5 * jnp.cos(jnp.pi * rise))


@jax.jit
def amplitude_spectrum(x: ArrayLike, sample_rate: float = 1.0) -> tuple[jax.Array, jax.Array]:
    """One-sided spectrum of the last axis, less its mean, under a Hann window.

    Returns the frequencies [time // 2 + 1] and the amplitudes [..., time // 2 + 1]. A sinusoid
    at one of the frequencies reads its own amplitude.
    """
    x = jnp.asarray(x, float)
    length = x.shape[-1]
    hann = jnp.broadcast_to(taper(jnp.arange(length), length), x.shape)
    tapered = (x - x.mean(-1, keepdims=True)) * hann
    amplitudes = jnp.abs(jnp.fft.rfft(tapered)) * (4 / length)
    return jnp.arange(length // 2 + 1) * (sample_rate / length), amplitudes


@partial(jax.jit, static_argnames="band")
def envelope(
    x: ArrayLike, sample_rate: float = 1.0, band: tuple[float, float] | None = None
) -> jax.Array:
    """Magnitude of the analytic signal of the last axis, within ``band`` in Hz or else above 0."""
    x = jnp.asarray(x, float)
    length = x.shape[-1]
    bins = np.arange(length // 2 + 1)
    gain = jnp.where(bins == 0, 0.0, jnp.where(2 * bins == length, 1.0, 2.0))
    if band is not None:
        frequencies = bins * (sample_rate / length)
        gain = jnp.where((frequencies >= band[0]) & (frequencies <= band[1]), gain, 0.0)
    spectrum = jnp.fft.rfft(x)
    return jnp.abs(jnp.fft.ifft(spectrum * jnp.broadcast_to(gain, spectrum.shape), n=length))


@partial(jax.jit, static_argnames="band")
def envelope_spectrum(
    x: ArrayLike, sample_rate: float = 1.0, band: tuple[float, float] | None = None
) -> tuple[jax.Array, jax.Array]:
    """Frequencies and amplitudes of the ``envelope``: the rates at which impacts repeat.

    For an angle-resampled ``x``, pass its samples per revolution to get orders.
    """
    return amplitude_spectrum(envelope(x, sample_rate, band), sample_rate)
