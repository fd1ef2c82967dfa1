"""Cuts a recording into windows of so many revolutions, or so many seconds."""

import itertools
import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from jaxgear.data.recording import Recording
from jaxgear.data.windows import SampleBuffer, too_short
from jaxgear.errors import InputError
from jaxgear.fusion import COMPILER_OPTIONS
from jaxgear.methods.speed_aware.layout import (
    LONGEST_WINDOW,
    SHORTEST_SHARE,
    TRAINING_GAP_REVS,
    Extent,
    Layout,
)
from jaxgear.signal._speed import refine_rpm
from jaxgear.signal.tachometer import find_pulses

MARKS_PER_REV = 16
_CHUNK = 1 << 18
_BATCH = 8
_FEWEST_SAMPLES_PER_REV = 8


class _NoPulses(InputError):
    """The tachometer gives no speed anywhere in a recording."""


class Window(NamedTuple):
    """Samples [channels, time] from ``start`` on."""

    start: int
    signal: NDArray[np.float32]
    span: float
    """The samples that a whole window takes, of which a short recording has fewer."""
    marks: NDArray[np.float64] | None = None
    """From a tachometer: where the shaft passes each of ``MARKS_PER_REV`` steps per turn."""


class Batch(NamedTuple):
    """Windows padded to one shape. The rows of ``inputs`` past ``len(start_s)`` are filler."""

    start_s: NDArray[np.float64]
    end_s: NDArray[np.float64]
    rpm: NDArray[np.float32] | None
    inputs: dict[str, NDArray[np.float32]]

    @property
    def live(self) -> NDArray[np.bool_]:
        """Whether each window varies in every channel, as one inside a dropout does not."""
        pairs = zip(self.inputs["window"], self.inputs["length"][: len(self.start_s)], strict=False)
        return np.array(
            [np.ptp(window[:, : int(length)], axis=1).all() for window, length in pairs]
        )


def measure_extent(recording: Recording) -> Extent:
    """Read the beginning of a recording for its speed, and its duration up to ample."""
    block = SampleBuffer(recording).peek(LONGEST_WINDOW)
    rate = recording.sample_rate
    shaft_hz = recording.rpm / 60 if recording.rpm else None
    if block.tacho is not None and recording.pulses_per_rev:
        times, turns = _turns(block.tacho, recording.pulses_per_rev)
        if len(times):
            shaft_hz = float(rate * turns[-1] / times[-1])
        else:
            # The shaft may start later; this raises if it never does.
            shaft_hz = rate / next(_tracked_windows(recording, 1)).span
    return Extent(
        recording.label, recording.condition, rate, block.signal.shape[1] / rate, shaft_hz
    )


def padded_size(samples: float) -> int:
    """Powers of two alone, so that few shapes are ever compiled."""
    return max(256, 1 << (math.ceil(samples) - 1).bit_length())


