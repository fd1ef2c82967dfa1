"""Interleaved timing, and the machine's measured limits."""

import functools
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.twins import training

DEVICE = "cpu" if jax.default_backend() == "cpu" else "cuda"
ROUNDS = 5
ROUND_S = 0.15
_SIDE = 2048 if DEVICE == "cpu" else 8192


@dataclass
class Case:
    """The same work, done by jaxgear and by each rival."""

    ours: Callable
    rivals: dict[str, Callable]
    flops: float = 0
    """Matrix-product operations that the work needs. Without any, its limit is memory traffic."""
    bytes_moved: float = 0
    our_repeats: int = 1
    """How many times one call of ``ours`` does the work."""
    context: dict[str, Callable] = field(default_factory=dict)
    """Timed and shown, but not part of the baseline."""
    scratch_mb: float | None = None
    precision: str = "float32"


def tensor(array):
    return torch.tensor(np.asarray(array), device=DEVICE)


def tensors(tree):
    """Arrays as tensors, with integers as wide as PyTorch's indices and labels must be."""
    return jax.tree.map(lambda x: tensor(x).long() if x.dtype.kind == "i" else tensor(x), tree)


def torch_variants(function):
    return training.variants(function, DEVICE)


def product_flops(function, *arguments):
    """Count the matrix products and convolutions in a call of PyTorch code."""
    math_attention = torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH)
    unfused = torch.backends.mkldnn.flags(enabled=False, allow_tf32=None, fp32_precision=None)
    with FlopCounterMode(display=False) as counter, math_attention, unfused:
        function(*arguments)
    return counter.get_total_flops()


def require_equal(ours, theirs, what, tolerance=1e-3):
    """Stop unless the two agree, relative to the larger one's norm."""
    ours, theirs = (x.detach().cpu() if torch.is_tensor(x) else x for x in (ours, theirs))
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    error = np.linalg.norm(ours - theirs) / max(np.linalg.norm(ours), np.linalg.norm(theirs))
    if not error <= tolerance:
        raise AssertionError(f"{what} differs from the twin's by {error:.1e}")


def _seconds(function, calls):
    start = time.perf_counter()
    for _ in range(calls):
        result = function()
        if isinstance(result, jax.Array):
            result.block_until_ready()
        elif DEVICE == "cuda":
            torch.cuda.synchronize()
    return (time.perf_counter() - start) / calls


def race(functions):
    """Each function's first call, and its median over alternating rounds, in seconds.

    A JAX function returns one of its output arrays, which is waited for after every call.
    """
    first = {name: _seconds(function, 1) for name, function in functions.items()}
    warm = {
        name: min(_seconds(function, 1) for _ in range(2)) for name, function in functions.items()
    }
    rounds = {name: [] for name in functions}
    for _ in range(ROUNDS):
        for name, function in functions.items():
            time.sleep(0.03)  # Lets the previous library's worker threads stop spinning.
            rounds[name].append(_seconds(function, max(1, round(ROUND_S / warm[name]))))
    return first, {name: statistics.median(times) for name, times in rounds.items()}


def _fastest(function, precision):
    """The better of the two libraries' seconds for a function of a large square matrix."""
    matrix = np.random.default_rng(0).standard_normal((_SIDE, _SIDE), np.float32)
    ours, theirs = jnp.asarray(matrix, precision), tensor(matrix).to(getattr(torch, precision))
    compiled = jax.jit(function)
    return min(race({"jax": lambda: compiled(ours), "torch": lambda: function(theirs)})[1].values())


@functools.cache
def product_rate(precision):
    """The machine's FLOP/s in matrix products."""
    return 2 * _SIDE**3 / _fastest(lambda x: x @ x, precision)


@functools.cache
def memory_rate():
    """The machine's bytes read and written per second."""
    return 8 * _SIDE**2 / _fastest(lambda x: x + 1, "float32")
