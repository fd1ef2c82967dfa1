"""``python -m benchmarks.accuracy --data DIR [--only STUDY...] [--method NAME]``."""

import logging
from collections import defaultdict
from pathlib import Path

import numpy as np
import tyro

from benchmarks.accuracy.studies import STUDIES, Rows
from jaxgear.errors import JaxgearError
from jaxgear.methods import DEFAULT_METHOD


def table(rows: Rows) -> str:
    """Means over each row's trials in percent, and the accuracy of its worst trial."""
    trials = defaultdict(list)
    for name, figures in rows:
        trials[name].append(figures)
    columns = list(dict.fromkeys(key for own in trials.values() for key in own[0]))
    lines = [["", "trials", "worst", *columns], ["---"] * (len(columns) + 3)]
    for name, own in trials.items():
        values = (np.array([trial.get(key, np.nan) for trial in own]) for key in columns)
        means = [f"{100 * np.nanmean(v):.1f}" if np.isfinite(v).any() else "" for v in values]
        worst = min(trial["accuracy"] for trial in own)
        lines.append([name, str(len(own)), f"{100 * worst:.1f}", *means])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main(data: Path, only: tuple[str, ...] = tuple(STUDIES), method: str = DEFAULT_METHOD) -> None:
    """Print a Markdown table for each study.

    Args:
        data: The folder that holds phm2009, cwru and hit_sm.
        only: The studies to run.
        method: The method to measure. Source-only rows are always the default method's.
    """
    if unknown := set(only) - set(STUDIES):
        raise SystemExit(f"There is no study {min(unknown)}. Choose among: {', '.join(STUDIES)}.")
    # Source-only runs warn of every change of speed.
    logging.getLogger("jaxgear").setLevel(logging.ERROR)
    try:
        for name in only:
            study = STUDIES[name]
            print(f"{name}: {study.__doc__}\n\n{table(study(data, method))}\n", flush=True)
    except JaxgearError as error:
        raise SystemExit(str(error)) from error


if __name__ == "__main__":
    tyro.cli(main)
