"""The GPU goals, in one command that stops within 8 minutes: ``python -m benchmarks.gpu``."""

import multiprocessing
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tyro

_ROWS = ("ssmcl_fine", "sdaa_step", "ssmcl_pre", "recurrent", "inference", "stft", "augment")


def _tasks(epochs, seeds):
    """Print the times of the default SSMCL-DA task, in a process that has compiled nothing."""
    start = time.perf_counter()
    import jax

    from benchmarks.clocked import CompilationClock
    from jaxgear.study.experiment import Experiment
    from jaxgear.study.run import Run

    jax.config.update("jax_enable_compilation_cache", False)
    print(f"{jax.devices()[0].device_kind} x {jax.device_count()}, simulated A_to_B\n")
    print("| | precision | s | of which compiling | accuracy |\n|---|---|---|---|---|")
    runs = [("1 seed", 1, "auto"), (f"{seeds} seeds", seeds, "auto"), ("1 seed", 1, "float32")]
    for name, count, precision in runs:
        for warmth in ("cold", "compiled"):
            clock = CompilationClock()
            with tempfile.TemporaryDirectory() as out:
                options = {"compare": False, "figures": "none", "set": (f"precision={precision}",)}
                run = Run(
                    "ssmcl-da", Experiment(seeds=count, epochs=epochs, out=Path(out), **options)
                )
                accuracy = run.execute()["accuracy"]
            print(
                f"| {name}, {warmth} | {run.plan.method.precision} | "
                f"{time.perf_counter() - start:.1f} | {clock.seconds:.1f} | {accuracy:.1%} |",
                flush=True,
            )
            start = time.perf_counter()


def main(seconds: float = 470, epochs: int | None = None, seeds: int = 10):
    """Time one SSMCL-DA task and ten seeds of it, then as many rows beside PyTorch as fit.

    Args:
        seconds: When to stop.
        epochs: Of fine-tuning, instead of the paper's.
        seeds: How many train together.
    """
    deadline = time.monotonic() + seconds
    tasks = multiprocessing.get_context("spawn").Process(target=_tasks, args=(epochs, seeds))
    tasks.start()
    tasks.join(seconds)
    if tasks.exitcode != 0:
        tasks.kill()
        sys.exit("The tasks failed or ran out of time.")
    print(flush=True)
    command = [sys.executable, "-m", "benchmarks", "--only", *_ROWS]
    try:
        sys.exit(subprocess.run(command, timeout=deadline - time.monotonic()).returncode)
    except subprocess.TimeoutExpired:
        print("\nOut of time. `python -m benchmarks` runs every row.")


if __name__ == "__main__":
    tyro.cli(main)
