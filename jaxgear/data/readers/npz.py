"""NumPy's .npz archives, loaded whole."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from jaxgear.data.readers.contents import MAX_LOADED_BYTES, Contents, check_size


@contextmanager
def open_contents(path: Path) -> Iterator[Contents]:
    contents = Contents()
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        size = sum(member.file_size for member in members)
        check_size(size, path.stat().st_size, MAX_LOADED_BYTES)
        for member in members:
            with archive.open(member) as file:
                try:
                    array = np.lib.format.read_array(file, allow_pickle=False)
                except ValueError as error:
                    if "allow_pickle" in str(error):
                        continue  # Notes saved as a dict do not spoil the arrays beside them.
                    raise
            contents.add_array(member.filename.removesuffix(".npy"), array)
    yield contents
