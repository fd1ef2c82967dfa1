"""The registry of file formats. Each is a module with ``open_contents(path)``."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jaxgear.data.readers.contents import Contents
from jaxgear.errors import InputError

FORMATS = {
    "text": (".csv", ".tsv", ".txt", ".dat", ".asc", ".lvm", ".prn", ".tab"),
    "zipped": (".zip",),
    "mat": (".mat",),
    "npy": (".npy",),
    "npz": (".npz",),
    "wav": (".wav", ".w64", ".rf64", ".flac"),
    "tdms": (".tdms",),
    "uff": (".uff", ".unv", ".uff58"),
    "parquet": (".parquet", ".pq"),
    "hdf5": (".h5", ".hdf5", ".hdf"),
}
SUFFIXES = {suffix: module for module, suffixes in FORMATS.items() for suffix in suffixes}
_EXTRA_LIBRARIES = ("nptdms", "pyuff")


def is_clutter(name: str) -> bool:
    """Whether a file or folder is one that people and systems leave beside recordings."""
    return name.lower().startswith((".", "~$", "__macosx", "readme", "license", "licence"))


@contextmanager
def open_file(path: Path) -> Iterator[Contents]:
    """Open a recording. Whatever fails while it is open becomes one line that names it."""
    try:
        if path.is_dir():
            raise InputError("this is a folder; give a recording file")
        if not path.stat().st_size:
            raise InputError("the file is empty; export or copy the recording again")
        if path.suffix.lower() not in SUFFIXES:
            raise InputError(f"this file type is not known; save it as one of {' '.join(SUFFIXES)}")
        reader = importlib.import_module(f"{__package__}.{SUFFIXES[path.suffix.lower()]}")
        with reader.open_contents(path) as contents:
            yield contents
    except Exception as error:  # On a damaged file the libraries raise errors of every type.
        raise InputError(f"{path}: {explain(error, path)}") from error


def explain(error: Exception, path: Path) -> str:
    """The cause of a failure to read ``path``, and the remedy."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return "there is no such file; check the path"
    if isinstance(error, PermissionError):
        return "permission to read it is denied; check its access rights"
    if isinstance(error, MemoryError):
        return "it does not fit in memory; split it, or save it as NPY or HDF5"
    if isinstance(error, ModuleNotFoundError) and error.name in _EXTRA_LIBRARIES:
        return f"reading it needs {error.name}; in a clone, run: pip install '.[formats]'"
    detail = " ".join(str(error).split())[:120] or type(error).__name__
    return f"it is damaged or is not a {path.suffix} file ({detail}); export or copy it again"
