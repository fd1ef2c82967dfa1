"""Fits a method to the selected recordings, and gathers what a run remembers of them."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from jaxgear import methods, scores
from jaxgear.data.recording import Block, Recording
from jaxgear.diagnosis import Diagnosis, scan
from jaxgear.errors import InputError
from jaxgear.metering import Meter
from jaxgear.methods.base import FitRequest, Progress
from jaxgear.opening import learn_habits, open_item
from jaxgear.runs import Run, TrainingRecording
from jaxgear.selection import Selection

HELD_BYTES = 2**29
"""Recordings stay in memory up to this total, so that a method's passes do not parse them again."""
SOURCE_REVIEW_S = 30.0
SOURCE_REVIEW_REVOLUTIONS = 100
REFERENCE_WINDOWS = 300
SCORED_WINDOWS = 5000


class Fitted(NamedTuple):
    """A run, and its diagnoses of the start of each source recording and of the target ones."""

    run: Run
    source_diagnoses: tuple[Diagnosis, ...]
    target_diagnoses: tuple[Diagnosis, ...]


def fit_run(
    selection: Selection,
    method_name: str,
    settings: Mapping[str, Any],
    seed: int,
    geometry: Mapping[str, float],
    progress: Progress,
) -> Fitted:
    """Check every recording, so that a bad one costs no training time, and then train."""
    if not 0 <= seed < 2**31:
        raise InputError(f"The seed must be from 0 to {2**31 - 1}, not {seed}.")
    adapt = method_name != methods.SOURCE_ONLY
    method_name = method_name if adapt else methods.DEFAULT_METHOD
    method: Any = methods.create(method_name, **settings)

    items = [*selection.labelled, *selection.unlabelled]
    opened = [open_item(item) for item in items]
    _check_channels(opened)
    habits = learn_habits(items, opened)
    if not adapt:
        lowest_rate = min(recording.sample_rate for recording in opened)
        opened = opened[: len(selection.labelled)]
        # The target is not learnt from, but the model must be able to take its recordings.
        if lowest_rate < min(recording.sample_rate for recording in opened):
            method = methods.create(method_name, **{"lowest_sample_rate": lowest_rate, **settings})
    held, training = zip(*_read(opened, progress), strict=True)
    source = [recording for recording in held if recording.label]
    target = [recording for recording in held if not recording.label]
    classes = selection.classes
    classifier = method.fit(FitRequest(source, target, classes, selection.healthy, seed, progress))

    notes = [*selection.notes, *_repeats(training), *classifier.notes]
    if not adapt:
        notes.append("Trained on the source alone, without adaptation.")
    reviews: list[Diagnosis] = []
    for done, (recording, original) in enumerate(zip(held, opened, strict=True)):
        progress("Diagnosing the training recordings", done, len(held))
        as_target = bool(target) and recording.condition == selection.target
        part = _start(recording, training[done].rpm) if recording.label else recording
        try:
            review = scan(classifier, classes, part, as_target=as_target)
            reviews.append(dataclasses.replace(review, recording=original))  # Frees the samples.
        except InputError as error:  # The training that is done is worth keeping.
            notes.append(str(error).replace(recording.name, training[done].name))
    on_source = tuple(review for review in reviews if review.true_label)
    on_target = tuple(review for review in reviews if not review.true_label)
    if not on_source:
        raise InputError(f"The fitted model cannot diagnose its own recordings. {notes[-1]}")

    labels = [classes.index(str(review.true_label)) for review in on_source]
    labels_per_window = np.repeat(labels, [len(review.embedding) for review in on_source])
    kept = np.random.default_rng(0).permutation(len(labels_per_window))[:REFERENCE_WINDOWS]
    run = Run(
        method=method_name,
        settings=dataclasses.asdict(method),
        seed=int(seed),
        classes=classes,
        healthy=selection.healthy,
        sources=selection.sources,
        target=selection.target,
        notes=tuple(notes),
        scores=_label_free_scores(on_target),
        geometry={name: float(order) for name, order in geometry.items()},
        habits=habits,
        training=training,
        reference_embedding=np.concatenate([review.embedding for review in on_source])[kept],
        reference_labels=labels_per_window[kept],
        classifier=classifier,
    )
    return Fitted(run, on_source, on_target)


def _check_channels(recordings: Sequence[Recording]) -> None:
    first = recordings[0]
    for other in recordings:
        ours, theirs = other.channel_names, first.channel_names
        named = not any(map(str.isdecimal, ours))
        if len(ours) != len(theirs) or (named and ours != theirs and set(ours) == set(theirs)):
            raise InputError(
                f"{other.name} gives the channels {', '.join(ours)}, but {first.name} gives "
                f"{', '.join(theirs)}. Choose the same sensors, in one order, with --channels or "
                "the manifest's channels column."
            )


def _read(
    recordings: Sequence[Recording], progress: Progress
) -> Iterator[tuple[Recording, TrainingRecording]]:
    room = HELD_BYTES
    for done, recording in enumerate(recordings):
        progress("Reading", done, len(recordings))
        meter, size = Meter(recording), 0
        blocks: list[Block] = []
        for block in meter.recording.blocks():
            size += sum(part.nbytes for part in block if part is not None)
            blocks.append(block)
            if size > room:
                blocks.clear()
        meter.finish()
        if blocks:
            room -= size
            recording = dataclasses.replace(recording, blocks=blocks.__iter__)
        yield (
            recording,
            TrainingRecording(
                name=PurePath(recording.name).name,
                condition=recording.condition,
                label=recording.label,
                duration_s=meter.duration_s,
                rpm=meter.rpm(),
                levels=meter.statistics.std.tolist(),
                fingerprint=meter.fingerprint.hexdigest(),
            ),
        )


def _repeats(training: Sequence[TrainingRecording]) -> Iterator[str]:
    def describe(item: TrainingRecording) -> str:
        return f"{item.name} ({item.label or 'target'})"

    firsts: dict[str, TrainingRecording] = {}
    for item in training:
        if (first := firsts.setdefault(item.fingerprint, item)) is not item:
            yield f"{describe(item)} has the same content as {describe(first)}. Check the list."


def _start(recording: Recording, rpm: float | None) -> Recording:
    """Enough of a recording for several windows, even on a slow shaft."""
    duration_s = max(SOURCE_REVIEW_S, SOURCE_REVIEW_REVOLUTIONS * 60 / rpm if rpm else 0)

    def blocks() -> Iterator[Block]:
        wanted = duration_s * recording.sample_rate
        for block in recording.blocks():
            yield block
            if (wanted := wanted - block.signal.shape[1]) <= 0:
                return

    return dataclasses.replace(recording, blocks=blocks)


def _label_free_scores(diagnoses: Sequence[Diagnosis]) -> dict[str, float]:
    if not diagnoses:
        return {}
    stride = -(-sum(len(item.windows) for item in diagnoses) // SCORED_WINDOWS)
    chunks = (chunk for item in diagnoses for chunk in item.windows.chunks())
    sample = [chunk["probabilities"][::stride].copy() for chunk in chunks]
    return scores.label_free_scores(np.concatenate(sample))
