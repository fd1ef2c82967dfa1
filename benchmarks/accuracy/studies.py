"""Each study yields a row's name and its figures, once for each trial of that row."""

import dataclasses
import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from benchmarks.accuracy.trials import (
    changed,
    cut,
    diagnose,
    fit,
    holding,
    joined,
    load,
    of,
    sensor,
    unlabelled,
    with_rpm,
)
from jaxgear.data.datasets.base import Task, transfers
from jaxgear.data.recording import Block
from jaxgear.methods import DEFAULT_METHOD, SOURCE_ONLY
from jaxgear.scores import label_free_scores

Rows = Iterator[tuple[str, dict[str, float]]]

PHM_PAIRS = transfers(("30", "35", "40", "45"))
POOLED_PAIRS = ("30_to_45", "45_to_30", "35_to_40", "40_to_35")
BEARINGS = {"hit_sm": transfers(("600", "900", "1200")), "cwru": ("3_to_0", "0_to_3")}


def _gears(data: Path, pairs: tuple[str, ...] = PHM_PAIRS) -> Iterator[Task]:
    """The test recordings are cut into separate short files."""
    for pair in pairs:
        task = load("phm2009", pair, data)
        yield dataclasses.replace(task, test=tuple(cut(task.test)))


def _both(name: str, task: Task, method: str) -> Rows:
    for shown, used in ((name, method), (f"{name}, source-only", SOURCE_ONLY)):
        yield shown, diagnose(fit(task, task.target, used), task.test).figures()


def speeds(data: Path, method: str) -> Rows:
    """PHM 2009 with every class in the target, however the target is filed."""
    for task in _gears(data):
        yield from _both("one target file per class", task, method)
        pieces = cut(task.target)
        shuffled = [pieces[i] for i in np.random.default_rng(0).permutation(len(pieces))]
        for name, target in (("0.6 s target files", shuffled), ("one file", [joined(task.target)])):
            yield name, diagnose(fit(task, target, method), task.test).figures()


def no_speed(data: Path, method: str) -> Rows:
    """The first accelerometer alone, on the pairs where UDTL's votes were pooled."""
    for task in _gears(data, POOLED_PAIRS):
        yield from _both("no speed", changed(task, lambda r: with_rpm(sensor(r, 0), None)), method)


def _skewed(task: Task, method: str, targets: list, healthy_share: float | None = None) -> Rows:
    """``targets`` holds a row's name, the recordings to adapt to and the classes then met."""
    baseline = diagnose(fit(task, task.target, SOURCE_ONLY), task.test)
    for name, target, met in targets:
        yield name, diagnose(fit(task, target, method), of(task.test, met)).figures(healthy_share)
        yield f"{name}, source-only", baseline.only(met).figures(healthy_share)


def healthy_fleet(data: Path, method: str) -> Rows:
    """PHM 2009 with a target that is all healthy."""
    for task in _gears(data):
        sound = of(task.target, [task.healthy])
        targets = [
            ("all healthy", sound, [task.healthy]),
            ("then every class", sound, task.classes),
        ]
        yield from _skewed(task, method, targets)
        others = unlabelled(one for one in task.target if one.label != task.healthy)
        for name, target in (
            ("labelled healthy", sound),
            ("and unlabelled faults", sound + others),
        ):
            model = fit(task, target, method, use_target_labels=True)
            yield name, diagnose(model, task.test).figures()


def few_faults(data: Path, method: str) -> Rows:
    """PHM 2009 with a target that is 90% healthy, or one fault alone; each fault in turn."""
    for task in _gears(data):
        sound = of(task.target, [task.healthy])
        faults = [one for one in task.target if one.label != task.healthy]
        rare = [
            ("90% healthy", [*sound, cut([fault], 4 / 9)[0]], [task.healthy, fault.label])
            for fault in faults
        ]
        yield from _skewed(task, method, rare, healthy_share=0.9)
        yield from _skewed(task, method, [("one fault", [one], [one.label]) for one in faults])


def two_classes(data: Path, method: str) -> Rows:
    """PHM 2009 with each of the 15 targets that hold two classes."""
    for task in _gears(data):
        pairs = itertools.combinations(task.classes, 2)
        yield from _skewed(task, method, [("two classes", of(task.target, p), p) for p in pairs])


def bearings(data: Path, method: str) -> Rows:
    """HIT-SM and CWRU, with their nominal speeds."""
    for dataset, pairs in BEARINGS.items():
        for pair in pairs:
            task = load(dataset, pair, data)
            yield from _both(dataset if dataset == "hit_sm" else f"cwru {pair}", task, method)
            if dataset == "hit_sm":
                model = fit(task, task.target, method)
                yield "hit_sm, 0.6 s files", diagnose(model, cut(task.test)).figures()
                model = fit(bare := changed(task, lambda r: with_rpm(r, None)), bare.target, method)
                yield "hit_sm, no speed", diagnose(model, bare.test).figures()


