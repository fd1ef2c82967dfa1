"""Training windows kept in a temporary file, for sets that are too large for memory."""

import os
import tempfile
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import NDArray


class WindowFile:
    """A nameless file, which vanishes with its last user or with the process."""

    def __init__(self) -> None:
        # The usual temporary folder is often held in memory.
        folder = platformdirs.user_cache_path("jaxgear", ensure_exists=True)
        self.stream = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        weakref.finalize(self, self.stream.close)

    def append(self, windows: NDArray[np.float32]) -> "DiskWindows":
        """Store windows [n, channels, length]."""
        offsets = self.stream.seek(0, os.SEEK_END) + windows[0].nbytes * np.arange(len(windows))
        self.stream.write(np.ascontiguousarray(windows, np.float32).data)
        return DiskWindows(self, offsets, windows.shape[1:])


@dataclass(frozen=True, eq=False)
class DiskWindows:
    """Stands in for an array [n, channels, length]. Indexing reads the rows asked for."""

    file: WindowFile
    offsets: NDArray[np.int64]
    window_shape: tuple[int, ...]
    dtype: np.dtype[np.float32] = np.dtype(np.float32)  # noqa: RUF009

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *self.window_shape)

    def __len__(self) -> int:
        return len(self.offsets)

    def __getitem__(self, rows: slice | NDArray[Any]) -> NDArray[np.float32]:
        offsets = self.offsets[rows]
        windows = np.empty((len(offsets), *self.window_shape), np.float32)
        # Unlike a memory map, plain reads leave no pages in the process.
        for window, offset in zip(windows, offsets.tolist(), strict=True):
            self.file.stream.seek(offset)
            self.file.stream.readinto(window.data)
        return windows


def concatenate(parts: Sequence[Any], order: NDArray[Any] | None = None) -> Any:
    """Join arrays, or ``DiskWindows`` of one file without reading them, and put rows in order."""
    rows = slice(None) if order is None else order
    if not isinstance(parts[0], DiskWindows):
        return np.concatenate(parts)[rows]
    return replace(parts[0], offsets=np.concatenate([part.offsets for part in parts])[rows])
