"""Statistics gathered while a recording streams past, and a summary of any file."""

import hashlib
import math
import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxgear.data.readers.formats import open_file
from jaxgear.data.readers.roles import Role
from jaxgear.data.readers.survey import ColumnChoice, Survey
from jaxgear.data.recording import Recording, check_settings, to_float32
from jaxgear.errors import InputError

DROPOUT_SAMPLES = 32
_MIN_CLIPPED_SAMPLES = 5


class ChannelStatistics:
    """Each channel's statistics over all the blocks added, in the file's units."""

    def __init__(self) -> None:
        self.count = 0
        self._origin: Any = 0.0
        self._sums: Any = 0.0
        self._peak: Any = 0.0

    def add(self, signal: ArrayLike) -> None:
        """Take in the next samples, shaped [channels, time]."""
        values = np.array(signal, np.float64, ndmin=2)
        if not values.size:
            return
        self._peak = np.maximum(self._peak, np.maximum(values.max(axis=1), -values.min(axis=1)))
        # Powers are summed about a point near the mean, so that an offset costs no precision.
        if not self.count:
            self._origin = values.mean(axis=1)
        values -= self._origin[:, None]
        squares = values * values
        pairs = ((squares, values), (squares, squares))
        higher = [np.einsum("ct,ct->c", *pair) for pair in pairs]
        self._sums += np.stack([values.sum(axis=1), squares.sum(axis=1), *higher])
        self.count += values.shape[1]

    @property
    def mean(self) -> NDArray[np.float64]:
        return self._origin + self._sums[0] / self.count

    @property
    def std(self) -> NDArray[np.float64]:
        first, second = self._sums[:2] / self.count
        return np.sqrt(np.maximum(second - first**2, 0))

    @property
    def rms(self) -> NDArray[np.float64]:
        """The root mean square of the samples as stored, any offset included."""
        return np.hypot(self.mean, self.std)

    @property
    def peak(self) -> NDArray[np.float64]:
        """The largest absolute value."""
        return self._peak

    @property
    def kurtosis(self) -> NDArray[np.float64]:
        """3 for Gaussian noise, and NaN for a constant channel."""
        first, second, third, fourth = self._sums / self.count
        central = fourth - 4 * first * third + 6 * first**2 * second - 3 * first**4
        return central / np.where(self.std > 0, self.std**4, np.nan)


class Fingerprint:
    """Recognises a recording under another name, format, unit or number of digits.

    It hashes what these leave alone: the length, where the extremes lie, and whether the signal
    rises or falls at chosen samples. It is no checksum: a copy with a small edit may match.
    """

    _DENSE_SAMPLES = 2048
    _STRIDE = 61

    def __init__(self) -> None:
        self._hash = hashlib.sha256()
        self._count = 0
        self._last: NDArray[np.float32] | None = None
        self._extremes: dict[tuple[int, int], tuple[float, int]] = {}

    def add(self, signal: ArrayLike) -> None:
        """Take in the next samples, shaped [channels, time]."""
        values = np.atleast_2d(to_float32(signal))
        if not values.size:
            return
        start, stop = self._count, self._count + values.shape[1]
        sparse = max(start, self._DENSE_SAMPLES)
        dense = np.arange(start, min(stop, self._DENSE_SAMPLES))
        at = (
            np.append(dense, np.arange(sparse + -sparse % self._STRIDE, stop, self._STRIDE)) - start
        )
        before = values[:, at - 1]
        if at.size and at[0] == 0:
            before[:, 0] = values[:, 0] if self._last is None else self._last
        self._hash.update(np.sign(values[:, at] - before).astype(np.int8).T.tobytes())
        for channel, row in enumerate(values):
            for sign, index in ((1, int(row.argmax())), (-1, int(row.argmin()))):
                if sign * row[index] > self._extremes.get((channel, sign), (-math.inf,))[0]:
                    self._extremes[channel, sign] = (sign * row[index], start + index)
        self._count, self._last = stop, values[:, -1].copy()

    def hexdigest(self) -> str:
        final = self._hash.copy()
        final.update(repr([self._count, *(at for _, at in self._extremes.values())]).encode())
        return final.hexdigest()


def fingerprint(recording: Recording) -> str:
    """The `Fingerprint` of a whole recording."""
    accumulator = Fingerprint()
    for block in recording.blocks():
        accumulator.add(block.signal)
    return accumulator.hexdigest()


