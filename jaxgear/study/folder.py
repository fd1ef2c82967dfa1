"""An experiment's folder, which belongs to one set of settings and to one process at a time."""

import contextlib
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from jaxgear import atomic
from jaxgear.errors import InputError

FORMAT_VERSION = 1
SETTINGS = "settings.json"
RESULTS = "results.json"
_LOCK = ".lock"


class BusyError(InputError):
    """Another process is running the experiment."""


def default_name(settings: dict[str, Any]) -> str:
    """A folder name that is readable, and differs whenever the settings do."""
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:8]
    origin = "simulated-" if settings["simulated"] else ""
    method = settings["method"].rpartition(":")[2]
    return f"{origin}{settings['dataset']}_{settings['task']}_{method}_{digest}"


def write_json(path: Path, values: dict[str, Any]) -> None:
    """Store values under the format's version."""
    text = json.dumps({"format_version": FORMAT_VERSION, **values}, indent=2)
    atomic.write_text(path, text + "\n")


def read_json(path: Path) -> dict[str, Any]:
    """Read what ``write_json`` stored."""
    try:
        values = json.loads(path.read_text(encoding="utf-8"))
        version = values.pop("format_version")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not an experiment's file. Choose another --out.") from error
    if version != FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, from a newer jaxgear. Upgrade to open it.")
    return values


def precision(folder: Path) -> str | None:
    """The precision of the run that was begun in ``folder``, if any."""
    if not (folder / SETTINGS).exists():
        return None
    return read_json(folder / SETTINGS).get("method_settings", {}).get("precision")


def _differences(stored: Any, wanted: Any, name: str = "") -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(wanted, dict):
        for key in wanted:
            yield from _differences(stored.get(key), wanted[key], key)
    elif stored != wanted:
        yield "other recordings" if name == "data_sha256" else f"{name} {stored}, not {wanted}"


@contextlib.contextmanager
def claimed(folder: Path, settings: dict[str, Any]) -> Iterator[None]:
    """Hold ``folder`` for this run: a new one, or the same run begun earlier."""
    folder.mkdir(parents=True, exist_ok=True)
    known = (folder / SETTINGS).exists()
    if not known and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise InputError(f"{folder} holds other files. Choose a new or empty --out.")
    lock = filelock.FileLock(folder / _LOCK, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout as error:
        raise BusyError(f"Another process is running in {folder}. Wait for it.") from error
    try:
        if not (folder / SETTINGS).exists():
            write_json(folder / SETTINGS, settings)
        wanted = json.loads(json.dumps(settings))
        if difference := next(_differences(read_json(folder / SETTINGS), wanted), None):
            raise InputError(
                f"{folder} holds a different run ({difference}). Choose another --out."
            )
        yield
    finally:
        lock.release()
