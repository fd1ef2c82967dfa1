"""Times jaxgear beside PyTorch: ``python -m benchmarks [--only PREFIX...] [--json-file FILE]``."""

import json
import os
from pathlib import Path

# JAX would otherwise take most of a GPU's memory from PyTorch.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import torch
import tyro

from benchmarks import functions, steps, timing


def measure(name, case):
    first, seconds = timing.race({"jaxgear": case.ours, **case.rivals, **case.context})
    seconds["jaxgear"] /= case.our_repeats
    best = min(case.rivals, key=seconds.get)
    flop_rate, byte_rate = timing.limits()
    least = case.flops / flop_rate if case.flops else case.bytes_moved / byte_rate
    return {
        "name": name,
        "speedup": seconds[best] / seconds["jaxgear"],
        "share_of_limit": least / seconds["jaxgear"],
        "limit": "products" if case.flops else "memory",
        "baseline": best,
        "milliseconds": {rival: 1e3 * value for rival, value in seconds.items()},
        "first_call_s": first,
        "scratch_mb": case.scratch_mb,
    }


def line(row, case):
    ms = row["milliseconds"]
    notes = [f"{name} {ms[name]:.3g} ms ({ms[name] / ms['jaxgear']:.1f}x)" for name in case.context]
    if row["scratch_mb"] is not None:
        notes.append(f"{row['scratch_mb']:.2g} MB scratch")
    times = " | ".join(f"{ms[name]:.3g}" for name in ("jaxgear", *case.rivals))
    share = f"{row['share_of_limit']:.0%} of {row['limit']}"
    return f"| {row['name']} | {times} | {row['speedup']:.2f} | {share} | {', '.join(notes)} |"


def main(only: tuple[str, ...] = ("",), json_file: Path | None = None):
    """Time jaxgear beside PyTorch, in float32, and print a Markdown table.

    Args:
        only: Run the rows whose names begin with one of these.
        json_file: Also write the rows to this file.
    """
    jax.config.update("jax_default_matmul_precision", "float32")
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    flop_rate, byte_rate = timing.limits()
    print(
        f"{jax.devices()[0].device_kind}, {os.cpu_count()} cores, JAX {jax.__version__}, "
        f"PyTorch {torch.__version__}; products {flop_rate / 1e9:.0f} GFLOP/s, "
        f"memory {byte_rate / 1e9:.0f} GB/s. Times in ms.\n"
    )
    columns = ["", "jaxgear", *timing.torch_variants(abs), "speed-up", "share of limit", ""]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    rows = []
    for name, build in {**steps.CASES, **functions.CASES}.items():
        if name.startswith(only):
            torch.compiler.reset()
            case = build()
            rows.append(measure(name, case))
            print(line(rows[-1], case), flush=True)
            if json_file:
                json_file.write_text(json.dumps(rows, indent=2) + "\n")


if __name__ == "__main__":
    tyro.cli(main)