class SignalDefects:
    """Finds clipping and dropouts in one channel."""

    def __init__(self) -> None:
        self.missing = 0
        self._outermost: dict[int, Counter[float]] = {1: Counter(), -1: Counter()}
        self._runs: Counter[float] = Counter()
        self._run_samples: Counter[float] = Counter()
        self._open_run = (math.nan, 0)

    def add(self, values: NDArray[np.float32]) -> None:
        """Take in the next samples, shaped [time]."""
        known = values[np.isfinite(values)]
        self.missing += len(values) - len(known)
        if not known.size:
            return
        for sign, counts in self._outermost.items():
            outward = sign * known
            top = outward.max()
            for level in (top, outward.max(where=outward < top, initial=-np.inf)):
                counts[float(level)] += int(np.count_nonzero(outward == level))
            self._outermost[sign] = Counter(dict(sorted(counts.items())[-2:]))
        starts = np.flatnonzero(np.append(True, known[1:] != known[:-1]))
        lengths = np.diff(starts, append=len(known))
        if known[0] == self._open_run[0]:
            lengths[0] += self._open_run[1]
        else:
            self._count_run(*self._open_run)
        for index in np.flatnonzero(lengths[:-1] >= DROPOUT_SAMPLES):
            self._count_run(float(known[starts[index]]), int(lengths[index]))
        self._open_run = (float(known[-1]), int(lengths[-1]))

    @property
    def clipped(self) -> int:
        """How many samples lie on a rail."""
        return sum(self._rails().values())

    @property
    def dropouts(self) -> tuple[int, int]:
        """How many flat stretches lie off the rails, and how many samples they hold."""
        rails = self._rails()
        runs = [
            (self._runs[level], n) for level, n in self._run_samples.items() if level not in rails
        ]
        level, length = self._open_run
        if length >= DROPOUT_SAMPLES and level not in rails:
            runs.append((1, length))
        return sum(count for count, _ in runs), sum(samples for _, samples in runs)

    def _rails(self) -> dict[float, int]:
        """Extreme levels where samples pile up. An unclipped signal thins out toward them."""
        rails = {}
        for sign, counts in self._outermost.items():
            if len(counts) == 2:
                (_, inner), (level, outer) = sorted(counts.items())
                if level and inner and outer >= max(_MIN_CLIPPED_SAMPLES, 3 * inner):
                    rails[sign * level] = outer
        return rails

    def _count_run(self, level: float, length: int) -> None:
        if length >= DROPOUT_SAMPLES:
            self._runs[level] += 1
            self._run_samples[level] += length


@dataclass(frozen=True)
class ColumnSummary:
    """One column of a file. None stands for what is unknown, or does not apply to its role."""

    number: int
    name: str
    role: Role
    unit: str
    samples: int | None = None
    sample_rate: float | None = None
    duration_s: float | None = None
    mean: float | None = None
    rms: float | None = None
    peak: float | None = None
    kurtosis: float | None = None
    missing: int = 0
    """Samples that are empty, NaN or infinite. The statistics leave them out."""
    clipped: int = 0
    """Samples on a rail."""
    dropouts: int = 0
    """Stretches of at least `DROPOUT_SAMPLES` equal samples."""
    dropout_samples: int = 0


@dataclass(frozen=True)
class FileSummary:
    """A file's columns. The rate, length and speed are those of its first vibration column."""

    path: str
    columns: tuple[ColumnSummary, ...]
    samples: int | None
    sample_rate: float | None
    duration_s: float | None
    rpm: float | None
    """As given, or as the file states it."""
    pulse_rate_hz: float | None
    measured_rpm: float | None
    """From the tachometer, where its pulses per revolution are known."""
    notes: tuple[str, ...]
    """What a diagnosis of this file would still need, and any gaps in its time column."""


