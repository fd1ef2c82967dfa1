"""The shaft's speed from the vibration itself."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxgear.signal._spectra import taper

_LINES_PER_ORDER = 64
_HIGHEST_ORDER = 56
_CANDIDATES = 321
# White noise scores under this in 19 windows of 20.
_SIGNIFICANT = 1.3
_FINE_RANGE = 0.008


def _between(values: jax.Array, positions: jax.Array) -> jax.Array:
    """Read the last axis at fractional indices, linearly, and at its end past that."""
    below = jnp.floor(positions).astype(jnp.int32)
    low, high = (jnp.take(values, index, axis=-1, mode="clip") for index in (below, below + 1))
    return low + (high - low) * jnp.broadcast_to(positions - below, low.shape)


@partial(jax.jit, static_argnames="tolerance")
def refine_rpm(
    x: ArrayLike,
    sample_rate: float,
    nominal_rpm: float,
    *,
    length: ArrayLike | None = None,
    tolerance: float = 0.08,
) -> jax.Array:
    """The steady speed within ``tolerance`` of the nominal one whose harmonics stand out most.

    ``x`` is [time] or [channels, time], of which the first ``length`` samples count, and should
    hold some 4 to 60 revolutions. The low harmonics of the signal and of its envelope find the
    speed, and the high ones sharpen it. If none stands out, the nominal speed is returned.
    """
    x = jnp.atleast_2d(jnp.asarray(x, float))
    size = x.shape[-1]
    length = size if length is None else length
    weights = taper(jnp.arange(size), length, 0.5)[None]
    nominal = nominal_rpm / 60 / sample_rate

    def prominence(spectrum: jax.Array) -> jax.Array:
        """Log power over its mean in the two orders around, on a grid of nominal orders."""
        orders = np.arange(_HIGHEST_ORDER * _LINES_PER_ORDER) / _LINES_PER_ORDER
        power = jnp.real(spectrum) ** 2 + jnp.imag(spectrum) ** 2
        bins = jnp.asarray(orders) * nominal * 2 * size
        lines = _between(power, bins)
        level = jnp.log(lines + 1e-12 * power.mean() + 1e-30)
        padded = jnp.pad(level, ((0, 0), (_LINES_PER_ORDER, _LINES_PER_ORDER)), mode="reflect")
        quarters = padded.reshape(len(level), -1, _LINES_PER_ORDER // 4).mean(-1)
        floor = sum(quarters[:, start : start + 4 * _HIGHEST_ORDER] for start in range(9)) / 9
        floor = jnp.repeat(floor, _LINES_PER_ORDER // 4, axis=-1)
        peaks = jnp.logaddexp(level - floor, 1.0).mean(0)
        return peaks - peaks.mean()

    def comb(peaks: jax.Array, ratios: jax.Array, harmonics: int) -> jax.Array:
        lines = ratios[:, None] * (np.arange(1, harmonics + 1) * _LINES_PER_ORDER)[None]
        heights = _between(peaks, lines)
        return heights.sum(-1) / harmonics**0.5

    x = x - x[:, :1]
    x = (x - (x * weights).sum(-1, keepdims=True) / weights.sum()) * weights
    spectrum = jnp.fft.rfft(x / (jnp.abs(x).max(-1, keepdims=True) + 1e-30), 2 * size)
    direct = prominence(spectrum)
    # Impacts ring well above the shaft's own harmonics.
    ringing = jnp.where(jnp.arange(0, size, 2)[None] > size // 20, spectrum[:, :size:2], 0)
    analytic = jnp.fft.ifft(ringing, size)
    envelope = jnp.sqrt(jnp.real(analytic) ** 2 + jnp.imag(analytic) ** 2)
    level = envelope.sum(-1, keepdims=True) / weights.sum()
    modulation = prominence(jnp.fft.rfft(envelope - level * weights, 2 * size))

    offsets = np.linspace(-1, 1, _CANDIDATES)
    ratios = 1 + tolerance * jnp.asarray(offsets)
    scores = comb(direct, ratios, 8) + 0.5 * comb(modulation, ratios, 4) - 0.5 * offsets**2
    ratios = ratios[scores.argmax()] + _FINE_RANGE * offsets
    best = ratios[
        (comb(direct, ratios, 48) + 0.5 * comb(modulation, ratios, 8) - 0.1 * offsets**2).argmax()
    ]
    return nominal_rpm * jnp.where(scores.max() > _SIGNIFICANT, best, 1.0)
