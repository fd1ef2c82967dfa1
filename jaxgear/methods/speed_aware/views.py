"""The features of a window: four views, none of which sees gain, offset or exact speed.

Resonances stay put in Hz when speed changes, and fault lines stay put in orders.
"""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from jaxgear.fusion import COMPILER_OPTIONS, materialised
from jaxgear.methods.speed_aware.layout import ENVELOPE_BANDS, Layout
from jaxgear.methods.speed_aware.windows import MARKS_PER_REV
from jaxgear.signal._sinc import interpolate
from jaxgear.signal._spectra import taper

_TINY = 1e-9
_TREND_BANDS = 24
_TREND_REMOVED = 0.8


class View(NamedTuple):
    """``rows`` spectra over ``positions``, which lie one after another in the features."""

    title: str
    unit: str
    positions: NDArray[np.float64]
    rows: int
    weight: float

    @property
    def size(self) -> int:
        return self.rows * len(self.positions)

    def readable(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        """Sum up the rows as one positive spectrum, in arbitrary units."""
        if self.title == "Spectrum":
            return np.exp(rows.mean(0) / 2)
        return np.sqrt((rows**2).mean(0))


def describe_views(layout: Layout) -> list[View]:
    """The views in the order that ``features`` joins them."""
    channels = layout.channels
    views = [View("Spectrum", "Hz", layout.frequencies, channels, 1.0)]
    if channels > 1:
        views.append(View("Coherence", "Hz", layout.frequencies, 2 * (channels - 1), 0.5))
    if layout.revolutions:
        rows = channels * ENVELOPE_BANDS
        views.append(View("Order spectrum", "order", layout.orders, channels, 0.25))
        views.append(View("Envelope order spectrum", "order", layout.envelope_orders, rows, 1.0))
    return views


def traced_features(
    inputs: Mapping[str, jax.Array], layout: Layout, sample_rate: float
) -> jax.Array:
    """From a ``Batch``'s inputs to [windows, features]."""
    return jax.vmap(lambda one: _features(layout, sample_rate, **one))(dict(inputs))


features = jax.jit(traced_features, static_argnums=(1, 2), compiler_options=COMPILER_OPTIONS)


def _features(
    layout: Layout,
    sample_rate: float,
    window: jax.Array,
    length: jax.Array,
    marks: jax.Array | None = None,
) -> jax.Array:
    size = window.shape[-1]
    weights = taper(np.arange(size), length, 0.1)[None]
    # Subtracting one sample first keeps a large offset from swamping the sum in float32.
    signal = window - window[:, :1]
    signal = (signal - (signal * weights).sum(-1, keepdims=True) / weights.sum()) * weights
    signal = signal / (jnp.abs(signal).max(-1, keepdims=True) + 1e-30)
    signal = signal / jnp.sqrt((signal**2).sum(-1, keepdims=True) + _TINY)
    bins_per_hz = size / sample_rate
    spectrum = jnp.fft.rfft(signal)[:, : int(layout.highest_hz * bins_per_hz) + 1]
    real, imaginary = jnp.real(spectrum), jnp.imag(spectrum)
    power = real**2 + imaginary**2 + _TINY

    bands = layout.frequencies * bins_per_hz
    # The mean of logarithms follows the floor, not the lines that move across it with speed.
    views = [_without_trend(_pool(jnp.log(power), bands))]
    if layout.channels > 1:
        real, imaginary = real / jnp.sqrt(power), imaginary / jnp.sqrt(power)
        in_phase = real[:-1] * real[1:] + imaginary[:-1] * imaginary[1:]
        quadrature = imaginary[:-1] * real[1:] - real[:-1] * imaginary[1:]
        views.append(_pool(jnp.concatenate([in_phase, quadrature]), bands))
    if marks is not None:
        views.append(_order_view(spectrum, marks / size, layout))
        views.append(_envelope_view(spectrum, length / size, marks / size, layout))
    return jnp.concatenate([view.reshape(-1) for view in views])


def _pool(lines: jax.Array, centres: NDArray[np.float64], width: float = 0) -> jax.Array:
    """Means of the last axis under triangles that reach the next centre, or ``width`` lines."""
    reaches = np.maximum(np.gradient(centres), max(width, 1))
    lines = materialised(lines)
    # Triangles of like width are read together, so that little of a read is padding.
    ends = np.flatnonzero(np.diff(np.maximum(np.log2(reaches), 3) // 2) > 0) + 1
    means = []
    for centre, reach in zip(
        np.split(centres[:, None], ends), np.split(reaches[:, None], ends), strict=True
    ):
        index = np.ceil(centre - reach) + np.arange(2 * np.ceil(reach.max()))
        weights = np.maximum(1 - np.abs(index - centre) / reach, 0)
        weights = (weights / weights.sum(-1, keepdims=True)).astype(np.float32)
        inside = np.clip(index, 0, lines.shape[-1] - 1).astype(np.int32)
        read = jnp.take(lines, inside, axis=-1, mode="clip")
        means.append(materialised(read * weights[None]).sum(-1))
    return jnp.concatenate(means, axis=-1)


def _without_trend(level: jax.Array) -> jax.Array:
    """Remove the level, which is gain, and most of the broad tilt, which follows speed."""
    bands = np.arange(level.shape[-1])
    trend = np.exp(-0.5 * ((bands[:, None] - bands) / _TREND_BANDS) ** 2)
    keep = np.eye(len(bands)) - _TREND_REMOVED * trend / trend.sum(0)
    level = level - level.mean(-1, keepdims=True)
    return jnp.matmul(level, keep.astype(np.float32), precision="highest")


def _order_power(
    spectrum: jax.Array, marks: jax.Array, revolutions: int, highest_order: float
) -> jax.Array:
    """Power by order of the signals whose spectra these are; ``marks`` are shares of their span."""
    per_mark = int(np.ceil(2.5 * highest_order / MARKS_PER_REV))
    count = revolutions * MARKS_PER_REV * per_mark
    # A window fills more than half its padded span, so `count` bins reach the new Nyquist order.
    # Cutting there prevents aliasing, and the inverse transform leaves room to interpolate.
    kept = min(count, spectrum.shape[-1])
    passband = (np.arange(kept, dtype=np.float32) * marks[-1] < count / 2).astype(jnp.float32)
    size = 4 << (kept - 1).bit_length()
    padded = jnp.pad(spectrum[:, :kept] * passband[None], ((0, 0), (0, size // 2 + 1 - kept)))
    between = (np.arange(per_mark) / per_mark).astype(np.float32)[None]
    positions = marks[:-1, None] + (marks[1:] - marks[:-1])[:, None] * between
    tracked = interpolate(jnp.fft.irfft(padded), size * positions.reshape(-1), lobes=3)
    lines = jnp.fft.rfft(tracked * taper(np.arange(count), count, 0.5)[None]) * (size / count)
    return jnp.real(lines) ** 2 + jnp.imag(lines) ** 2


def _order_view(spectrum: jax.Array, marks: jax.Array, layout: Layout) -> jax.Array:
    """How far each order stands above the floor around it, which cancels the transfer path."""
    turns = layout.revolutions or 1
    level = jnp.log(_order_power(spectrum, marks, turns, layout.highest_order) + _TINY)
    level = level[:, : layout.highest_order * turns + 1]
    excess = level - _pool(level, np.arange(float(level.shape[-1])), 1.5 * turns)
    return _pool(jnp.log(1 + jnp.exp(excess - 1)), layout.orders * turns)


def _envelope_view(
    spectrum: jax.Array, filled: jax.Array, marks: jax.Array, layout: Layout
) -> jax.Array:
    """The depth to which each octave is modulated at each order, against that of noise."""
    turns, orders = layout.revolutions or 1, layout.envelope_orders
    kept = 2 * MARKS_PER_REV * turns
    modulations = []
    for octave in range(ENVELOPE_BANDS):
        low, high = spectrum.shape[-1] >> octave + 1, spectrum.shape[-1] >> octave
        size = max(2 * (high - low), 2 * kept)
        size = 1 << (size - 1).bit_length()
        analytic = jnp.fft.ifft(jnp.pad(spectrum[:, low:high], ((0, 0), (0, size - high + low))))
        envelope = jnp.sqrt((size * jnp.real(analytic)) ** 2 + (size * jnp.imag(analytic)) ** 2)
        weights = taper(np.arange(size), filled * size, 0.1)[None]
        mean = envelope.sum(-1, keepdims=True) / weights.sum()
        depth = (envelope - mean * weights) / (mean + _TINY)
        # Noise modulates a band less the more independent lines it holds.
        scale = jnp.sqrt((high - low) * marks[-1] ** 2 / filled) / size
        modulations.append(jnp.fft.rfft(depth * scale)[:, :kept])
    power = _order_power(jnp.concatenate(modulations), marks, turns, orders[-1])
    return jnp.log(1 + _pool(power, orders * turns) / 0.1)
