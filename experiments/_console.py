"""The terminal side of the experiments: options in, progress and results out."""

import contextlib
import datetime
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import tyro
from rich import progress
from rich.console import Console

from jaxgear.errors import JaxgearError
from jaxgear.study.experiment import Experiment

Options = TypeVar("Options")
_LOG_EVERY_S = 10


def parse(options: type[Options]) -> Options:
    """Read a dataclass from the command line, with nested options under their own names."""
    return tyro.cli(options, config=(tyro.conf.OmitArgPrefixes,))


@contextlib.contextmanager
def one_line_errors() -> Iterator[None]:
    try:
        yield
    except (JaxgearError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        print("\nStopped. The same command resumes.", file=sys.stderr)
        sys.exit(130)


def duration(seconds: float) -> str:
    return str(datetime.timedelta(seconds=round(seconds)))


@contextlib.contextmanager
def _progress() -> Iterator[Callable[[str, int, int], None]]:
    """A bar on a terminal, and a line now and then in a log."""
    console = Console(stderr=True)
    columns = (*progress.Progress.get_default_columns(), progress.TextColumn("remaining"))
    bar = progress.Progress(*columns, console=console, speed_estimate_period=60, transient=True)
    task = bar.add_task("compiling", total=None)
    logged_at, current = 0.0, ""

    def update(stage: str, done: int, total: int) -> None:
        nonlocal logged_at, current
        bar.update(task, description=stage, completed=done, total=total)
        due = stage != current or time.monotonic() - logged_at > _LOG_EVERY_S
        if due and not console.is_terminal:
            left = bar.tasks[0].time_remaining
            remaining = "-:--:--" if left is None else duration(left)
            print(f"{stage}: {done / total:.0%}, {remaining} remaining", file=sys.stderr)
            logged_at, current = time.monotonic(), stage

    with bar if console.is_terminal else contextlib.nullcontext():
        yield update


def _percent(results: dict[str, Any], name: str) -> str:
    deviation = results[f"{name}_std"]
    return f"{results[name]:.2%}" + ("" if deviation is None else f" ± {100 * deviation:.2f}")


def run_experiment(paper: str) -> None:
    """Run one task from the command line."""
    with one_line_errors():
        experiment = parse(Experiment)
        from jaxgear import compilation
        from jaxgear.study.run import Run
        from jaxgear.training import cluster

        cluster.join()
        compilation.enable_cache()
        run = Run(paper, experiment)
        print(f"{run.title}: {len(run.task.classes)} classes", flush=True)
        with _progress() as update:
            results = run.execute(update)

    if not cluster.is_leader():
        return
    origin = "simulated" if results["simulated"] else "real"
    seeds = len(results["seeds"])
    print(f"Target accuracy on {results['test_windows']} {origin} windows, {seeds} seed(s):")
    print(f"  {results['method']:<22}{_percent(results, 'accuracy')}")
    if "unadapted_accuracy" in results:
        print(f"  {'without adaptation':<22}{_percent(results, 'unadapted_accuracy')}")
    for notice in results["notices"]:
        print(f"Note: {notice}")
    print(f"Results are in {run.folder}")
