"""Times jaxgear beside PyTorch: ``python -m benchmarks [--only PREFIX...] [--json-file FILE]``."""

import itertools
import json
import os
from pathlib import Path

# JAX would otherwise take most of a GPU's memory from PyTorch.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import torch
import tyro

from benchmarks import experiments, functions, steps, timing


def row(name, seconds, rivals, least_s, limit, **details):
    best = min(rivals, key=seconds.get)
    return {
        "name": name,
        "speedup": seconds[best] / seconds["jaxgear"],
        "share_of_limit": least_s / seconds["jaxgear"],
        "limit": limit,
        "baseline": best,
        "milliseconds": {side: 1e3 * value for side, value in seconds.items()},
        **details,
    }


def case_rows(prefixes):
    """Yield each row, with the notes to print beside it."""
    for name, build in {**steps.CASES, **functions.CASES}.items():
        if not name.startswith(prefixes):
            continue
        torch.compiler.reset()
        case = build()
        first, seconds = timing.race({"jaxgear": case.ours, **case.rivals, **case.context})
        seconds["jaxgear"] /= case.our_repeats
        notes = [f"{other} {1e3 * seconds[other]:.3g} ms" for other in case.context]
        if case.scratch_mb is not None:
            notes.append(f"{case.scratch_mb:.2g} MB scratch")
        if case.flops:
            limit = case.flops / timing.product_rate(case.precision), "products"
        else:
            limit = case.bytes_moved / timing.memory_rate(), "memory"
        details = {
            "precision": case.precision,
            "first_call_s": first,
            "scratch_mb": case.scratch_mb,
        }
        yield row(name, seconds, case.rivals, *limit, **details), notes


def command_rows(prefixes, papers, epochs):
    for paper in papers:
        name = f"{paper.partition('-')[0]}_command"
        if not name.startswith(prefixes):
            continue
        for warmth, outcomes, flops, precision in experiments.whole_command(paper, epochs):
            seconds, compiling, accuracy = (
                {side: outcome[key] for side, outcome in outcomes.items()}
                for key in ("seconds", "compilation_s", "accuracy")
            )
            notes = [
                precision,
                "compiling " + ", ".join(f"{s:.1f}" for s in compiling.values()) + " s",
            ]
            limit = flops / timing.product_rate(precision), "products"
            details = {"precision": precision, "compilation_s": compiling, "accuracy": accuracy}
            yield (
                row(f"{name}_{warmth}", seconds, timing.torch_variants(abs), *limit, **details),
                notes,
            )


def line(row, notes):
    sides = ("jaxgear", *timing.torch_variants(abs))
    rounded = (float(f"{row['milliseconds'][side]:.3g}") for side in sides)
    times = " | ".join(f"{value:g}" for value in rounded)
    share = f"{row['share_of_limit']:.0%} of {row['limit']}"
    return f"| {row['name']} | {times} | {row['speedup']:.2f} | {share} | {'; '.join(notes)} |"


def main(
    only: tuple[str, ...] = ("",),
    json_file: Path | None = None,
    commands: tuple[str, ...] = ("ssmcl-da",),
    epochs: int | None = None,
):
    """Time jaxgear beside PyTorch at the same precision, and print a Markdown table.

    Args:
        only: Run the rows whose names begin with one of these.
        json_file: Also write the rows to this file.
        commands: The experiments to time as whole processes: ssmcl-da, sdaa, both or none.
        epochs: Their epochs, instead of the papers'.
    """
    jax.config.update("jax_default_matmul_precision", "float32")
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    print(
        f"{jax.devices()[0].device_kind}, {os.cpu_count()} cores, JAX {jax.__version__}, "
        f"PyTorch {torch.__version__}; products {timing.product_rate('float32') / 1e9:.0f} "
        f"GFLOP/s in float32, memory {timing.memory_rate() / 1e9:.0f} GB/s. Times in ms.\n"
    )
    columns = ["", "jaxgear", *timing.torch_variants(abs), "speed-up", "share of limit", ""]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    rows = []
    for measured, notes in itertools.chain(case_rows(only), command_rows(only, commands, epochs)):
        rows.append(measured)
        print(line(measured, notes), flush=True)
        if json_file:
            json_file.write_text(json.dumps(rows, indent=2) + "\n")


if __name__ == "__main__":
    tyro.cli(main)