def inspect_file(
    path: str | os.PathLike[str],
    *,
    channels: Any = None,
    sample_rate: float | None = None,
    rpm: float | None = None,
    tacho: ColumnChoice | None = None,
    pulses_per_rev: float | None = None,
) -> FileSummary:
    """Describe every column of a file. The options are `open_recording`'s, and none is needed."""
    name = os.fspath(path)
    check_settings(name, sample_rate=sample_rate, rpm=rpm, pulses_per_rev=pulses_per_rev)
    notes = []
    with open_file(Path(path)) as contents:
        survey = Survey(contents, Path(path).stem)
        pulses = survey.find_tachometer(tacho, wanted=len(survey.having("tachometer")) == 1)
        roles = ["tachometer" if n == pulses else role for n, role in enumerate(survey.roles)]
        try:
            main = survey.choose_channels(channels, pulses)[0]
        except InputError as error:
            if channels:
                raise
            notes.append(str(error))
            main = roles.index("vibration") if "vibration" in roles else 0
        rates: list[float | None] = []
        for index in range(len(roles)):
            try:
                rates.append(survey.sample_rate(index, sample_rate))
            except InputError as error:
                rates.append(None)
                notes += [str(error)] if index == main else []
        meters = {
            index: _Meter(counts_pulses=index == pulses)
            for index, role in enumerate(roles)
            if role not in ("time", "index", "other")
        }
        for index in survey.having("time"):
            if gaps := sum(_count_gaps(block[0]) for block in contents.read([index])):
                notes.append(f"time column {survey.names[index]} skips samples in {gaps} place(s)")
        for group in survey.groups_of_equal_length():
            indices = [index for index in group if index in meters]
            for block in contents.read(indices) if indices else ():
                for index, values in zip(indices, to_float32(block), strict=True):
                    meters[index].add(values)
        rpm = rpm or survey.rpm(main)

    columns = tuple(
        ColumnSummary(index, survey.names[index], role, survey.columns[index].unit, **measured)
        for index, role in enumerate(roles)
        for measured in [meters[index].results(role, rates[index]) if index in meters else {}]
    )
    pulse_rate = measured_rpm = None
    if pulses is not None and pulses in meters:
        pulse_rate = meters[pulses].pulse_rate(rates[pulses])
        pulses_per_rev = pulses_per_rev or survey.pulses_per_rev(pulses)
        if not pulses_per_rev:
            notes.append(f"give --pulses-per-rev to get the speed from tachometer column {pulses}")
        elif pulse_rate:
            measured_rpm = 60 * pulse_rate / pulses_per_rev
        elif rates[pulses]:
            notes.append(f"column {pulses} holds too few pulses to give the speed; check --tacho")
    first = columns[main]
    timing = (first.samples, rates[main], first.duration_s)
    return FileSummary(name, columns, *timing, rpm, pulse_rate, measured_rpm, tuple(notes))


def _count_gaps(times: NDArray[np.float64]) -> int:
    """Long steps among even ones. A long step beside one of zero is only rounding."""
    steps = np.diff(times[np.isfinite(times)])
    if len(steps) < 3:
        return 0
    neighbours = np.minimum(steps[:-2], steps[2:])
    return int(
        np.count_nonzero((neighbours > 0) & (steps[1:-1] > 2.5 * np.maximum(steps[:-2], steps[2:])))
    )


class _Meter:
    """Everything that `inspect_file` measures on one column."""

    _PULSE_SPAN_SAMPLES = 1 << 21

    def __init__(self, counts_pulses: bool) -> None:
        self._statistics, self._defects = ChannelStatistics(), SignalDefects()
        self._counts_pulses = counts_pulses
        self._held: list[NDArray[np.float32]] = []
        self._periods = self._span = 0.0

    def add(self, values: NDArray[np.float32]) -> None:
        self._statistics.add(values[np.isfinite(values)])
        self._defects.add(values)
        if self._counts_pulses:
            self._held.append(np.nan_to_num(values, posinf=0, neginf=0))
            if sum(map(len, self._held)) >= self._PULSE_SPAN_SAMPLES:
                self._count_pulses()

    def pulse_rate(self, sample_rate: float | None) -> float | None:
        self._count_pulses()
        return sample_rate * self._periods / self._span if sample_rate and self._span else None

    def results(self, role: Role, sample_rate: float | None) -> dict[str, Any]:
        samples = self._statistics.count + self._defects.missing
        results: dict[str, Any] = {
            "samples": samples,
            "sample_rate": sample_rate,
            "duration_s": samples / sample_rate if sample_rate else None,
            "missing": self._defects.missing,
        }
        for name in ("mean", "rms", "peak", "kurtosis") if self._statistics.count else ():
            value = float(getattr(self._statistics, name)[0])
            results[name] = value if math.isfinite(value) else None
        if role in ("vibration", "constant"):
            results["clipped"] = self._defects.clipped
            results["dropouts"], results["dropout_samples"] = self._defects.dropouts
        return results

    def _count_pulses(self) -> None:
        from jaxgear.signal.tachometer import find_pulses

        times, counts = find_pulses(np.concatenate(self._held) if self._held else [])
        self._held = []
        if len(times) > 1:
            self._periods += float(counts[-1])
            self._span += float(times[-1] - times[0])
