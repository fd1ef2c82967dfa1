"""Runs an experiment to its results, or resumes it."""

import functools
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax

from jaxgear.data import datasets
from jaxgear.data.splits import WindowSplit, draw_windows
from jaxgear.evaluation import confusion_counts
from jaxgear.methods.base import Progress, no_progress
from jaxgear.methods.neural import NeuralMethod, Windows
from jaxgear.study import artefacts, folder, trial
from jaxgear.study.experiment import UPPER_BOUND, Experiment, resolve
from jaxgear.training import loop

# SimSiam's healthy runs stay near 1, and a collapsed one falls to 0.
_COLLAPSED_SPREAD = 0.1


class Run:
    """An experiment with its recordings found and its settings resolved."""

    def __init__(self, paper: str, experiment: Experiment) -> None:
        self.experiment = experiment
        self.plan = plan = resolve(paper, experiment)
        self.task = datasets.load_task(plan.dataset, plan.task, experiment.data, experiment.variant)
        self.settings = {**plan.settings(experiment), "classes": list(self.task.classes)}
        self.is_neural = isinstance(plan.method, NeuralMethod)
        self._split = functools.lru_cache(1)(
            functools.partial(draw_windows, self.task, plan.protocol)
        )
        adapts = plan.method.adapt if self.is_neural else True
        self._arms = [adapts, False] if adapts and experiment.compare else [adapts]
        """Whether each model trained for a seed adapts."""

    @property
    def folder(self) -> Path:
        return self.experiment.out or Path("runs") / folder.default_name(self.settings)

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

    def _tracker(self, progress: Progress) -> Callable[[int, str, int, int], None]:
        """Turn the steps of every stage and seed into one count of windows."""
        stages = self.stages()
        total = len(self.plan.seeds) * sum(s.steps * s.step_windows for s in stages.values())
        done: dict[tuple[int, str], int] = {}

        def track(seed: int, stage: str, steps: int, _: int) -> None:
            done[seed, stage] = steps * stages[stage].step_windows
            progress(f"seed {seed}, {stage}", sum(done.values()), total)

        return track

    def _trial(self, seed: int, adapt: bool, hooks: loop.Hooks) -> trial.Trial:
        if not self.is_neural:
            return trial.on_recordings(self.plan.method, self.task, seed, adapt=adapt)
        split = self._split(seed)
        return trial.on_windows(self._method(adapt), self._windows(split), split, seed, hooks)

    def execute(
        self, progress: Progress = no_progress, devices: Sequence[jax.Device] | None = None
    ) -> dict[str, Any]:
        """Train what is still untrained, and return the contents of ``results.json``."""
        first_split = self._split(self.plan.seeds[0])
        with folder.claimed(
            self.folder, {**self.settings, "data_sha256": first_split.fingerprint()}
        ):
            if (self.folder / folder.RESULTS).exists():
                return folder.read_json(self.folder / folder.RESULTS)
            track = self._tracker(progress)
            trials: list[list[trial.Trial]] = []
            for seed in self.plan.seeds:
                hooks = loop.Hooks(
                    functools.partial(track, seed),
                    checkpoints=self.folder / artefacts.CHECKPOINTS / f"seed-{seed}",
                    devices=devices,
                )
                trials.append([self._trial(seed, adapt, hooks) for adapt in self._arms])
            results = self._results(trials)
            artefacts.write_tables(self.folder, results, trials)
            if self.experiment.figures != "none":
                artefacts.write_figures(self.folder, self.title, results, trials[0])
            if self.experiment.figures == "all":
                artefacts.write_feature_figures(
                    self.folder, self.title, self.task.classes, trials[0][0], first_split
                )
            # Written last: its presence marks the run as finished.
            folder.write_json(self.folder / folder.RESULTS, results)
            return results

    def _results(self, trials: list[list[trial.Trial]]) -> dict[str, Any]:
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
            **summary("accuracy", [t.accuracy for t in main]),
        }
        if len(self._arms) == 2:
            results |= summary("unadapted_accuracy", [arms[1].accuracy for arms in trials])
        notices = list(self.task.notices)
        spreads = [rows[-1].get("spread", 1.0) for t in main for rows in t.histories.values()]
        if min(spreads, default=1.0) < _COLLAPSED_SPREAD:
            notices.append("Pre-training collapsed: it gives all windows nearly the same features.")
        return {**results, "confusion_matrix": counts.tolist(), "notices": notices}


def summary(name: str, values: list[float]) -> dict[str, Any]:
    """The mean, the sample standard deviation (None for one value) and the values."""
    deviation = statistics.stdev(values) if len(values) > 1 else None
    return {name: statistics.mean(values), f"{name}_std": deviation, f"{name}_per_seed": values}
