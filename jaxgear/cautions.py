"""Compares a diagnosed recording with the training recordings."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

from jaxgear.diagnosis import Diagnosis
from jaxgear.inputs import match
from jaxgear.runs import Run

SPEED_RATIO = 1.2
LEVEL_RATIO = 4.0


def reviewed(diagnosis: Diagnosis, run: Run, assumptions: Sequence[str]) -> Diagnosis:
    """Add the reasons to doubt a diagnosis, and whether training has met the recording."""
    seen = (item.name for item in run.training if item.fingerprint == diagnosis.fingerprint)
    doubts = [doubt for check in (_condition, _speed, _levels) for doubt in check(diagnosis, run)]
    if silent := len(diagnosis.windows) - diagnosis.counted_windows:
        doubts.append(
            f"A channel is constant in {silent} of {len(diagnosis.windows)} windows, which do not "
            "count toward the diagnosis. Check the sensor and its cable."
        )
    return dataclasses.replace(
        diagnosis, seen_in_training=next(seen, None), warnings=(*assumptions, *doubts)
    )


def _condition(diagnosis: Diagnosis, run: Run) -> Iterator[str]:
    if diagnosis.as_target and diagnosis.condition and not match(diagnosis.condition, [run.target]):
        yield (
            f"Condition {diagnosis.condition} was not in training, so it is treated as the "
            f"target, {run.target}."
        )


def _speed(diagnosis: Diagnosis, run: Run) -> Iterator[str]:
    speeds = [
        item.rpm
        for item in run.training
        if item.rpm and (not run.adapted or (item.condition == run.target) == diagnosis.as_target)
    ]
    if not speeds or not diagnosis.rpm:
        return
    if not min(speeds) / SPEED_RATIO <= diagnosis.rpm <= max(speeds) * SPEED_RATIO:
        usual = " to ".join(dict.fromkeys(f"{rpm:.0f}" for rpm in (min(speeds), max(speeds))))
        where = f"the target condition, {run.target}" if diagnosis.as_target else "training"
        yield (
            f"The speed, {diagnosis.rpm:.0f} rpm, is far outside that of {where} ({usual} rpm). "
            "Give the recording's condition, or fit with this speed as the target."
        )


def _levels(diagnosis: Diagnosis, run: Run) -> Iterator[str]:
    trained = np.array([item.levels for item in run.training]).T
    for name, level, usual in zip(diagnosis.channels, diagnosis.levels, trained, strict=True):
        if not usual.min() / LEVEL_RATIO <= level <= usual.max() * LEVEL_RATIO:
            yield (
                f"The level of channel {name}, {level:.3g}, is far outside that of training "
                f"({usual.min():.3g} to {usual.max():.3g}). Check the sensor and its unit."
            )
