"""Finds what a faulty measurement leaves in a signal, while it streams past."""

import math
from collections import Counter

import numpy as np
from numpy.typing import NDArray

DROPOUT_SAMPLES = 32
_MIN_CLIPPED_SAMPLES = 5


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


class Silences:
    """Tells which windows lie wholly inside a stretch where some channel keeps one value."""

    def __init__(self) -> None:
        self._count = 0
        self._last: NDArray[np.float32] | None = None
        self._flat_since: dict[int, int] = {}
        self._ended: list[tuple[int, int]] = []

    def add(self, signal: NDArray[np.float32]) -> None:
        """Take in the next samples, shaped [channels, time]."""
        if not signal.size:
            return
        before = signal[:, 0] if self._last is None else self._last
        for channel, row in enumerate(signal):
            repeats = np.append(row[0] == before[channel], row[1:] == row[:-1])
            # Only the ends of runs are listed, so a live signal costs almost nothing.
            edges = self._count + np.flatnonzero(np.diff(repeats, prepend=True))
            starts = np.append(self._flat_since.get(channel, 0), edges[1::2] - 1)
            ends = edges[::2]
            long = np.flatnonzero(ends - starts[: len(ends)] >= DROPOUT_SAMPLES)
            self._ended += zip(starts[long].tolist(), ends[long].tolist(), strict=True)
            final = self._count + len(row) - 1
            self._flat_since[channel] = int(starts[-1]) if repeats[-1] else final
        self._count, self._last = self._count + signal.shape[1], signal[:, -1].copy()

    def cover(self, starts: NDArray[np.float64], ends: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Judge windows, given in samples and in order. What precedes their end is forgotten."""
        stretches = [*self._ended, *((since, self._count) for since in self._flat_since.values())]
        first, last = np.reshape(stretches, (-1, 2)).T
        self._ended = [stretch for stretch in self._ended if stretch[1] > ends.max(initial=0)]
        return ((first <= starts.round()[:, None]) & (ends.round()[:, None] <= last)).any(axis=1)
