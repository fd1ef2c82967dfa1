"""Tasks x methods x seeds, each cell an experiment in a folder of its own."""

import dataclasses
import itertools
import queue
import shutil
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import jax

from jaxgear import atomic
from jaxgear.data.datasets import Variant
from jaxgear.study import artefacts, folder, published, tables
from jaxgear.study.experiment import PAPERS, Experiment
from jaxgear.study.run import Run
from jaxgear.study.studies import ABLATION, Study
from jaxgear.training import loop

_CWRU_CLASSES = 10


class Cell(NamedTuple):
    """One seed of one method on one row's task."""

    row: str
    column: str
    paper: str
    experiment: Experiment
    folder: Path

    @property
    def finished(self) -> bool:
        return (self.folder / folder.RESULTS).exists()

    def run(self) -> Run:
        return Run(self.paper, dataclasses.replace(self.experiment, out=self.folder))


@dataclass(frozen=True)
class Grid:
    """A study, with the options that its cells share. Their ``out`` is the grid's folder."""

    study: Study
    shared: Experiment
    out: Path
    keep_checkpoints: bool = False

    def cells(self) -> list[Cell]:
        """Every cell. Its folder is named after its settings, so grids can share and grow."""
        study, cells = self.study, []
        label_counts = study.labels or (PAPERS[study.paper].labels,)
        seeds = range(self.shared.first_seed, self.shared.first_seed + study.seeds)
        for task, labels, variant, column, seed in itertools.product(
            study.tasks, label_counts, study.variants, study.methods, seeds
        ):
            experiment = dataclasses.replace(
                self.shared,
                task=task,
                method="ssmcl-da" if column in ABLATION else column,
                set=(*self.shared.set, *ABLATION.get(column, ())),
                labels=labels,
                variant=dataclasses.replace(self.shared.variant, **study.variants[variant]),
                first_seed=seed,
                seeds=1,
                out=None,
                compare=False,
                figures=self.shared.figures if seed == seeds[0] else "none",
            )
            row = ", ".join(filter(None, (task, f"{labels} labels" * bool(study.labels), variant)))
            place = Run(study.paper, experiment, self.out / "cells").folder
            cells.append(Cell(row, column, study.paper, experiment, place))
        return cells

    def execute(self, cells: list[Cell], on_done: Callable[[Cell, dict[str, Any]], None]) -> None:
        """Run the unfinished cells, one at a time on each local device.

        Cells that another process holds are left to it, so several hosts can share a grid.
        """
        free: queue.SimpleQueue[jax.Device] = queue.SimpleQueue()
        for device in jax.local_devices():
            free.put(device)

        def work(cell: Cell) -> dict[str, Any] | None:
            device = free.get()
            try:
                with jax.default_device(device):
                    results = cell.run().execute(devices=[device])
            except folder.BusyError:
                return None
            finally:
                free.put(device)
            if not self.keep_checkpoints:
                shutil.rmtree(cell.folder / artefacts.CHECKPOINTS, ignore_errors=True)
            return results

        pending = pending_cells(cells)
        with ThreadPoolExecutor(jax.local_device_count()) as pool:
            # One device needs no thread, and without one an interrupt takes effect at once.
            mapped = pool.map if jax.local_device_count() > 1 else map
            for cell, results in zip(pending, mapped(work, pending), strict=True):
                if results:
                    on_done(cell, results)
                    self.write_tables(cells)

    def write_tables(self, cells: list[Cell]) -> list[tables.Score]:
        """Summarise the cells that have finished."""
        groups: dict[tuple[str, str], list[Cell]] = defaultdict(list)
        for cell in cells:
            groups[cell.row, cell.column].append(cell)
        scores = [_score(group) for group in groups.values()]
        atomic.write_text(self.out / "table.md", tables.markdown(scores))
        atomic.write_text(self.out / "table.csv", tables.scores_csv(scores))
        atomic.write_text(self.out / "table.tex", tables.latex(scores))
        return scores

    def write_figures(self, scores: list[tables.Score]) -> None:
        """Draw accuracy against label count for each task, where several counts were run."""
        from jaxgear.report import figures

        if len(self.study.labels) < 2:
            return
        for task in self.study.tasks:
            counts = {f"{task}, {labels} labels": labels for labels in sorted(self.study.labels)}
            series = defaultdict(list)
            for score in scores:
                if score.row in counts and score.accuracies:
                    point = counts[score.row], score.mean, score.deviation or 0.0
                    series[score.column].append(point)
            title = f"{task}, {'SIMULATED' if scores[0].simulated else 'real'} data"
            figure = figures.accuracy_against("Labelled windows per class", series, title)
            artefacts.save_figure(figure, self.out / f"accuracy_{task}.png")


def pending_cells(cells: list[Cell]) -> list[Cell]:
    """The unfinished cells, once each."""
    return list({cell.folder: cell for cell in cells if not cell.finished}.values())


def _score(group: list[Cell]) -> tables.Score:
    first, options = group[0], group[0].experiment
    results = [folder.read_json(cell.folder / folder.RESULTS) for cell in group if cell.finished]
    classes_missing = any(
        r["dataset"] == "cwru" and len(r["classes"]) < _CWRU_CLASSES for r in results
    )
    figure = published.accuracy(first.paper, str(options.task), options.labels or 0, first.column)
    # The papers ran no variant: no added noise, and no second installation.
    in_the_paper = options.variant == Variant()
    return tables.Score(
        first.row,
        first.column,
        [result["accuracy"] for result in results],
        simulated=options.data is None,
        published=figure if in_the_paper else None,
        same_data_as_published=options.data is not None and not classes_missing,
    )


def _seconds_per_step(stage: loop.Stage) -> float:
    """Time a short second epoch, after a first that compiles."""
    ticks: list[float] = []
    short = dataclasses.replace(stage, epochs=2, steps_per_epoch=min(stage.epoch_steps, 8))
    hooks = loop.Hooks(
        lambda *_: ticks.append(time.perf_counter()), devices=jax.local_devices()[:1]
    )
    loop.train(short, 0, hooks)
    return (ticks[-1] - ticks[-2]) / short.epoch_steps


def estimate_seconds(cells: list[Cell]) -> float:
    """How long the unfinished cells will train, from a few timed steps of each kind of stage."""
    rates: dict[Any, float] = {}
    costs: dict[Any, float] = {}
    total = 0.0
    for cell in pending_cells(cells):
        kind = cell.column, cell.experiment.labels
        if kind not in costs:
            costs[kind] = 0.0
            for stage in cell.run().stages().values():
                if stage.objective not in rates:
                    rates[stage.objective] = _seconds_per_step(stage)
                costs[kind] += stage.steps * rates[stage.objective]
        total += costs[kind]
    return total / jax.local_device_count()
