"""Order tracking: signals against the shaft's angle, where speed changes no longer smear lines."""

import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxgear.signal._spectra import amplitude_spectrum
from jaxgear.signal.tachometer import count_pulses, rising_edges

_FILTER_LOBES = 24


@partial(jax.jit, static_argnames="max_pulses")
def shaft_angle(
    tacho: ArrayLike, pulses_per_rev: float, *, max_pulses: int | None = None
) -> jax.Array:
    """The revolutions made since the first sample, [time], from a pulse train, [time].

    Missed and doubled pulses are repaired. Before the first pulse and after the last, the speed
    is taken as constant. ``max_pulses`` bounds the work; by default it is one in four samples.
    With fewer than two pulses the result is NaN.
    """
    tacho = jnp.asarray(tacho, float)
    rising, excess = rising_edges(tacho)
    (edges,) = jnp.nonzero(rising, size=max_pulses or len(tacho) // 4, fill_value=0)
    times, counts = count_pulses(edges, excess)
    found = jnp.isfinite(times).sum()
    samples = jnp.arange(len(tacho))
    after = jnp.clip(jnp.searchsorted(times, samples), 1, found - 1)
    slope = (counts[after] - counts[after - 1]) / (times[after] - times[after - 1])
    pulses = counts[after - 1] + slope * (samples - times[after - 1])
    return jnp.where(found > 1, (pulses - pulses[0]) / pulses_per_rev, jnp.nan)


@partial(jax.jit, static_argnames="lobes")
def interpolate(x: ArrayLike, positions: ArrayLike, *, lobes: int = 8) -> jax.Array:
    """Read the last axis at fractional ``positions`` [n] through a Hann-windowed sinc.

    The signal is zero outside its samples.
    """
    x, positions = jnp.asarray(x, float), jnp.asarray(positions, float)
    whole = jnp.floor(positions)
    fraction = jnp.clip(positions - whole, 1e-6, 1 - 1e-6)
    # All taps share the sinc's sine but for its sign, so it cancels when they are normalised, and
    # the window's cosines follow from one angle. The costly functions then run once per position.
    cosine, sine = jnp.cos(np.pi / lobes * fraction), jnp.sin(np.pi / lobes * fraction)
    padded = jnp.pad(x, [(0, 0)] * (x.ndim - 1) + [(2 * lobes, 2 * lobes)])
    first = jnp.clip(whole, -lobes - 1, x.shape[-1] + lobes - 1).astype(jnp.int32) + 2 * lobes
    total, weights = jnp.zeros(()), jnp.zeros(())
    for tap in range(1 - lobes, lobes + 1):
        turn = math.pi * tap / lobes
        window = 1 + math.cos(turn) * cosine + math.sin(turn) * sine
        weight = (-1) ** (tap % 2) * window / (fraction - tap)
        neighbours = jnp.take(padded, first + tap, axis=-1, mode="clip")
        total, weights = (
            total + neighbours * jnp.broadcast_to(weight, neighbours.shape),
            weights + weight,
        )
    return total / jnp.broadcast_to(weights, total.shape)


@partial(jax.jit, static_argnames=("samples_per_rev", "revolutions", "speed_range"))
def angular_resample(
    x: ArrayLike,
    angle: ArrayLike,
    samples_per_rev: int,
    revolutions: int,
    *,
    speed_range: float = 3.0,
) -> jax.Array:
    """Resample the last axis at equal steps of ``angle`` [time], in revolutions.

    Returns [..., revolutions * samples_per_rev], starting at ``angle[0]``, and zero past the
    signal's end. Orders up to 0.4 ``samples_per_rev`` pass, and those above 0.5 are removed
    without aliasing, as long as the speed stays above its mean over ``speed_range``.
    """
    x, angle = jnp.asarray(x, float), jnp.asarray(angle, float)
    length, count = x.shape[-1], revolutions * samples_per_rev
    # The filter must be fixed in orders, so it runs on an angle grid too fine to alias.
    factor = math.ceil(speed_range * length / count)
    steps = angle[0] + jnp.arange(count * factor) / (samples_per_rev * factor)
    fine = interpolate(
        x, jnp.interp(steps, angle, jnp.arange(length, dtype=float), right=2 * length)
    )
    delay = _FILTER_LOBES * factor
    lowpass = np.sinc(0.9 * np.arange(-delay, delay + 1) / factor) * np.kaiser(2 * delay + 1, 7.0)
    size = 1 << (count * factor + 2 * delay).bit_length()
    spectrum = jnp.fft.rfft(fine, size)
    response = jnp.broadcast_to(np.fft.rfft(lowpass / lowpass.sum(), size), spectrum.shape)
    return jnp.fft.irfft(spectrum * response, size)[..., delay : delay + count * factor : factor]


@partial(jax.jit, static_argnames=("samples_per_rev", "revolutions"))
def order_spectrum(
    x: ArrayLike, angle: ArrayLike, samples_per_rev: int, revolutions: int
) -> tuple[jax.Array, jax.Array]:
    """Orders, in steps of ``1 / revolutions``, and their amplitudes [..., orders]."""
    resampled = angular_resample(x, angle, samples_per_rev, revolutions)
    return amplitude_spectrum(resampled, samples_per_rev)


@partial(jax.jit, static_argnames=("samples_per_rev", "revolutions", "frame_revs", "hop_revs"))
def order_spectrogram(
    x: ArrayLike,
    angle: ArrayLike,
    samples_per_rev: int,
    revolutions: int,
    *,
    frame_revs: int = 8,
    hop_revs: int = 2,
) -> tuple[jax.Array, jax.Array]:
    """Orders, and their amplitudes [..., orders, frames] in frames of ``frame_revs`` turns."""
    if frame_revs > revolutions:
        raise ValueError(f"A frame of {frame_revs} revolutions does not fit in {revolutions}.")
    resampled = angular_resample(x, angle, samples_per_rev, revolutions)
    starts = np.arange(0, revolutions - frame_revs + 1, hop_revs) * samples_per_rev
    frames = resampled[..., starts[:, None] + np.arange(frame_revs * samples_per_rev)]
    orders, amplitudes = amplitude_spectrum(frames, samples_per_rev)
    return orders, amplitudes.swapaxes(-1, -2)


@partial(jax.jit, static_argnames=("samples_per_rev", "revolutions", "period_revs"))
def synchronous_average(
    x: ArrayLike, angle: ArrayLike, samples_per_rev: int, revolutions: int, *, period_revs: int = 1
) -> jax.Array:
    """The mean over periods of ``period_revs`` turns, [..., period_revs * samples_per_rev].

    It keeps what repeats with the shaft. For another shaft, scale ``angle`` by its order.
    """
    periods = revolutions // period_revs
    if periods == 0:
        raise ValueError(f"A period of {period_revs} revolutions does not fit in {revolutions}.")
    resampled = angular_resample(x, angle, samples_per_rev, periods * period_revs)
    return resampled.reshape(*resampled.shape[:-1], periods, -1).mean(-2)
