"""Drawing a task's training and test windows."""

import dataclasses
import hashlib
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxgear.data.datasets import Task
from jaxgear.data.disk_windows import DiskWindows, WindowFile, concatenate
from jaxgear.data.recording import Recording
from jaxgear.errors import InputError

__all__ = ["Protocol", "WindowSplit", "draw_windows"]

MOST_BYTES_IN_MEMORY = 2**28
"""Above this, each condition's unlabelled windows stay on disk and are streamed in training."""
_PIECE = 4096


@dataclass(frozen=True)
class Protocol:
    """How many windows are drawn from a task's recordings, and of what form."""

    window_length: int = 1024
    """Samples in a window, after any resampling."""
    labels: int = 80
    """Labelled source windows per class. Training windows may overlap each other."""
    unlabelled: int = 300
    """Unlabelled training windows per class and condition."""
    test_windows: int = 300
    """The most test windows per class. They never overlap, so a short recording gives fewer."""
    channels: int = 1
    """Use the first so many accelerometers."""
    sample_rate: float | None = None
    """Resample to this rate in Hz, instead of keeping the data set's own."""

    def __post_init__(self) -> None:
        for name, value in dataclasses.asdict(self).items():
            if value is not None and not 0 < value < np.inf:
                raise InputError(f"{name} must be positive, not {value}.")


@dataclass(frozen=True)
class WindowSplit:
    """Raw windows [n, channels, length], and labels that index the task's classes."""

    source: NDArray[np.float32]
    source_labels: NDArray[np.int32]
    source_unlabelled: NDArray[np.float32] | DiskWindows
    target: NDArray[np.float32] | DiskWindows
    """Shuffled, so that a window's position says nothing of its class."""
    target_labels: NDArray[np.int32]
    """Only for the upper bound that trains on them."""
    test: NDArray[np.float32]
    test_labels: NDArray[np.int32]
    sample_rate: float

    def fingerprint(self) -> str:
        """Hash the content: equal for the same data and draw, wherever the files lie."""
        digest = hashlib.sha256()
        for field in dataclasses.fields(self):
            values = getattr(self, field.name)
            values = values if isinstance(values, DiskWindows) else np.atleast_1d(values)
            digest.update(repr(values.shape).encode())
            for start in range(0, len(values), _PIECE):
                digest.update(np.ascontiguousarray(values[start : start + _PIECE]).data)
        return digest.hexdigest()


def draw_windows(task: Task, protocol: Protocol, seed: int) -> WindowSplit:
    """Draw training windows at random, and test windows that are the same for every seed."""
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    rate = float(protocol.sample_rate or task.source[0].sample_rate)
    length = protocol.window_length
    drawn: dict[str, list[Any]] = defaultdict(list)
    pool_size = protocol.unlabelled * len(task.target)
    on_disk = 4 * pool_size * protocol.channels * length > MOST_BYTES_IN_MEMORY
    file = WindowFile() if on_disk else None
    # Each set has its own random stream, so changing one count leaves the other sets alone.
    labelled, unlabelled, target, shuffle = np.random.default_rng(seed).spawn(4)

    # Class by class, because a file's training and test parts then cost one read.
    for source_part, target_part, test_part in zip(
        task.source, task.target, task.test, strict=True
    ):
        signal = _samples(source_part, protocol, rate)
        drawn["source"].append(_at_random(signal, length, protocol.labels, labelled))
        drawn["unlabelled"].append(
            _at_random(signal, length, protocol.unlabelled, unlabelled, file)
        )
        signal = _samples(target_part, protocol, rate)
        drawn["target"].append(_at_random(signal, length, protocol.unlabelled, target, file))
        signal = _samples(test_part, protocol, rate)
        drawn["test"].append(_disjoint(signal, length, protocol.test_windows))

    def labels(name: str, parts: tuple[Recording, ...]) -> NDArray[np.int32]:
        indices = np.array([task.classes.index(str(part.label)) for part in parts], np.int32)
        return np.repeat(indices, [len(windows) for windows in drawn[name]])

    order = shuffle.permutation(pool_size)
    return WindowSplit(
        source=np.concatenate(drawn["source"]),
        source_labels=labels("source", task.source),
        source_unlabelled=concatenate(drawn["unlabelled"], shuffle.permutation(pool_size)),
        target=concatenate(drawn["target"], order),
        target_labels=labels("target", task.target)[order],
        test=np.concatenate(drawn["test"]),
        test_labels=labels("test", task.test),
        sample_rate=rate,
    )


def _samples(recording: Recording, protocol: Protocol, rate: float) -> NDArray[np.float32]:
    from jaxgear.signal.resampling import resample

    if protocol.channels > len(recording.channel_names):
        raise InputError(
            f"{recording.name} has {len(recording.channel_names)} accelerometer(s), "
            f"not {protocol.channels}. Ask for fewer channels."
        )
    pieces = [block.signal[: protocol.channels] for block in recording.blocks()]
    length = int(sum(piece.shape[1] for piece in pieces) * rate / recording.sample_rate)
    if length < protocol.window_length:
        raise InputError(
            f"{recording.name} has {length} samples at {rate:g} Hz, fewer than one window of "
            f"{protocol.window_length}. Use a shorter window, or check that the file is whole."
        )
    return resample(np.concatenate(pieces, axis=1), recording.sample_rate, rate)


def _at_random(
    signal: NDArray[np.float32],
    length: int,
    count: int,
    random: np.random.Generator,
    file: WindowFile | None = None,
) -> Any:
    positions = signal.shape[1] - length + 1
    starts = random.choice(positions, count, replace=count > positions)
    if file is None:
        return _windows(signal, starts, length)
    pieces = np.array_split(starts, -(-count // _PIECE))
    return concatenate([file.append(_windows(signal, piece, length)) for piece in pieces])


def _disjoint(signal: NDArray[np.float32], length: int, most: int) -> NDArray[np.float32]:
    """Spread the windows over the whole part, so that they sample all of a varying speed."""
    available = signal.shape[1] // length
    count = min(most, available)
    return _windows(signal, np.arange(count) * available // count * length, length)


def _windows(
    signal: NDArray[np.float32], starts: NDArray[np.int64], length: int
) -> NDArray[np.float32]:
    return np.stack([signal[:, start : start + length] for start in starts])