def _withheld(task: Task, method: str, *, in_target: bool) -> Rows:
    for fault in task.classes:
        if fault != task.healthy:
            known = [label for label in task.classes if label != fault]
            reduced = dataclasses.replace(task, source=tuple(of(task.source, known)))
            target = task.target if in_target else of(task.target, known)
            outcome = diagnose(fit(reduced, target, method), task.test)
            figures = outcome.only(known).figures()
            figures["AUROC"] = roc_auc_score(outcome.true == fault, outcome.novelty)
            figures["withheld flagged"] = outcome.only([fault]).flagged.mean()
            yield task.dataset, figures


def withheld(data: Path, method: str) -> Rows:
    """Each fault in turn is missing from the source and the target, and is then met."""
    others = (load(name, pair, data) for name, pairs in BEARINGS.items() for pair in pairs)
    for task in itertools.chain(_gears(data), others):
        yield from _withheld(task, method, in_target=False)


def intruder(data: Path, method: str) -> Rows:
    """Each fault in turn is missing from the source, but is among the unlabelled target."""
    for task in _gears(data):
        yield from _withheld(task, method, in_target=True)


def confirmation(data: Path, method: str) -> Rows:
    """Variations that had no part in choosing the settings."""
    random = np.random.default_rng(0)

    def misstated(recording):
        return with_rpm(recording, recording.rpm * random.uniform(0.95, 1.05))

    for task in _gears(data):
        second = changed(task, lambda recording: sensor(recording, 1))
        yield from _both("phm2009, output sensor alone", second, method)
    for dataset, pairs in BEARINGS.items():
        for pair in pairs:
            task = changed(load(dataset, pair, data), misstated)
            yield from _both(f"{dataset}, each rpm up to 5% off", task, method)
    for pair in POOLED_PAIRS:
        task = load("phm2009", pair, data, noise_snr_db=10)
        yield from _both("phm2009, target with noise at 10 dB", task, method)


def simulated(data: Path, method: str) -> Rows:
    """The simulator's two rigs. These figures are of simulated data."""
    for dataset, pair, seconds in (
        ("wt", "A_to_C", 10),
        ("wt", "C_to_A", 10),
        ("plx120", "V1_to_V2", 30),
        ("plx120", "Vin_to_V2", 30),
        ("plx120", "B1_to_B2", 30),
    ):
        task = load(dataset, pair, None, simulated_seconds=seconds)
        yield from _both(f"simulated {dataset} {pair}", task, method)


def udtl(data: Path, method: str) -> Rows:
    """UDTL's protocol: lone standardised windows of 1024 samples, split at random 80 to 20."""

    def windows(recordings):
        pieces = cut((with_rpm(sensor(one, 0), None) for one in recordings), 1024 * 3 / 200_000)
        raw = (piece.load().signal for piece in pieces)
        pieces = [
            holding(p, Block((x - x.mean()) / x.std())) for p, x in zip(pieces, raw, strict=True)
        ]
        labels = [piece.label for piece in pieces]
        return train_test_split(pieces, test_size=0.2, random_state=0, stratify=labels)

    for pair in PHM_PAIRS:
        task = load("phm2009", pair, data)
        (source, _), (target, test) = windows(task.source), windows(task.target)
        task = dataclasses.replace(task, source=tuple(source))
        yield "defaults", diagnose(fit(task, target, method), test).figures()
        if method == DEFAULT_METHOD:
            model = fit(task, target, method, settings={"equal_shares": True})
            yield "equal_shares", diagnose(model, test).figures()


def label_free(data: Path, method: str) -> Rows:
    """Rank correlation of each score with accuracy, over six different runs on each target."""
    for task in _gears(data):
        runs = []
        for channel, used in itertools.product((None, 0, 1), (method, SOURCE_ONLY)):
            variant = task if channel is None else changed(task, lambda r, c=channel: sensor(r, c))
            model = fit(variant, variant.target, used)
            scores = label_free_scores(diagnose(model, variant.target).probabilities)
            runs.append({"accuracy": diagnose(model, variant.test).figures()["accuracy"]} | scores)
        accuracy = np.array([run["accuracy"] for run in runs])
        for name in scores:
            values = [run[name] for run in runs]
            rank = spearmanr(values, accuracy).statistic if np.ptp(accuracy) else np.nan
            yield name, {"accuracy": accuracy[np.argmax(values)], "rank correlation": rank}
        yield "a run at random", {"accuracy": accuracy.mean()}


STUDIES = {
    study.__name__: study
    for study in (
        speeds,
        no_speed,
        healthy_fleet,
        few_faults,
        two_classes,
        bearings,
        withheld,
        intruder,
        confirmation,
        simulated,
        udtl,
        label_free,
    )
}
