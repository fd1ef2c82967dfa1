"""The HTML report: one file with no scripts, which loads nothing from elsewhere."""

import base64
import io
import itertools
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import PurePath
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure

import jaxgear
from jaxgear.diagnosis import Diagnosis, Failure, partly_faulty, verdict
from jaxgear.evaluation import RATES, Evaluation
from jaxgear.report import figures, spectra, style
from jaxgear.runs import Run

TIMELINE_CELLS = 300
MAX_TIMELINES = 100
MAX_SPECTRA = 8
MAX_NOVELTY_DRAWN = 2.0
MAX_EMBEDDED_WINDOWS = 600


def render(
    run: Run,
    title: str,
    diagnoses: Sequence[Diagnosis],
    geometry: Mapping[str, float],
    failures: Sequence[Failure] = (),
    *,
    evaluation: Evaluation | None = None,
    training: Evaluation | None = None,
) -> str:
    """Give the page. A fit's report has an evaluation of its ``training`` recordings instead."""
    inks = dict(zip(run.classes, style.class_colours(run.classes, run.healthy), strict=True))
    names = _short_names([item.path for item in diagnoses])
    urgent = sorted(diagnoses, key=lambda item: _urgency(item, run.healthy))
    scored = evaluation or training
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("jaxgear.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = lambda share: "n/a" if share is None else f"{share:.1%}"
    return environment.get_template("page.html").render(
        title=title,
        written=datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z"),
        version=jaxgear.__version__,
        run=run,
        inks=inks,
        names=names,
        verdict=verdict(diagnoses, run.healthy, len(failures)),
        tone=_tone(diagnoses, run.healthy, failures),
        diagnoses=urgent,
        warnings=_grouped_warnings(urgent, names),
        failures=failures,
        evaluation=evaluation,
        rates=RATES,
        timelines=[_timeline(item) for item in urgent[:MAX_TIMELINES]],
        spectra=[_spectra(run, item, geometry, inks[item.label]) for item in _varied(urgent)],
        confusion=scored and _confusion(scored),
        embedding=diagnoses and _embedding(run, diagnoses, list(inks.values())),
    )


def _urgency(item: Diagnosis, healthy: str | None) -> tuple[bool, ...]:
    return not item.unfamiliar, item.label == healthy, not partly_faulty(item, healthy)


def _tone(diagnoses: Sequence[Diagnosis], healthy: str | None, failures: Sequence[Failure]) -> str:
    if healthy and any(item.label != healthy and not item.unfamiliar for item in diagnoses):
        return "fault"
    if failures or any(item.unfamiliar or partly_faulty(item, healthy) for item in diagnoses):
        return "doubt"
    return "clear" if healthy else "plain"


def _short_names(paths: Sequence[str]) -> dict[str, str]:
    """Keep as few of the trailing folders as tell the recordings apart."""
    parts = {path: PurePath(path).parts for path in paths}
    for depth in range(1, max(map(len, parts.values()), default=0) + 1):
        names = {path: "/".join(pieces[-depth:]) for path, pieces in parts.items()}
        if len(set(names.values())) == len(names):
            return names
    return {path: path for path in paths}


def _grouped_warnings(
    diagnoses: Sequence[Diagnosis], names: Mapping[str, str]
) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for item in diagnoses:
        for warning in item.warnings:
            groups.setdefault(warning, []).append(names[item.path])
    return groups


def _varied(urgent: Sequence[Diagnosis]) -> list[Diagnosis]:
    """Choose the recordings whose spectra are drawn: one of each finding before any second."""
    groups: dict[tuple[bool, str], list[Diagnosis]] = {}
    for item in urgent:
        groups.setdefault((item.unfamiliar, item.label), []).append(item)
    turns = itertools.chain.from_iterable(itertools.zip_longest(*groups.values()))
    return [item for item in turns if item is not None][:MAX_SPECTRA]


def _timeline(item: Diagnosis) -> dict[str, Any]:
    """Lay the windows out in a box 1000 wide, as stacked probabilities and a novelty curve."""
    rows = item.windows.thinned(TIMELINE_CELLS)
    edges = np.stack([rows["start_s"], rows["end_s"]], axis=1).ravel() * 1000 / item.duration_s

    def steps(heights: np.ndarray) -> str:
        return " ".join(f"{x:.1f},{y:.2f}" for x, y in zip(edges, heights.repeat(2), strict=True))

    # Each layer reaches down to the floor, and the lower ones are painted over it.
    tops = 1 - rows["probabilities"].cumsum(axis=1)
    layers = [
        (name, f"{edges[0]:.1f},1 {steps(tops[:, index])} {edges[-1]:.1f},1")
        for index, name in enumerate(item.windows.classes)
        if rows["probabilities"][:, index].max() > 0.005
    ]
    novelty = steps(1 - np.clip(rows["novelty"] / MAX_NOVELTY_DRAWN, 0, 1))
    return {"diagnosis": item, "layers": layers[::-1], "novelty": novelty}


def _spectra(run: Run, item: Diagnosis, geometry: Mapping[str, float], ink: str) -> dict[str, Any]:
    label = run.classes.index(item.label)
    evidence = run.classifier.explain(item.recording, label, as_target=item.as_target)
    lines = spectra.strongest_lines(evidence, geometry)
    if lines:
        figure = spectra.evidence_figure(lines, ink)
    else:
        figure = spectra.signal_figure(item.recording, "", in_time=False)
    return {"diagnosis": item, "lines": lines, "image": _image(figure)}


def _confusion(evaluation: Evaluation) -> str:
    counts = evaluation.per_window.confusion_matrix
    return _image(figures.confusion_matrix(counts, evaluation.classes, ""))


def _embedding(run: Run, diagnoses: Sequence[Diagnosis], inks: Sequence[str]) -> str:
    features = np.concatenate([item.embedding for item in diagnoses])
    labels = np.concatenate([item.embedding_labels for item in diagnoses])
    kept = np.random.default_rng(0).permutation(len(labels))[:MAX_EMBEDDED_WINDOWS]
    is_new = np.repeat([False, True], [len(run.reference_labels), len(kept)])
    figure = figures.embedding(
        np.concatenate([run.reference_embedding, features[kept]]),
        np.concatenate([run.reference_labels, labels[kept]]),
        run.classes,
        "",
        is_new,
        domains=("training", "this report"),
        colours=inks,
    )
    return _image(figure)


def _image(figure: Figure) -> str:
    drawing = io.BytesIO()
    style.save(figure, drawing, "svg")
    return "data:image/svg+xml;base64," + base64.b64encode(drawing.getvalue()).decode()
