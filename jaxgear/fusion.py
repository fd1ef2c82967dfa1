"""Steers the code that XLA generates for a CPU."""

import jax
import jax.numpy as jnp
from jax.experimental.xla_metadata import set_xla_metadata

COMPILER_OPTIONS = {
    # Activations run twice as fast with AVX-512 at full width.
    "xla_cpu_prefer_vector_width": 512,
    # Spares a copy of each weight per training step.
    "xla_cpu_copy_insertion_use_region_analysis": True,
    # Otherwise a Fourier transform's last digit depends on which thread happens to start it.
    "xla_cpu_multi_thread_eigen": False,
}
"""For whole programs. JAX refuses options on a function that is traced into another."""

_barrier = jax.jit(jax.lax.optimization_barrier)


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def materialised(x: jax.Array) -> jax.Array:
    """On a lone CPU device, compute ``x`` into memory: no loop spans its producer and its users.

    Left alone, XLA repeats cheap producers in every user, and draws them into its reduction
    kernels, which then need each broadcast and slice written out in full.
    """
    # Across devices, XLA may put a transfer inside the call. That transfer then starts out of turn
    # with the others, and the devices can wait for each other until the process is aborted.
    if not on_cpu() or jax.device_count() > 1:
        return x
    # JAX 0.10 drops a bare barrier before it fuses, but keeps a call. Neither copies anything.
    with set_xla_metadata(inlineable="false"):
        return _barrier(x)


def opaque(x: jax.Array) -> jax.Array:
    """Hide how ``x`` was made from XLA's algebra and its reduction kernels, at no cost.

    Unlike ``materialised`` it adds no task, whose hand-over between threads a small program feels.
    """
    bits = jnp.finfo(x.dtype)
    return jax.lax.reduce_precision(x, bits.nexp, bits.nmant)
