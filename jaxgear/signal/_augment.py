"""SSMCL-DA's two views of a signal (eq. 3 to 7)."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

_ANGLES = 1024


def _random_bits(key: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    """Two keyed rounds of MurmurHash3's mixer over a counter, which fuse with what uses them.

    Drawing every value from ``jax.random`` would take longer than both Fourier transforms.
    """
    bits = jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape)
    for word in jax.random.bits(key, (2,), jnp.uint32):
        bits ^= word
        bits = (bits ^ bits >> 16) * jnp.uint32(0x85EBCA6B)
        bits = (bits ^ bits >> 13) * jnp.uint32(0xC2B2AE35)
    return bits ^ bits >> 16


def _uniform(bits: jax.Array) -> jax.Array:
    """From 0 up to 1, by the 22 highest bits."""
    return (bits >> 10).astype(jnp.int32) * 2.0**-22


@jax.jit
def time_mask(key: jax.Array, x: ArrayLike, probability: ArrayLike = 0.15) -> jax.Array:
    """Set each sample of ``x`` to zero with the given probability."""
    return jnp.where(_uniform(_random_bits(key, jnp.shape(x))) < probability, 0, x)


@jax.jit
def perturb_spectrum(
    key: jax.Array,
    x: ArrayLike,
    max_scaling: ArrayLike = 0.2,
    max_phase: ArrayLike = 0.1 * math.pi,
) -> jax.Array:
    """Scale and turn every frequency bin of ``x`` [..., time] at random. The result is real.

    Each bin's magnitude is multiplied by a factor uniform in 1 ± ``max_scaling``, and its phase
    moved by one of 1024 evenly spaced angles in ± ``max_phase``.
    """
    x = jnp.asarray(x)
    length = x.shape[-1]
    spectrum = jnp.fft.rfft(x.astype(jnp.promote_types(x.dtype, jnp.float32)))
    bits = _random_bits(key, spectrum.shape)
    # The last turn is none, for the constant and Nyquist bins, which have no phase to move.
    turns = jnp.append(np.linspace(-1, 1, _ANGLES), 0)
    has_phase = 2 * np.arange(spectrum.shape[-1]) % length != 0
    choice = jnp.where(jnp.broadcast_to(has_phase, bits.shape), bits % _ANGLES, _ANGLES)
    if jnp.ndim(max_phase):
        turned = spectrum * jnp.exp(1j * max_phase * turns[choice])
    else:  # One table of rotations spares a sine and a cosine per bin.
        turned = spectrum * jnp.exp(1j * max_phase * turns).at[choice].get(mode="promise_in_bounds")
    gain = 1 + max_scaling * (2 * _uniform(bits) - 1)
    return jnp.fft.irfft(jax.lax.complex(gain * turned.real, gain * turned.imag), length)


@jax.jit
def dual_views(
    key: jax.Array, x: ArrayLike, mask_probability: ArrayLike = 0.15
) -> tuple[jax.Array, jax.Array]:
    """Return a time-masked and a frequency-perturbed view of ``x`` [..., time]."""
    mask_key, spectrum_key = jax.random.split(key)
    return time_mask(mask_key, x, mask_probability), perturb_spectrum(spectrum_key, x)
