"""MATLAB files: version 7.3 is HDF5, and earlier versions are loaded whole."""

import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from jaxgear.data.readers.contents import MAX_LOADED_BYTES, Contents, check_size

_HEADER_BYTES = 128
_COMPRESSED = 15


@contextmanager
def open_contents(path: Path) -> Iterator[Contents]:
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    if (
        header.startswith((b"MATLAB 7.3", b"\x89HDF"))
        or header[124:] == b"\0\2IM"
        or not any(header)
    ):
        from jaxgear.data.readers import hdf5

        with hdf5.open_contents(path) as contents:
            yield contents
        return

    from scipy.io import loadmat

    check_size(_unpacked_size(path, header), path.stat().st_size, MAX_LOADED_BYTES)
    with warnings.catch_warnings(action="ignore"):  # Some instruments repeat a variable.
        variables = loadmat(path, simplify_cells=True, appendmat=False)
    contents = Contents()
    for name, value in variables.items():
        if not name.startswith("__"):
            _add_variable(contents, name, value)
    yield contents


def _add_variable(contents: Contents, name: str, value: Any) -> None:
    if isinstance(value, dict):
        for field, item in value.items():
            _add_variable(contents, f"{name}.{field}", item)
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        for index, item in enumerate(value if isinstance(value, list) else value.ravel()):
            _add_variable(contents, f"{name}.{index}", item)
    elif isinstance(value, np.ndarray):
        contents.add_array(name, value)
    else:
        contents.add_fact(name, value)


def _unpacked_size(path: Path, header: bytes) -> int:
    """Add up the sizes that the variables declare, which SciPy would allocate unchecked."""
    order = {b"IM": "<", b"MI": ">"}.get(header[126:])
    if order is None:  # Version 4 has no compression.
        return path.stat().st_size
    total = 0
    with path.open("rb") as file:
        file.seek(_HEADER_BYTES)
        while len(tag := file.read(8)) == 8:
            kind, size = struct.unpack(f"{order}II", tag)
            end = file.tell() + size
            if kind == _COMPRESSED:
                inner_tag = zlib.decompressobj().decompress(file.read(1024), 8)
                _, size = struct.unpack(f"{order}II", inner_tag)
            if not size:
                break
            total += size
            file.seek(end)
    return total
