"""Fetches the files that a task needs. A file gets its name only once it is known to be whole."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from jaxgear.atomic import replacing
from jaxgear.data.datasets import Key, Variant, cwru, find, wt
from jaxgear.data.datasets.files import published_files
from jaxgear.data.datasets.tasks import task_keys
from jaxgear.errors import InputError, JaxgearError

_CHUNK_BYTES = 1 << 16


class Publisher(NamedTuple):
    """Where a data set is served, and how its files are named there."""

    url: str
    relative_path: Callable[[Key], str]
    check_unhashed: Callable[[Path], None] | None = None
    """Raises ``InputError`` unless a file without a published hash is whole."""


class PublishedFile(NamedTuple):
    """A file's path, with its size and hash where they are known."""

    path: str
    size: int | None
    sha256: str | None


PUBLISHERS = {
    "wt": Publisher(
        "https://media.githubusercontent.com/media/Liudd-BJUT/WT-planetary-gearbox-dataset/master",
        wt.relative_path,
    ),
    "cwru": Publisher(
        "https://engineering.case.edu/sites/default/files", cwru.relative_path, cwru.check_whole
    ),
}


def files_for(dataset: str, task: str, variant: Variant) -> list[PublishedFile]:
    """List each file that a task reads, once."""
    rows = {row["path"]: row for row in published_files(dataset)}
    keys = (key for roles in task_keys(find(dataset), task, variant).values() for key in roles)
    return [
        PublishedFile(path, int(rows[path]["bytes"] or 0) or None, rows[path]["sha256"] or None)
        for path in dict.fromkeys(map(PUBLISHERS[dataset].relative_path, keys))
    ]


def is_whole(publisher: Publisher, file: PublishedFile, path: Path) -> bool:
    """Whether ``path`` holds all of ``file``."""
    import pooch

    if not path.is_file():
        return False
    if file.sha256:
        return path.stat().st_size == file.size and pooch.file_hash(str(path)) == file.sha256
    if publisher.check_unhashed is None:
        return False
    try:
        publisher.check_unhashed(path)
    except InputError:
        return False
    return True


def fetch(publisher: Publisher, file: PublishedFile, folder: Path, progress: Any = False) -> None:
    """Download one file into ``folder``. ``progress`` is a bar of the kind that pooch takes."""
    import pooch
    import requests

    url = f"{publisher.url.rstrip('/')}/{file.path}"
    download = pooch.HTTPDownloader(progressbar=progress, chunk_size=_CHUNK_BYTES)
    with replacing(folder / file.path) as scratch:
        try:
            download(url, scratch, None)
        except requests.RequestException as error:
            raise JaxgearError(
                f"{url} could not be downloaded ({error}). Run the same command to carry on."
            ) from error
        if not is_whole(publisher, file, scratch):
            fault = "does not match its checksum" if file.sha256 else "is cut short or damaged"
            raise JaxgearError(
                f"{url} {fault}, so it was not kept. Run the same command to try again."
            )
