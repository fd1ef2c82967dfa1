"""HDF5, including MATLAB's version 7.3."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import h5py

from jaxgear.data.readers.contents import MAX_STREAMED_BYTES, Contents, check_size

_CHUNK_CACHE_BYTES = 1 << 25
_MAX_CELLS = 256


@contextmanager
def open_contents(path: Path) -> Iterator[Contents]:
    with h5py.File(path, "r", rdcc_nbytes=_CHUNK_CACHE_BYTES, locking=False) as file:
        contents = Contents()
        stored = path.stat().st_size

        def add(name: str, node: Any) -> None:
            if name.startswith("#"):  # MATLAB's own storage, reached through cell arrays.
                return
            _add_attributes(contents, name, node)
            if not isinstance(node, h5py.Dataset) or not _holds_own_values(node):
                return
            check_size(node.nbytes, stored, MAX_STREAMED_BYTES)
            if h5py.check_ref_dtype(node.dtype) is None:
                unit = contents.facts.get(f"{name}.units", contents.facts.get(f"{name}.unit", ""))
                contents.add_array(name, node, str(unit))
            elif node.size <= _MAX_CELLS:
                for index, cell in enumerate(file[ref] for ref in node[...].ravel() if ref):
                    if isinstance(cell, h5py.Dataset) and not h5py.check_ref_dtype(cell.dtype):
                        add(f"{name}.{index}", cell)

        _add_attributes(contents, "", file)
        file.visititems(lambda name, node: add(name.replace("/", "."), node))
        yield contents


def _add_attributes(contents: Contents, name: str, node: Any) -> None:
    for key in node.attrs:
        with suppress(OSError, TypeError):  # An attribute of a type that h5py cannot convert.
            contents.add_fact(f"{name}.{key}" if name else key, node.attrs[key])


def _holds_own_values(dataset: h5py.Dataset) -> bool:
    """MATLAB stores text as numbers, and a dataset can point into any other file."""
    is_text = dataset.attrs.get("MATLAB_class") in (b"char", "char")
    is_empty = dataset.shape is None or "MATLAB_empty" in dataset.attrs
    return not (is_text or is_empty or dataset.external or dataset.is_virtual)
