"""Draws the training windows' features from the recordings, in bounded memory."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxgear.data.recording import Recording
from jaxgear.errors import InputError
from jaxgear.methods.base import FitRequest
from jaxgear.methods.speed_aware.clusters import Floats, Integers
from jaxgear.methods.speed_aware.layout import Layout
from jaxgear.methods.speed_aware.views import features
from jaxgear.methods.speed_aware.windows import stream_batches

_WINDOWS_PER_DOMAIN = 2000


class Sample(NamedTuple):
    """One row per training window."""

    features: Floats
    rpm: Floats
    """1 where speed is not used."""
    recordings: Integers
    conditions: Integers
    """0 for the target, and from 1 in the order of ``source_conditions``."""
    labels: Integers
    """-1 where unlabelled."""

    @property
    def in_target(self) -> NDArray[np.bool_]:
        return self.conditions == 0


def source_conditions(request: FitRequest) -> list[str]:
    """The labelled conditions other than the target's. One without a name is empty."""
    target = {recording.condition for recording in request.target if recording.condition}
    return sorted({recording.condition or "" for recording in request.source} - target)


def draw_sample(request: FitRequest, layout: Layout) -> Sample:
    """Take windows evenly from all of each recording, and equally from long and short ones."""
    chosen = _share_out(request.target, _WINDOWS_PER_DOMAIN)
    for name in request.classes:
        own = [recording for recording in request.source if recording.label == name]
        chosen += _share_out(own, _WINDOWS_PER_DOMAIN // len(request.classes) + 1)
    numbers = {name: number for number, name in enumerate(source_conditions(request), 1)}
    parts = []
    for index, (recording, quota) in enumerate(chosen):
        rows, rpm = spread_features(recording, layout, quota)
        if not recording.pulses_per_rev:
            rpm[:] = np.median(rpm)  # The speed is steady, so a stray estimate is an error.
        label = -1 if recording.label is None else request.classes.index(recording.label)
        condition = 0 if label < 0 else numbers.get(recording.condition or "", 0)
        facts = (np.full(len(rows), fact) for fact in (index, condition, label))
        parts.append(Sample(rows, rpm, *facts))
        request.progress("Analysing recordings", index + 1, len(chosen))
    return Sample(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def _share_out(recordings: Sequence[Recording], windows: int) -> list[tuple[Recording, int]]:
    """Give each recording its quota; if they outnumber the windows, some get none."""
    kept = np.sort(np.random.default_rng(0).permutation(len(recordings))[:windows])
    return [(recordings[index], windows // len(kept)) for index in kept.tolist()]


def spread_features(recording: Recording, layout: Layout, quota: int) -> tuple[Floats, Floats]:
    """The features and speeds of at most ``quota`` evenly spaced windows that are not silent."""
    kept: list[tuple[np.ndarray, float]] = []
    stride, seen = 1, 0
    for batch in stream_batches(recording, layout, training=True):
        live = np.flatnonzero(batch.live)
        chosen = [
            (seen + offset, row) for offset, row in enumerate(live) if (seen + offset) % stride == 0
        ]
        seen += len(live)
        if not chosen:
            continue
        rows = np.asarray(features(batch.inputs, layout, float(recording.sample_rate)))
        for number, row in chosen:
            if number % stride == 0:
                kept.append((rows[row].astype(float), 1.0 if batch.rpm is None else batch.rpm[row]))
            if len(kept) > quota:
                kept, stride = kept[::2], 2 * stride
    if not kept:
        raise InputError(f"{recording.name}: the signal is constant. Check the sensor and channel.")
    return np.stack([row for row, _ in kept]), np.array([rpm for _, rpm in kept], float)
