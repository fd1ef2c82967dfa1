"""Runs an experiment to its results, or resumes it."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, get_args

import jax

from jaxgear.data import datasets
from jaxgear.data.splits import WindowSplit, draw_windows
from jaxgear.evaluation import confusion_counts
from jaxgear.fusion import on_cpu
from jaxgear.methods.base import Progress, no_progress
from jaxgear.methods.neural import NeuralMethod, Windows
from jaxgear.methods.neural.precision import Precision, fastest_precision
from jaxgear.study import artefacts, folder, tables, trial
from jaxgear.study.experiment import UPPER_BOUND, Experiment, Plan, resolve
from jaxgear.training import cluster, loop

# SimSiam's healthy runs stay near 1, and a collapsed one falls to 0.
_COLLAPSED_SPREAD = 0.1


class Run:
    """An experiment with its recordings found and its settings resolved.

    Without an ``out``, its folder lies under ``parent`` and is named after its settings.
    """

    def __init__(self, paper: str, experiment: Experiment, parent: Path = Path("runs")) -> None:
        self.experiment, self._parent = experiment, parent
        self.plan = plan = resolve(paper, experiment)
        self.task = datasets.load_task(plan.dataset, plan.task, experiment.data, experiment.variant)
        self.is_neural = isinstance(plan.method, NeuralMethod)
        if self.is_neural and plan.method.precision == "auto":
            self.plan = self._with_precision()
        self.settings = self._settings(self.plan)
        self.folder = self._folder(self.plan)
        self._split = functools.lru_cache(1)(
            functools.partial(draw_windows, self.task, plan.protocol)
        )
        adapts = plan.method.adapt if self.is_neural else True
        self._arms = [adapts, False] if adapts and experiment.compare else [adapts]
        """Whether each model trained for a seed adapts."""

    def _settings(self, plan: Plan) -> dict[str, Any]:
        return {**plan.settings(self.experiment), "classes": list(self.task.classes)}

    def _folder(self, plan: Plan) -> Path:
        return self.experiment.out or self._parent / folder.default_name(self._settings(plan))

    def _with_precision(self) -> Plan:
        """A run keeps the precision that it began with. A new one gets this machine's fastest."""
        method = self.plan.method
        fastest = fastest_precision(method.encoder)
        plans = {
            precision: self.plan._replace(method=dataclasses.replace(method, precision=precision))
            for precision in (fastest, *get_args(Precision))
        }
        begun = (
            plan for name, plan in plans.items() if folder.precision(self._folder(plan)) == name
        )
        return next(begun, plans[fastest])

    @property
    def title(self) -> str:
        origin = "SIMULATED" if self.task.simulated else "real"
        note = " (trained on target labels)" if self.plan.method_name == UPPER_BOUND else ""
        return f"{self.plan.method_name}{note}, {origin} {self.plan.dataset} {self.plan.task}"

    def _windows(self, split: WindowSplit) -> Windows:
        oracle = self.plan.method_name == UPPER_BOUND
        return trial.training_windows(split, len(self.task.classes), target_labels=oracle)

    def _method(self, adapt: bool) -> NeuralMethod:
        return self.plan.method if adapt else self.plan.method.unadapted()

    def stages(self) -> dict[str, loop.Stage]:
        """The stages of one seed. The two models share a stage that has the same name."""
        if not self.is_neural:
            return {}
        windows = self._windows(self._split(self.plan.seeds[0]))
        return {s.name: s for adapt in self._arms for s in self._method(adapt).stages(windows)}

    def _tracker(self, progress: Progress) -> Callable[[range, str, int, int], None]:
        """Turn the steps of every stage and seed into one count of windows."""
        sizes = {name: (stage.steps, stage.step_windows) for name, stage in self.stages().items()}
        total = len(self.plan.seeds) * sum(steps * windows for steps, windows in sizes.values())
        done: dict[tuple[range, str], int] = {}

        def track(seeds: range, stage: str, steps: int, _: int) -> None:
            windows = len(seeds) * steps * sizes[stage][1]
            if done.get((seeds, stage)) != windows:  # The second model reloads the pre-training.
                done[seeds, stage] = windows
                progress(f"{_name(seeds)}, {stage}", sum(done.values()), total)

        return track

    def _trials(self, seeds: range, hooks: loop.Hooks) -> list[Sequence[trial.Trial]]:
        """For each seed, the trial of each arm."""
        if not self.is_neural:
            fitted = functools.partial(trial.on_recordings, self.plan.method, self.task)
            return [[fitted(seed, adapt=adapt) for adapt in self._arms] for seed in seeds]
        split = self._split(seeds[0])
        windows = {seed: self._windows(self._split(seed)) for seed in seeds}
        arms = [
            trial.on_windows(self._method(adapt), windows, split, hooks) for adapt in self._arms
        ]
        return list(zip(*arms, strict=True))

    def _seed_groups(self) -> list[range]:
        # A CPU is kept busy by one seed, and gains nothing from more.
        size = self.experiment.seeds_at_once or (1 if on_cpu() else 10)
        seeds = self.plan.seeds
        return [seeds[start : start + size] for start in range(0, len(seeds), size)]

    def execute(
        self, progress: Progress = no_progress, devices: Sequence[jax.Device] | None = None
    ) -> dict[str, Any]:
        """Train what is still untrained, and return the contents of ``results.json``."""
        first_split = self._split(self.plan.seeds[0])
        identity = {**self.settings, "data_sha256": first_split.fingerprint()}
        leads = cluster.is_leader()
        with folder.claimed(self.folder, identity) if leads else contextlib.nullcontext():
            if cluster.leaders((self.folder / folder.RESULTS).exists()):
                return folder.read_json(self.folder / folder.RESULTS)
            track = self._tracker(progress)
            trials = []
            for seeds in self._seed_groups():
                checkpoints = self.folder / artefacts.CHECKPOINTS / _name(seeds)
                hooks = loop.Hooks(
                    functools.partial(track, seeds), None, checkpoints, devices=devices
                )
                trials += self._trials(seeds, hooks)
            results = self._results(trials)
            if leads:
                self._write(results, trials, first_split)
            return results

    def _write(
        self, results: dict[str, Any], trials: list[Sequence[trial.Trial]], split: WindowSplit
    ) -> None:
        artefacts.write_tables(self.folder, results, trials)
        if self.experiment.figures != "none":
            artefacts.write_figures(self.folder, self.title, results, trials[0])
        if self.experiment.figures == "all":
            classes = self.task.classes
            artefacts.write_feature_figures(self.folder, self.title, classes, trials[0][0], split)
        # Written last: its presence marks the run as finished.
        folder.write_json(self.folder / folder.RESULTS, results)

    def _results(self, trials: list[Sequence[trial.Trial]]) -> dict[str, Any]:
        classes = self.task.classes
        main = [arms[0] for arms in trials]
        counts: Any = sum(confusion_counts(t.true, t.predicted, len(classes)) for t in main)
        results = {
            **{
                key: self.settings[key]
                for key in ("dataset", "task", "simulated", "method", "seeds")
            },
            "classes": list(classes),
            "trained_on_target_labels": self.plan.method_name == UPPER_BOUND,
            "test_windows": len(main[0].true),
            **_summary("accuracy", [t.accuracy for t in main]),
        }
        if len(self._arms) == 2:
            results |= _summary("unadapted_accuracy", [arms[1].accuracy for arms in trials])
        notices = list(self.task.notices)
        spreads = [rows[-1].get("spread", 1.0) for t in main for rows in t.histories.values()]
        if min(spreads, default=1.0) < _COLLAPSED_SPREAD:
            notices.append("Pre-training collapsed: it gives all windows nearly the same features.")
        return {**results, "confusion_matrix": counts.tolist(), "notices": notices}


def _name(seeds: range) -> str:
    return f"seed-{seeds[0]}" if len(seeds) == 1 else f"seeds-{seeds[0]}-to-{seeds[-1]}"


def _summary(name: str, values: list[float]) -> dict[str, Any]:
    mean, deviation = tables.mean_and_deviation(values)
    return {name: mean, f"{name}_std": deviation, f"{name}_per_seed": values}
