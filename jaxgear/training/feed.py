"""Brings windows to the devices: all at once if they fit, otherwise streamed with prefetching."""

import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh

from jaxgear.training import step
from jaxgear.training.batches import Batch

_CHUNK_BYTES = 2**25


class Chunk(NamedTuple):
    """One dispatch: windows on the devices, and the rows of them that each step takes."""

    data: Batch
    rows: Batch
    ends_epoch: bool


def _row_bytes(field: Any) -> int:
    return math.prod(field.shape[1:]) * field.dtype.itemsize


def fits(datasets: Sequence[Batch], mesh: Mesh) -> bool:
    """Whether the windows stay on the devices instead of being streamed."""
    fields = jax.tree.leaves(datasets)
    if any(isinstance(f, np.memmap) or not isinstance(f, np.ndarray | jax.Array) for f in fields):
        return False
    limit = (mesh.local_devices[0].memory_stats() or {}).get("bytes_limit", math.inf)
    return sum(field.nbytes for field in fields) < limit / 4


def _streamed(
    datasets: Sequence[Batch], epochs: Iterable[Sequence[Batch]], mesh: Mesh
) -> Iterator[Chunk]:
    row_bytes = sum(map(_row_bytes, jax.tree.leaves(datasets)))
    for rows in epochs:
        steps, batch_size = rows[0].source.shape
        stride = max(1, _CHUNK_BYTES // (row_bytes * batch_size))
        for start in range(0, steps, stride):
            part = jax.tree.map(operator.itemgetter(slice(start, start + stride)), list(rows))
            data = jax.tree.map(lambda f, r: np.asarray(f[r.ravel()]), list(datasets), part)
            in_order = jax.tree.map(
                lambda r: np.arange(r.size, dtype=r.dtype).reshape(r.shape), part
            )
            on_devices = step.replicate(step.stack(data), mesh)
            yield Chunk(on_devices, step.stack(in_order), start + stride >= steps)


def chunks(
    datasets: Sequence[Batch], epochs: Iterable[Sequence[Batch]], mesh: Mesh
) -> Iterator[Chunk]:
    """The dispatches for the given epochs' rows. Both sequences hold one entry per seed.

    A field that is memory-mapped, is no array but can be indexed by rows, or is too large for the
    device is read a chunk ahead of the step that needs it.
    """
    if fits(datasets, mesh):
        data = step.replicate(step.stack(datasets), mesh)
        yield from (Chunk(data, step.stack(rows), True) for rows in epochs)
        return
    source = _streamed(datasets, epochs, mesh)
    with ThreadPoolExecutor(1) as reader:
        ahead = reader.submit(lambda: next(source, None))
        while chunk := ahead.result():
            ahead = reader.submit(lambda: next(source, None))
            yield chunk
