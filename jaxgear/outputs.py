"""Checks on the places that results are written to, made before the work starts."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from jaxgear.errors import InputError, JaxgearError


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal to write, such as a full disk, into a message naming ``path``."""
    try:
        yield
    except OSError as error:
        raise JaxgearError(
            f"{path}: cannot write ({error.strerror or error}). "
            "Free some space or choose another place."
        ) from error


def check_writable(path: Path) -> None:
    """Refuse a path whose folder cannot be made or written in."""
    nearest = next(folder for folder in path.absolute().parents if folder.exists())
    with writing(path), tempfile.TemporaryFile(dir=nearest, buffering=0) as probe:
        probe.write(b"0")


def check_new_file(path: Path, *, overwrite: bool) -> None:
    """Refuse a file that cannot be written, or that would replace one without being told to."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder or a device. Give the name of a file to write.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} already exists. Choose another name, or use --overwrite.")
    check_writable(path)
