"""Interleaved timing, and the machine's measured limits."""

import functools
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import jax
import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

DEVICE = "cpu" if jax.default_backend() == "cpu" else "cuda"
ROUNDS = 5
ROUND_S = 0.15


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


def tensor(array):
    return torch.tensor(np.asarray(array), device=DEVICE)


def torch_variants(function):
    """Eager and compiled, and on a GPU also with CUDA graphs."""
    variants = {"eager": function, "compiled": torch.compile(function, dynamic=False)}
    if DEVICE == "cuda":
        variants["cuda graphs"] = torch.compile(function, dynamic=False, mode="reduce-overhead")
    return variants


def product_flops(function):
    """Count the matrix products and convolutions in a call of PyTorch code."""
    math_attention = torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH)
    unfused = torch.backends.mkldnn.flags(enabled=False, allow_tf32=None, fp32_precision=None)
    with FlopCounterMode(display=False) as counter, math_attention, unfused:
        function()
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


@functools.cache
def limits():
    """The better of the two libraries' rates: FLOP/s of a float32 product, and bytes/s copied."""
    side = 2048 if DEVICE == "cpu" else 8192
    matrix = np.random.default_rng(0).standard_normal((side, side), np.float32)
    ours, theirs = jax.device_put(matrix), tensor(matrix)

    def fastest(function):
        compiled = jax.jit(function)
        return min(
            race({"jax": lambda: compiled(ours), "torch": lambda: function(theirs)})[1].values()
        )

    return 2 * side**3 / fastest(lambda x: x @ x), 2 * matrix.nbytes / fastest(lambda x: x + 1)
