"""SSMCL-DA's two views of a signal (eq. 3 to 7)."""

import math

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike


@jax.jit
def time_mask(key: jax.Array, x: ArrayLike, probability: ArrayLike = 0.15) -> jax.Array:
    """Set each sample of ``x`` to zero with the given probability."""
    return jnp.where(jax.random.uniform(key, jnp.shape(x)) < probability, 0, x)


@jax.jit
def perturb_spectrum(
    key: jax.Array,
    x: ArrayLike,
    max_scaling: ArrayLike = 0.2,
    max_phase: ArrayLike = 0.1 * math.pi,
) -> jax.Array:
    """Scale and turn every frequency bin of ``x`` [..., time] at random. The result is real.

    Each bin's magnitude is multiplied by a factor uniform in 1 ± ``max_scaling``, and its phase
    moved by an angle uniform in ± ``max_phase``.
    """
    x = jnp.asarray(x)
    length = x.shape[-1]
    spectrum = jnp.fft.rfft(x.astype(jnp.promote_types(x.dtype, jnp.float32)))
    scaling, turn = jax.random.uniform(key, (2, *spectrum.shape), minval=-1.0, maxval=1.0)
    # The constant and Nyquist bins of a real signal have no phase to move.
    has_phase = 2 * jnp.arange(spectrum.shape[-1]) % length != 0
    angle = jnp.where(jnp.broadcast_to(has_phase, turn.shape), max_phase * turn, 0)
    factor = (1 + max_scaling * scaling) * jax.lax.complex(jnp.cos(angle), jnp.sin(angle))
    return jnp.fft.irfft(spectrum * factor, length)


@jax.jit
def dual_views(
    key: jax.Array, x: ArrayLike, mask_probability: ArrayLike = 0.15
) -> tuple[jax.Array, jax.Array]:
    """Return a time-masked and a frequency-perturbed view of ``x`` [..., time]."""
    mask_key, spectrum_key = jax.random.split(key)
    return time_mask(mask_key, x, mask_probability), perturb_spectrum(spectrum_key, x)
