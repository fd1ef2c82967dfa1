"""The answers for all windows of one recording, kept on disk once they are many."""

import tempfile
import weakref
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from jaxgear.methods.base import WindowScores

SPOOL_BYTES = 2**21
CHUNK_WINDOWS = 4096


class Window(NamedTuple):
    """The answer for one stretch of a recording. A ``novelty`` above 1 is unfamiliar."""

    start_s: float
    end_s: float
    label: str
    probabilities: dict[str, float]
    novelty: float


class Timeline(Sequence[Window]):
    """A sequence of windows whose length does not set the memory needed."""

    def __init__(self, classes: Sequence[str]) -> None:
        self.classes = tuple(classes)
        self._row = np.dtype(
            [
                ("start_s", "f8"),
                ("end_s", "f8"),
                ("probabilities", "f4", (len(classes),)),
                ("novelty", "f4"),
            ]
        )
        self._length = 0
        self._spool = tempfile.SpooledTemporaryFile(SPOOL_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._spool.close)

    def extend(self, scores: WindowScores) -> None:
        """Append the next windows."""
        rows = np.empty(len(scores.start_s), self._row)
        for name in self._row.names or ():
            rows[name] = getattr(scores, name)
        self._spool.seek(self._length * self._row.itemsize)
        self._spool.write(rows.tobytes())
        self._length += len(rows)

    def chunks(self) -> Iterator[NDArray[np.void]]:
        """Yield record arrays of ``start_s``, ``end_s``, ``probabilities`` and ``novelty``."""
        for start in range(0, self._length, CHUNK_WINDOWS):
            yield self._read(start, CHUNK_WINDOWS)

    def column(self, name: str) -> NDArray[Any]:
        """Read one field of all windows into memory."""
        values = np.empty(self._length, self._row[name])
        for index, rows in enumerate(self.chunks()):
            values[index * CHUNK_WINDOWS :][: len(rows)] = rows[name]
        return values

    def thinned(self, limit: int) -> NDArray[np.void]:
        """Merge neighbouring windows into at most ``limit`` rows that hold their means."""
        size = -(-self._length // limit)
        merged = np.empty(-(-self._length // size), self._row)
        for index in range(len(merged)):
            rows = self._read(index * size, size)
            means = rows["probabilities"].mean(axis=0), rows["novelty"].mean()
            merged[index] = (rows["start_s"][0], rows["end_s"][-1], *means)
        return merged

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Window]:
        for rows in self.chunks():
            yield from self._windows(rows)

    @overload
    def __getitem__(self, index: int) -> Window: ...
    @overload
    def __getitem__(self, index: slice) -> list[Window]: ...
    def __getitem__(self, index: int | slice) -> Window | list[Window]:
        if isinstance(index, slice):
            return [self[position] for position in range(self._length)[index]]
        return next(self._windows(self._read(range(self._length)[index], 1)))

    def __repr__(self) -> str:
        return f"<Timeline of {self._length} windows>"

    def _read(self, start: int, count: int) -> NDArray[np.void]:
        self._spool.seek(start * self._row.itemsize)
        return np.frombuffer(self._spool.read(count * self._row.itemsize), self._row)

    def _windows(self, rows: NDArray[np.void]) -> Iterator[Window]:
        best = rows["probabilities"].argmax(axis=1).tolist()
        # Rounding drops digits that float32 never held, which halves the size of the JSON.
        columns = (rows[name].astype(float).round(7).tolist() for name in self._row.names or ())
        for index, start_s, end_s, shares, novelty in zip(best, *columns, strict=True):
            probabilities = dict(zip(self.classes, shares, strict=True))
            yield Window(start_s, end_s, self.classes[index], probabilities, novelty)
