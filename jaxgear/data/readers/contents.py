"""What a format's reader hands over: columns that can be streamed, and the facts beside them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxgear.data.recording import MAX_CHANNELS
from jaxgear.errors import InputError

BLOCK_SAMPLES = 1 << 18
MAX_SAMPLES = 1 << 34
MAX_STREAMED_BYTES = 1 << 39
MAX_LOADED_BYTES = 1 << 32
MAX_COMPRESSION_RATIO = 250
_RATIO_APPLIES_FROM_BYTES = 1 << 26

Pieces = Callable[[], Iterable[NDArray[Any]]]


@dataclass(frozen=True)
class Column:
    """One series in a file. ``length`` is None where only reading to the end would tell."""

    name: str
    length: int | None = None
    unit: str = ""
    numeric: bool = True
    clock: bool = False
    """The values are seconds on a clock, which may wrap at the hour."""


@dataclass
class Contents:
    """An open file. Messages raised while it is open get the file's name put in front."""

    columns: list[Column] = field(default_factory=list)
    facts: dict[str, float | str] = field(default_factory=dict)
    """Single values by name. A name that starts like a column's belongs to that column."""
    _pieces: list[Pieces] = field(default_factory=list)

    def read(self, indices: Sequence[int]) -> Iterator[NDArray[np.float64]]:
        """Stream equally long columns, as arrays [len(indices), time]."""
        streams = [_even_pieces(self._pieces[index]()) for index in indices]
        for pieces in zip(*streams, strict=True):
            with np.errstate(invalid="ignore"):
                block = np.array(pieces, np.float64)
            yield block

    def add_column(self, column: Column, pieces: Pieces) -> None:
        if (column.length or 0) > MAX_SAMPLES:
            raise InputError(
                f"{column.name} has {column.length:,} samples, past the limit of "
                f"{MAX_SAMPLES:,}; split the recording"
            )
        self.columns.append(column)
        self._pieces.append(pieces)

    def add_fact(self, name: str, value: Any) -> None:
        """Keep ``value`` if it is a single number or text."""
        if isinstance(value, np.ndarray | np.generic) and value.size == 1:
            value = value.item()
        if isinstance(value, bytes):
            value = value.decode(errors="replace")
        if isinstance(value, str | int | float):
            self.facts[name] = value

    def add_array(self, name: str, array: Any, unit: str = "") -> None:
        """Add anything with a shape, a dtype and slicing. Its longest axis is time."""
        long_axes = [axis for axis, size in enumerate(array.shape) if size != 1]
        if 0 in array.shape or len(long_axes) > 2:
            return
        if array.dtype.names:
            for part in array.dtype.names:
                self.add_array(f"{name}.{part}" if name else part, _Field(array, part))
        elif not long_axes:
            self.add_fact(name, np.asarray(array[()]))
        elif array.dtype.kind in "biufmM":
            time_axis = max(long_axes, key=lambda axis: array.shape[axis])
            length = array.shape[time_axis]
            count = int(np.prod(array.shape, dtype=object)) // length
            for channel in range(count if count <= MAX_CHANNELS else 0):
                index = [channel if axis in long_axes else 0 for axis in range(len(array.shape))]
                title = f"{name}.{channel}" if name and count > 1 else name
                column = Column(title, length, unit, clock=array.dtype.kind in "mM")
                self.add_column(column, partial(_slices, array, index, time_axis))


def check_size(size: int, stored: int, limit: int) -> None:
    """Refuse data that unpacks to ``size`` bytes from ``stored``, before any is unpacked."""
    if size > limit:
        raise InputError(
            f"it holds {size / 2**20:,.0f} MiB, past this format's limit of {limit / 2**20:,.0f} "
            "MiB; split it into smaller files"
        )
    if size > max(_RATIO_APPLIES_FROM_BYTES, MAX_COMPRESSION_RATIO * stored):
        raise InputError(
            f"it unpacks to {size / 2**20:,.0f} MiB, past the limit of {MAX_COMPRESSION_RATIO} "
            "times its stored size; check that it holds a measurement, and save it uncompressed"
        )


class _Field:
    """One field of an array of records, read only when sliced."""

    def __init__(self, records: Any, name: str) -> None:
        self.records, self.name = records, name
        self.dtype, self.shape = records.dtype[name], records.shape

    def __getitem__(self, index: Any) -> Any:
        return self.records[index][self.name]


def _slices(array: Any, index: list[Any], time_axis: int) -> Iterator[NDArray[Any]]:
    for start in range(0, array.shape[time_axis], BLOCK_SAMPLES):
        part = slice(start, start + BLOCK_SAMPLES)
        yield array[(*index[:time_axis], part, *index[time_axis + 1 :])]


def _even_pieces(pieces: Iterable[NDArray[Any]]) -> Iterator[NDArray[Any]]:
    """Cut and join pieces to one size, so that columns stored differently stay in step."""
    held: list[NDArray[Any]] = []
    count, origin = 0, None
    for piece in pieces:
        if piece.dtype.kind in "mM" and piece.size:
            origin = piece[0] if origin is None else origin
            piece = (piece - origin) / np.timedelta64(1, "s")
        while piece.size:
            part, piece = piece[: BLOCK_SAMPLES - count], piece[BLOCK_SAMPLES - count :]
            held.append(part)
            count += len(part)
            if count == BLOCK_SAMPLES:
                yield np.concatenate(held)
                held, count = [], 0
    if held:
        yield np.concatenate(held)
