"""Runs tasks x methods x seeds, and writes the table."""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from experiments._console import duration, one_line_errors, parse
from jaxgear.data.datasets import Variant
from jaxgear.errors import InputError
from jaxgear.study.experiment import PAPERS, Experiment
from jaxgear.study.studies import STUDIES, Study


@dataclass(frozen=True)
class Options:
    """Run a table of a paper, part of one, or a grid of your own. Finished cells are skipped."""

    study: str | None = None
    """ssmcl-same, ssmcl-transfer, ssmcl-cwru, ssmcl-ablation, ssmcl-installations, ssmcl-noise,
    sdaa-gears or sdaa-bearings. The options below replace parts of it."""
    paper: Literal["ssmcl-da", "sdaa"] = "ssmcl-da"
    """Without a study: whose protocol and backbone to use."""
    tasks: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    labels: tuple[int, ...] = ()
    seeds: int | None = None
    data: Path | None = None
    """The data set's own folder. Without it, wt and plx120 are simulated."""
    out: Path | None = None
    """By default, runs/ and the study's name."""
    set: tuple[str, ...] = ()
    """Settings for every method, as in --set epochs=10."""
    figures: Literal["all", "basic", "none"] = "all"
    """Which figures the first seed of each cell draws."""
    keep_checkpoints: bool = False
    """Keep those of finished cells, which take up to 130 MB each."""
    estimate_only: bool = False
    """Say how long it would take, and stop."""
    variant: Variant = field(default_factory=Variant)


def _study(options: Options) -> Study:
    if options.study is None:
        study = Study(options.paper, (PAPERS[options.paper].task,), ("source-only", options.paper))
    elif options.study in STUDIES:
        study = STUDIES[options.study]
    else:
        raise InputError(f"Unknown study {options.study!r}. Choose from: {', '.join(STUDIES)}.")
    if options.seeds is not None and options.seeds < 1:
        raise InputError("--seeds must be 1 or more.")
    parts = {name: getattr(options, name) for name in ("tasks", "methods", "labels", "seeds")}
    return dataclasses.replace(study, **{name: part for name, part in parts.items() if part})


def main(options: Options) -> None:
    from jaxgear import compilation
    from jaxgear.study import grid, tables

    compilation.enable_cache()
    shared = Experiment(
        data=options.data, set=options.set, figures=options.figures, variant=options.variant
    )
    out = options.out or Path("runs") / (options.study or "grid")
    job = grid.Grid(_study(options), shared, out, options.keep_checkpoints)
    cells = job.cells()
    print(f"{len(grid.pending_cells(cells))} of {len(cells)} cells to run.", flush=True)
    print(f"Training will take about {duration(grid.estimate_seconds(cells))}.", flush=True)
    if options.estimate_only:
        return

    def report(cell: grid.Cell, results: dict[str, Any]) -> None:
        origin = "simulated" if results["simulated"] else "real"
        name = f"{cell.row} ({origin}), {cell.column}, seed {cell.experiment.first_seed}"
        print(f"{name}: {results['accuracy']:.2%}", flush=True)

    job.execute(cells, report)
    scores = job.write_tables(cells)
    job.write_figures(scores)
    print(f"\n{tables.markdown(scores)}\nTables and figures are in {out}")


if __name__ == "__main__":
    with one_line_errors():
        main(parse(Options))