def stream_batches(
    recording: Recording, layout: Layout, *, training: bool = False
) -> Iterator[Batch]:
    """Yield every window in order, in batches of one padded size."""
    _check(recording, layout)
    windows = _windows(recording, layout, TRAINING_GAP_REVS if training else 0)
    for padded, alike in itertools.groupby(windows, lambda one: padded_size(one.span)):
        rows = max(1, min(_BATCH, (1 << 20) // padded))
        while group := list(itertools.islice(alike, rows)):
            alone = len(group) == 1 and group[0].start == 0
            yield _batch(group, 1 if alone else rows, padded, recording, layout)


def _check(recording: Recording, layout: Layout) -> None:
    name, channels = recording.name, len(recording.channel_names)
    if channels != layout.channels:
        raise InputError(
            f"{name}: it has {channels} channels and the model takes {layout.channels}. "
            "Choose the same sensors in every recording."
        )
    if recording.sample_rate < 2 * layout.highest_hz:
        raise InputError(
            f"{name}: sampled at {recording.sample_rate:g} Hz, it lacks frequencies that the model "
            f"uses. Record at {2 * layout.highest_hz:g} Hz or more, or fit again with "
            f"--set lowest_sample_rate={recording.sample_rate:g}."
        )
    if layout.revolutions and not (recording.pulses_per_rev or recording.rpm):
        raise InputError(
            f"{name}: the model was fitted with the shaft's speed. Give this recording's rpm or "
            "its tachometer, or fit without them."
        )


def _windows(recording: Recording, layout: Layout, gap_revs: float) -> Iterator[Window]:
    if layout.revolutions is None:
        yield from _steady_windows(recording, round(layout.seconds * recording.sample_rate))
        return
    if recording.pulses_per_rev or recording.rpm is None:
        try:
            yield from _tracked_windows(recording, layout.revolutions, gap_revs)
            return
        except _NoPulses:
            if recording.rpm is None:
                raise
    per_rev = 60 * recording.sample_rate / recording.rpm
    if not _FEWEST_SAMPLES_PER_REV <= per_rev <= LONGEST_WINDOW / layout.revolutions:
        raise InputError(
            f"{recording.name}: {recording.rpm:g} rpm is out of range for a sampling rate of "
            f"{recording.sample_rate:g} Hz. Check both."
        )
    yield from _steady_windows(
        recording, int(layout.revolutions * per_rev), int(gap_revs * per_rev)
    )


def _steady_windows(recording: Recording, span: int, gap: int = 0) -> Iterator[Window]:
    buffer = SampleBuffer(recording)
    while (signal := buffer.peek(span + gap).signal).shape[1] >= span:
        yield Window(buffer.position, signal[:, :span], span)
        buffer.advance(signal.shape[1])
    if buffer.position == 0:
        yield _only_window(recording, Window(0, signal, span))


def _only_window(recording: Recording, window: Window) -> Window:
    if window.signal.shape[1] < SHORTEST_SHARE * window.span:
        raise too_short(recording, window.signal.shape[1], window.span)
    return window


def _tracked_windows(
    recording: Recording, revolutions: int, gap_revs: float = 0
) -> Iterator[Window]:
    """Follow the tachometer, passing over the stretches in which the shaft stands still."""
    buffer, chunk, found = SampleBuffer(recording), _CHUNK, False
    steps = np.arange(revolutions * MARKS_PER_REV + 1) / MARKS_PER_REV
    while True:
        signal, tacho = buffer.peek(chunk)
        held, start = signal.shape[1], 0
        times, turns = _turns(tacho, recording.pulses_per_rev or 1)
        while len(times):
            marks = _extended(_extended(start, times, turns) + steps, turns, times) - start
            span = round(marks[-1])
            window = Window(buffer.position + start, signal[:, start : start + span], span, marks)
            if start + span > held:
                if held < chunk and not found:
                    yield _only_window(recording, window)
                    return
                break
            yield window
            start, found = min(held, start + span + int(gap_revs * span / revolutions)), True
        if held < chunk:
            break
        if start == 0 and chunk < LONGEST_WINDOW:
            chunk *= 2
        else:
            buffer.advance(start or chunk // 2)
    if not found:
        raise _NoPulses(
            f"{recording.name}: the tachometer shows no regular pulses. Check its channel and "
            "pulses_per_rev, or give the rpm instead."
        )


def _turns(
    tacho: NDArray[np.float32] | None, pulses_per_rev: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Pulse positions and the revolutions made by each, from the first. Empty if they are noise."""
    times, counts = find_pulses(np.zeros(0) if tacho is None else tacho)
    if len(times) >= 3:
        periods = np.diff(times) / np.maximum(np.diff(counts), 1)
        regular = np.median(np.abs(np.diff(np.log(periods)))) < 0.2
        if regular and np.median(periods) * pulses_per_rev >= _FEWEST_SAMPLES_PER_REV:
            return times, counts / pulses_per_rev
    return np.zeros(0), np.zeros(0)


def _extended(
    x: NDArray[np.float64] | float, known_x: NDArray[np.float64], known_y: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Interpolate, and carry on straight past both ends."""
    edge = min(4, len(known_x) - 1)
    first = (known_y[edge] - known_y[0]) / (known_x[edge] - known_x[0])
    last = (known_y[-1] - known_y[-1 - edge]) / (known_x[-1] - known_x[-1 - edge])
    beyond = first * np.minimum(x - known_x[0], 0) + last * np.maximum(x - known_x[-1], 0)
    return np.interp(x, known_x, known_y) + beyond


@partial(jax.jit, compiler_options=COMPILER_OPTIONS)
def _refined(windows: jax.Array, lengths: jax.Array, rate: float, rpm: float) -> jax.Array:
    refine = partial(refine_rpm, sample_rate=rate, nominal_rpm=rpm)
    return jax.vmap(lambda window, length: refine(window, length=length))(windows, lengths)


def _batch(
    group: list[Window], rows: int, size: int, recording: Recording, layout: Layout
) -> Batch:
    rate, count = recording.sample_rate, len(group)
    filled = group + group[-1:] * (rows - count)
    windows = np.zeros((rows, layout.channels, size), np.float32)
    for row, window in zip(windows, filled, strict=True):
        row[:, : window.signal.shape[1]] = window.signal
    lengths = np.array([window.signal.shape[1] for window in filled], np.float32)
    inputs, rpm = {"window": windows, "length": lengths}, None
    if layout.revolutions:
        if group[0].marks is not None:
            marks = np.array([window.marks for window in filled])
        else:
            speeds = np.full(rows, recording.rpm, np.float32)
            if layout.refine_rpm:
                speeds = np.asarray(_refined(windows, lengths, rate, recording.rpm))
            per_rev = 60 * rate / speeds
            steps = np.arange(layout.revolutions * MARKS_PER_REV + 1) / MARKS_PER_REV
            marks = per_rev[:, None] * steps
        inputs["marks"] = marks.astype(np.float32)
        rpm = (60 * rate * layout.revolutions / marks[:count, -1]).astype(np.float32)
    starts = np.array([window.start for window in group])
    return Batch(starts / rate, (starts + lengths[:count].astype(int)) / rate, rpm, inputs)
