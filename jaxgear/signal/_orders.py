"""Order tracking: signals against the shaft's angle, where speed changes no longer smear lines."""

import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxgear.signal._sinc import decimate, interpolate
from jaxgear.signal._spectra import amplitude_spectrum
from jaxgear.signal.tachometer import count_pulses, rising_edges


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


def _positions(angle: jax.Array, count: int) -> jax.Array:
    """The fractional samples at which a rising ``angle`` is 0, 1, ... Past its end, far outside."""
    length = len(angle)
    # On an even grid, counting the samples up to each step is cheaper than a search per step.
    first_steps = jnp.maximum(jnp.ceil(angle), 0).astype(jnp.int32)
    arrivals = jnp.zeros(count, jnp.int32).at[first_steps].add(1, mode="drop")
    after = jnp.clip(jnp.cumsum(arrivals), 1, length - 1)
    start, end, steps = angle[after - 1], angle[after], jnp.arange(count)
    within = (steps - start) / jnp.where(end == start, 1, end - start)
    return jnp.where(steps > angle[-1], 2.0 * length + 16, after - 1 + within)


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
    if angle.shape != (length,):
        raise ValueError(f"Expected one angle for each of {length} samples; got {angle.shape}.")
    # The filter must be fixed in orders, so it runs on an angle grid too fine to alias.
    factor = math.ceil(speed_range * length / count)
    positions = _positions((angle - angle[0]) * (samples_per_rev * factor), count * factor)
    return decimate(interpolate(x, positions), factor)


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
