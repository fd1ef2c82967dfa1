"""Fit, diagnose, evaluate, report and export from Python. The commands are built on this."""

import dataclasses
import logging
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Unpack

from jaxgear import atomic, cautions, compilation, fitting, inputs, methods, runs, signal
from jaxgear.data.recording import check_settings
from jaxgear.diagnosis import Diagnosis, Failure, scan
from jaxgear.errors import InputError
from jaxgear.evaluation import Evaluation, score
from jaxgear.inputs import Data, Item, PathLike, Reading, Signal
from jaxgear.methods.base import Progress, no_progress
from jaxgear.opening import open_like_training
from jaxgear.outputs import check_new_file, writing
from jaxgear.selection import select

Conditions = str | Sequence[str] | None
Geometry = PathLike | Mapping[str, float] | None

_log = logging.getLogger("jaxgear")


@dataclass(frozen=True, eq=False)
class Model(runs.Run):
    """A fitted run. Warnings about a recording are logged, and kept in its diagnosis."""

    source_diagnoses: tuple[Diagnosis, ...] = field(default=(), repr=False)
    target_diagnoses: tuple[Diagnosis, ...] = field(default=(), repr=False)
    """Of the recordings that ``fit`` adapted to. They are not saved."""

    def diagnose(self, recording: Signal, **reading: Unpack[Reading]) -> Diagnosis:
        """Diagnose one file, array or ``Recording``."""
        (item,) = inputs.listed([recording], reading)
        return self._diagnose(item)

    def diagnose_all(
        self, data: Data, *, only: Conditions = None, **reading: Unpack[Reading]
    ) -> Iterator[Diagnosis | Failure]:
        """Diagnose recordings one by one, in order. A bad one yields a ``Failure``."""
        return map(self._attempt, _chosen(data, only, reading))

    def evaluate(
        self,
        data: Data,
        *,
        only: Conditions = None,
        progress: Progress = no_progress,
        **reading: Unpack[Reading],
    ) -> Evaluation:
        """Diagnose the labelled recordings in ``data``, and score the diagnoses."""
        items = _chosen(data, only, reading)
        labelled = [item for item in items if item.label]
        if not labelled:
            raise InputError("No recording has a label. Add labels, or use `jaxgear diagnose`.")
        results = []
        for done, item in enumerate(labelled):
            progress("Diagnosing", done, len(labelled))
            results.append(self._attempt(item))
        diagnoses, failures = _parted(results)
        if not diagnoses:
            raise InputError("None of the labelled recordings could be diagnosed.")
        evaluation = score(diagnoses, self.healthy, failures, len(items) - len(labelled))
        for warning in evaluation.warnings:
            _log.warning("%s", warning)
        return evaluation

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the run folder. ``overwrite`` allows replacing a former run, and nothing else."""
        runs.write(self, Path(path), overwrite=overwrite)

    def export(
        self,
        path: PathLike,
        *,
        condition: str | None = None,
        rpm: float | None = None,
        overwrite: bool = False,
    ) -> None:
        """Write ONNX if ``path`` ends in ``.onnx``, and StableHLO if not.

        A window measured in revolutions is sized for ``rpm``, by default the condition's speed.
        """
        from jaxgear import export

        known = [name for name in (*self.sources, self.target) if name]
        if condition is not None and not inputs.match(condition, known):
            raise InputError(f"The run has no condition {condition!r}. It has: {', '.join(known)}.")
        check_new_file(Path(path), overwrite=overwrite)
        check_settings(str(path), rpm=rpm)
        classifier, as_target = self.classifier, self._counts_as_target(condition)
        rpm = rpm or (None if as_target else self._usual_rpm(condition or self.target))
        if rpm and isinstance(classifier, export.SizedBySpeed):
            classifier = classifier.sized_for(rpm)
        graph = classifier.inference_graph(as_target=as_target)
        with writing(Path(path)):
            export.write(graph, self.classes, Path(path))

    def write_report(
        self,
        path: PathLike,
        results: Diagnosis | Iterable[Diagnosis | Failure] | Evaluation | None = None,
        *,
        geometry: Geometry = None,
        overwrite: bool = False,
    ) -> None:
        """Write one HTML file about ``results`` or, without them, about the fit just made."""
        from jaxgear.report.page import render

        check_new_file(Path(path), overwrite=overwrite)
        orders = self.geometry if geometry is None else _orders(geometry)
        if isinstance(results, Evaluation):
            diagnoses, failures = results.diagnoses, results.failures
            page = render(self, "Evaluation", diagnoses, orders, failures, evaluation=results)
        elif results is not None:
            diagnoses, failures = _parted([results] if isinstance(results, Diagnosis) else results)
            page = render(self, "Vibration diagnosis", diagnoses, orders, failures)
        elif self.source_diagnoses:
            title = f"Fit and diagnosis at {self.target}" if self.target_diagnoses else "Fit"
            diagnoses = self.target_diagnoses or self.source_diagnoses
            training = score(self.source_diagnoses, self.healthy)
            page = render(self, title, diagnoses, orders, training=training)
        else:
            raise InputError("A loaded model's report needs diagnoses or an evaluation.")
        with writing(Path(path)):
            atomic.write_text(Path(path), page)

    def _counts_as_target(self, condition: str | None) -> bool:
        return self.adapted and not inputs.match(condition, self.sources)

    def _usual_rpm(self, condition: str | None) -> float | None:
        speeds = [
            one.rpm for one in self.training if one.rpm and inputs.match(condition, [one.condition])
        ]
        if speeds:
            return statistics.median_low(speeds)
        return self.habits.rpm.get(inputs.match(condition, self.habits.rpm) or "")

    def _diagnose(self, item: Item) -> Diagnosis:
        usual = self.target or (self.sources[0] if len(self.sources) == 1 else None)
        recording, assumptions = open_like_training(item, self.habits, usual)
        label = inputs.match(recording.label, self.classes) or recording.label
        recording = dataclasses.replace(recording, label=None)
        as_target = self._counts_as_target(recording.condition)
        diagnosis = scan(self.classifier, self.classes, recording, as_target=as_target)
        diagnosis = dataclasses.replace(diagnosis, true_label=label)
        diagnosis = cautions.reviewed(diagnosis, self, assumptions)
        for warning in diagnosis.warnings:
            _log.warning("%s: %s", diagnosis.path, warning, extra={"warning": warning})
        return diagnosis

    def _attempt(self, item: Item) -> Diagnosis | Failure:
        name = inputs.name_of(item)
        try:
            return self._diagnose(item)
        except InputError as error:
            failure = Failure(name, str(error) if name in str(error) else f"{name}: {error}")
            _log.error("%s", failure.error)
            return failure


def fit(
    data: Data,
    source: Conditions = None,
    target: str | None = None,
    *,
    method: str = methods.DEFAULT_METHOD,
    healthy: str | None = None,
    use_target_labels: bool = False,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    geometry: Geometry = None,
    progress: Progress = no_progress,
    **reading: Unpack[Reading],
) -> Model:
    """Learn the classes from the ``source`` conditions, and adapt to the ``target`` one.

    Args:
        data: A manifest, a folder of ``condition/label/files``, a list of ``Recording``s, or
            ``{condition: {label: recordings}}``, where a recording is a path or an array. A
            condition without labels may map straight to its recordings.
        source: The conditions whose labels are learned. By default, all but the target.
        target: The condition to adapt to. Its labels are ignored.
        method: A name in ``jaxgear.methods.METHODS``, or ``"source-only"``.
        healthy: The fault-free class. By default, the one called healthy or normal.
        use_target_labels: Learn from the labelled target recordings, as one more source.
        settings: Changes to the method's settings.
        seed: Of the method's random choices.
        geometry: A TOML file or named shaft orders, for reports.
        progress: Called with a stage's name, the steps done and the steps in all.
        **reading: ``sample_rate``, ``rpm``, ``channels``, ``tacho`` and ``pulses_per_rev``, for
            recordings that do not say. ``rpm`` may map conditions to speeds.
    """
    compilation.enable_cache()
    items = inputs.listed(data, reading)
    selection = select(items, source, target, healthy, use_target_labels=use_target_labels)
    run, *diagnoses = fitting.fit_run(
        selection, method, settings or {}, seed, _orders(geometry), progress
    )
    return Model(**vars(run), source_diagnoses=diagnoses[0], target_diagnoses=diagnoses[1])


def load(path: PathLike) -> Model:
    """Open a run folder written by ``Model.save`` or ``jaxgear fit``."""
    compilation.enable_cache()
    return Model(**vars(runs.read(Path(path))))


def diagnose(model: Model | PathLike, recording: Signal, **reading: Unpack[Reading]) -> Diagnosis:
    """``Model.diagnose``, for a model or its folder."""
    return _loaded(model).diagnose(recording, **reading)


def evaluate(
    model: Model | PathLike, data: Data, *, only: Conditions = None, **reading: Unpack[Reading]
) -> Evaluation:
    """``Model.evaluate``, for a model or its folder."""
    return _loaded(model).evaluate(data, only=only, **reading)


def _loaded(model: Model | PathLike) -> Model:
    return model if isinstance(model, Model) else load(model)


def _chosen(data: Data, only: Conditions, reading: Reading) -> list[Item]:
    items = inputs.listed(data, reading)
    if only is None:
        return items
    conditions = inputs.find_conditions(only, items)
    return [item for item in items if item.condition in conditions]


def _parted(
    results: Iterable[Diagnosis | Failure],
) -> tuple[tuple[Diagnosis, ...], tuple[Failure, ...]]:
    every = list(results)
    diagnoses = tuple(result for result in every if isinstance(result, Diagnosis))
    return diagnoses, tuple(result for result in every if isinstance(result, Failure))


def _orders(geometry: Geometry) -> Mapping[str, float]:
    if geometry is None or isinstance(geometry, Mapping):
        return geometry or {}
    return signal.read_geometry(Path(geometry))
