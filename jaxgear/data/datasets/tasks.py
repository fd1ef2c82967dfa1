"""Builds a task from a data set's recordings."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

from jaxgear.data.datasets.base import Dataset, Key, MissingRecordingError, Task
from jaxgear.data.datasets.parts import Cutter
from jaxgear.data.datasets.variant import Variant
from jaxgear.data.recording import Recording
from jaxgear.errors import InputError


class Roles(NamedTuple):
    """The recordings of one class that a task is cut from."""

    source: Key
    target: Key
    test: Key


def task_keys(dataset: Dataset, task: str, variant: Variant) -> dict[str, Roles]:
    """Say which recordings a task needs, by class."""
    source, target = dataset.conditions_of(task)
    _refuse_unused_options(dataset, variant)
    return {
        label: Roles(
            Key(source, label, variant, variant.source_installation),
            Key(target, label, variant, variant.target_installation),
            Key(target, label, variant, variant.target_installation, dataset.acquisitions),
        )
        for label in dataset.classes(source, variant)
    }


def build_task(
    dataset: Dataset,
    task: str,
    variant: Variant,
    open_whole: Callable[[Key], Recording],
    *,
    simulated: bool,
) -> Task:
    """Cut the recordings that ``open_whole`` gives into source, target and test parts."""
    wanted = task_keys(dataset, task, variant)
    if variant.simulated_seconds is not None and not simulated:
        raise InputError("simulated_seconds does not apply to measured recordings. Leave it out.")
    whole, absent = _open_all(dataset, wanted, open_whole)
    classes = tuple(label for label in wanted if label not in absent)
    notices = [f"Class {label} is left out: {reason}." for label, reason in absent.items()]
    if simulated:
        notices.append(f"The recordings are simulated, not measured on the {dataset.name} rig.")
    if variant.noise_snr_db is not None:
        notices.append(f"White noise is added to the target, at {variant.noise_snr_db:g} dB SNR.")

    cut = variant.train_fraction
    training, testing = ((0.0, cut), (cut, 1.0)) if dataset.acquisitions == 1 else [(0.0, 1.0)] * 2
    cutter = Cutter()

    def parts(role: str, span: tuple[float, float], snr_db: float | None) -> tuple[Recording, ...]:
        return tuple(
            cutter.part(
                whole[getattr(roles, role)],
                *span,
                snr_db=snr_db,
                seed=(variant.noise_seed, Roles._fields.index(role), index),
            )
            for index, (label, roles) in enumerate(wanted.items())
            if label in classes
        )

    healthy = next(iter(wanted))
    return Task(
        dataset=dataset.name,
        name=task,
        classes=classes,
        healthy=healthy if healthy in classes else None,
        simulated=simulated,
        notices=tuple(notices),
        source=parts("source", training, None),
        target=parts("target", training, variant.noise_snr_db),
        test=parts("test", testing, variant.noise_snr_db),
    )


def _refuse_unused_options(dataset: Dataset, variant: Variant) -> None:
    used = {"noise_snr_db", "noise_seed", "simulated_seconds", *dataset.options}
    if dataset.acquisitions == 1:
        used.add("train_fraction")
    for field in dataclasses.fields(variant):
        if field.name not in used and getattr(variant, field.name) != field.default:
            raise InputError(
                f"The option {field.name} does not apply to these {dataset.name} recordings. "
                "Leave it out."
            )


def _open_all(
    dataset: Dataset, wanted: dict[str, Roles], open_whole: Callable[[Key], Recording]
) -> tuple[dict[Key, Recording], dict[str, str]]:
    """Open every recording once, and give the reason for each class that has to be left out."""
    whole: dict[Key, Recording] = {}
    missing: dict[Key, str] = {}
    for key in dict.fromkeys(key for roles in wanted.values() for key in roles):
        try:
            whole[key] = open_whole(key)
        except MissingRecordingError as error:
            missing[key] = str(error)
    absent = {key.label: reason for key, reason in missing.items()}
    if missing and (not dataset.classes_may_be_absent or len(wanted) - len(absent) < 2):
        conditions = [key.condition for key in missing]
        worst = max(conditions, key=conditions.count)
        reasons = [reason for key, reason in missing.items() if key.condition == worst]
        others = f", with {len(reasons) - 1} more" if len(reasons) > 1 else ""
        raise InputError(
            f"{dataset.name} lacks recordings of condition {worst}: {reasons[0]}{others}. "
            f"{dataset.how_to_get}"
        )
    return whole, absent
