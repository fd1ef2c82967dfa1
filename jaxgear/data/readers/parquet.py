"""Apache Parquet, read in batches."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from jaxgear.data.quantities import clock_seconds
from jaxgear.data.readers.contents import (
    BLOCK_SAMPLES,
    MAX_STREAMED_BYTES,
    Column,
    Contents,
    check_size,
)


@contextmanager
def open_contents(path: Path) -> Iterator[Contents]:
    # Without a buffer size, Arrow holds a whole row group in memory.
    with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
        rows = file.metadata.num_rows
        check_size(4 * rows, path.stat().st_size, MAX_STREAMED_BYTES)
        contents = Contents()
        for field in file.schema_arrow:
            pieces = partial(_batches, file, field.name)
            clock = pa.types.is_temporal(field.type) or (
                _is_text(field.type) and bool(rows) and np.isfinite(next(pieces(size=1))[0])
            )
            numeric = clock or pa.types.is_primitive(field.type) or pa.types.is_decimal(field.type)
            contents.add_column(Column(field.name, rows, "", bool(numeric), bool(clock)), pieces)
        metadata = file.schema_arrow.metadata or {}
        for key, value in metadata.items():
            contents.add_fact(key.decode(errors="replace"), value)
        for key, value in json.loads(metadata.get(b"PANDAS_ATTRS", "{}")).items():
            contents.add_fact(key, value)
        yield contents


def _is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def _batches(file: pq.ParquetFile, name: str, size: int = BLOCK_SAMPLES) -> Iterator[NDArray[Any]]:
    for group in range(file.num_row_groups):
        for batch in file.iter_batches(size, [group], [name], use_threads=False):
            values = batch.column(name)
            if _is_text(values.type) or pa.types.is_time(values.type):
                yield np.array([clock_seconds(str(text)) for text in values.to_pylist()], float)
            elif pa.types.is_floating(values.type) and not values.null_count:
                yield np.from_dlpack(values)  # to_numpy would import pandas.
            else:
                yield values.to_numpy(zero_copy_only=False)
