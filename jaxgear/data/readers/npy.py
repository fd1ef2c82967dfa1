"""NumPy's .npy files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from jaxgear.data.readers.contents import Contents
from jaxgear.errors import InputError


@contextmanager
def open_contents(path: Path) -> Iterator[Contents]:
    contents = Contents()
    contents.add_array("", _MappedArray(path))
    yield contents


class _MappedArray:
    """Maps the file anew for each slice, since pages stay resident while their map is open."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            array = np.lib.format.open_memmap(path, "r")
        except ValueError as error:
            if "Python objects" not in str(error):
                raise
            raise InputError(
                "it holds pickled objects, which are unsafe to load; save a plain array of numbers"
            ) from error
        self.shape, self.dtype = array.shape, array.dtype

    def __getitem__(self, index: Any) -> Any:
        return np.array(np.lib.format.open_memmap(self._path, "r")[index])
