"""A fitted run, and the folder that stores it. The format is described in docs/runs.md."""

import dataclasses
import hashlib
import io
import json
import re
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxgear import atomic, methods
from jaxgear.errors import InputError
from jaxgear.methods.base import Classifier
from jaxgear.opening import Habits
from jaxgear.outputs import check_writable, writing

FORMAT = "jaxgear-run"
VERSION = 1
INDEX = "run.json"
_ARRAYS = re.compile(r"arrays-[0-9a-f]{16}\.npz")
_CLASSIFIER = "classifier."


@dataclass(frozen=True)
class TrainingRecording:
    """What a run remembers of a recording it learned from. Target ones have no label."""

    name: str
    condition: str | None
    label: str | None
    duration_s: float
    rpm: float | None
    levels: list[float]
    fingerprint: str


@dataclass(frozen=True, eq=False)
class Run:
    """A classifier, with what is needed to use it safely on new recordings."""

    method: str
    settings: Mapping[str, Any]
    seed: int
    classes: tuple[str, ...]
    healthy: str | None
    sources: tuple[str, ...]
    target: str | None
    notes: tuple[str, ...]
    """What fitting checked and did, in sentences."""
    scores: Mapping[str, float]
    """Label-free scores on the target recordings, for comparing runs."""
    geometry: Mapping[str, float] = field(repr=False)
    habits: Habits = field(repr=False)
    training: tuple[TrainingRecording, ...] = field(repr=False)
    reference_embedding: NDArray[np.float32] = field(repr=False)
    """A sample of the source windows, which reports draw new windows among."""
    reference_labels: NDArray[np.int64] = field(repr=False)
    classifier: Classifier = field(repr=False)

    @property
    def adapted(self) -> bool:
        """Whether unlabelled target recordings took part in training."""
        return any(recording.label is None for recording in self.training)

    def summary(self) -> dict[str, Any]:
        """Give everything but the classifier and the arrays, as JSON values."""
        stored_apart = ("reference_embedding", "reference_labels", "classifier")
        names = [item.name for item in dataclasses.fields(Run) if item.name not in stored_apart]
        return {name: getattr(self, name) for name in names} | {
            "habits": dataclasses.asdict(self.habits),
            "training": [dataclasses.asdict(recording) for recording in self.training],
        }


def check_destination(folder: Path, *, overwrite: bool) -> None:
    """Refuse a place that a run cannot be saved to, or where it would replace something."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and a run is a folder. Choose another name.")
    if folder.exists() and any(folder.iterdir()):
        if not (folder / INDEX).is_file():
            raise InputError(f"{folder} holds other files. Choose a new or empty folder.")
        if not overwrite:
            raise InputError(f"{folder} already holds a run. Choose another, or use --overwrite.")
    check_writable(folder / INDEX)


def write(run: Run, folder: Path, *, overwrite: bool = False) -> None:
    """Save ``run``. A failure at any moment leaves the folder's former run, or none."""
    check_destination(folder, overwrite=overwrite)
    if folder.exists():
        with writing(folder):
            _write_files(run, folder)
    else:
        with writing(folder), atomic.replacing(folder) as scratch:
            _write_files(run, scratch)


def _write_files(run: Run, folder: Path) -> None:
    values, arrays = run.classifier.state()
    named: dict[str, Any] = {_CLASSIFIER + name: array for name, array in arrays.items()}
    named |= {name: getattr(run, name) for name in ("reference_embedding", "reference_labels")}
    packed = io.BytesIO()
    np.savez(packed, **named)
    name = _arrays_name(packed.getvalue())
    index = {"format": FORMAT, "version": VERSION, "arrays": name}
    text = json.dumps(index | run.summary() | {"classifier": values}, indent=1)
    # The arrays are named after their content, so renaming the index is the one step that
    # switches from a former run to this one.
    with atomic.replacing(folder / INDEX) as new_index, atomic.replacing(folder / name) as new:
        new.write_bytes(packed.getvalue())
        new_index.write_text(text, encoding="utf-8")
    for former in folder.iterdir():
        if _ARRAYS.fullmatch(former.name) and former.name != name:
            former.unlink()


def _arrays_name(content: bytes) -> str:
    return f"arrays-{hashlib.sha256(content).hexdigest()[:16]}.npz"


def read(folder: Path) -> Run:
    """Open a saved run. Nothing in it is executed or unpickled."""
    if not (folder / INDEX).is_file():
        raise InputError(f"{folder} is not a run: it has no {INDEX}. Make one with `jaxgear fit`.")
    try:
        return _restore(folder, json.loads((folder / INDEX).read_text(encoding="utf-8")))
    except InputError as error:
        raise InputError(f"{folder}: {error}") from error
    except (FileNotFoundError, LookupError, TypeError, ValueError, zipfile.BadZipFile) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            f"{folder}: the run is damaged ({cause}). Copy it again, or fit it again."
        ) from error


def _restore(folder: Path, index: dict[str, Any]) -> Run:
    if index["format"] != FORMAT:
        raise InputError(f"{INDEX} was not written by jaxgear. Make a run with `jaxgear fit`.")
    if index["version"] > VERSION:
        raise InputError(
            f"the run has format version {index['version']}, newer than this jaxgear reads "
            f"({VERSION}). Upgrade jaxgear."
        )
    content = (folder / Path(index["arrays"]).name).read_bytes()
    if _arrays_name(content) != index["arrays"]:
        raise ValueError(f"{index['arrays']} does not match its checksum")
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        arrays = dict(archive)
    state = {
        name.removeprefix(_CLASSIFIER): array
        for name, array in arrays.items()
        if name.startswith(_CLASSIFIER)
    }
    if {row["label"] for row in index["training"]} - {None} != set(index["classes"]):
        raise ValueError("its classes are not those of its training recordings")
    method = methods.create(index["method"], **index["settings"])
    plain = ("method", "settings", "seed", "healthy", "target", "scores", "geometry")
    return Run(
        **{name: index[name] for name in plain},
        classes=tuple(index["classes"]),
        sources=tuple(index["sources"]),
        notes=tuple(index["notes"]),
        habits=Habits(**index["habits"]),
        training=tuple(TrainingRecording(**row) for row in index["training"]),
        reference_embedding=arrays["reference_embedding"],
        reference_labels=arrays["reference_labels"],
        classifier=method.restore(index["classifier"], state),
    )
