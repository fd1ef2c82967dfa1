"""Finding a data set's files, and opening them only when their samples are wanted."""

import csv
import functools
from collections.abc import Iterator, Sequence
from importlib import resources
from pathlib import Path

from jaxgear.data.datasets.base import Key, MissingRecordingError
from jaxgear.data.recording import Block, Recording
from jaxgear.errors import InputError

_LFS_POINTER = b"version https://git-lfs"


@functools.cache
def published_files(dataset: str) -> tuple[dict[str, str], ...]:
    """Give the rows of a data set's table of paths, sizes and SHA-256 hashes."""
    table = resources.files("jaxgear.data.datasets") / f"{dataset}.csv"
    return tuple(csv.DictReader(table.read_text(encoding="utf-8").splitlines()))


def locate(root: Path, *layouts: str) -> Path:
    """Find the first of these relative paths under ``root``, in any letter case."""
    for layout in layouts:
        pattern = "".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else c for c in layout)
        for path in sorted(root.glob(pattern)):
            if path.is_file():
                _refuse_placeholder(path)
                return path
    raise MissingRecordingError(f"{root / layouts[0]} is missing")


def _refuse_placeholder(path: Path) -> None:
    with path.open("rb") as file:
        start = file.read(len(_LFS_POINTER))
    if not start:
        raise InputError(f"{path} is empty. Download it again.")
    if start == _LFS_POINTER:
        raise InputError(
            f"{path} is a Git LFS pointer, not the recording. Fetch it with `git lfs pull`."
        )


def deferred(
    path: Path,
    key: Key,
    *,
    sample_rate: float,
    rpm: float,
    channel_names: tuple[str, ...],
    columns: Sequence[int] | None = None,
    tacho: int | None = None,
    pulses_per_rev: float | None = None,
) -> Recording:
    """Describe a file of known format without touching it."""

    def blocks() -> Iterator[Block]:
        from jaxgear.data.readers import open_recording

        return open_recording(
            path,
            channels=columns,
            sample_rate=sample_rate,
            tacho=tacho,
            pulses_per_rev=pulses_per_rev,
        ).blocks()

    return Recording(
        str(path), sample_rate, channel_names, blocks, key.condition, key.label, rpm, pulses_per_rev
    )
