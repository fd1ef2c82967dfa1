"""Public and simulated data sets, as transfer tasks. Samples are read only when wanted."""

from pathlib import Path

from jaxgear.data.datasets import cwru, hit_sm, phm2009, plx120, wt
from jaxgear.data.datasets.base import Dataset, Key, Task
from jaxgear.data.datasets.tasks import build_task
from jaxgear.data.datasets.variant import Variant
from jaxgear.errors import InputError

__all__ = ["DATASETS", "Dataset", "Key", "Task", "Variant", "dataset_of", "find", "load_task"]

DATASETS = {
    "wt": wt.DATASET,
    "plx120": plx120.DATASET,
    "cwru": cwru.DATASET,
    "phm2009": phm2009.DATASET,
    "hit_sm": hit_sm.DATASET,
}
_DEFAULT_VARIANT = Variant()


def find(name: str) -> Dataset:
    """Give the data set registered as ``name``."""
    if name not in DATASETS:
        raise InputError(f"Unknown data set {name!r}. Choose one of: {', '.join(DATASETS)}.")
    return DATASETS[name]


def dataset_of(task: str) -> str:
    """Name the data set whose conditions a task such as ``A_to_B`` or ``3_to_0`` joins."""
    for name, dataset in DATASETS.items():
        if dataset.has_task(task):
            return name
    examples = ", ".join(f"{dataset.default_task} ({name})" for name, dataset in DATASETS.items())
    raise InputError(f"No data set has the task {task!r}. Tasks look like: {examples}.")


def load_task(
    dataset: str, task: str, root: Path | str | None = None, variant: Variant = _DEFAULT_VARIANT
) -> Task:
    """Find a task's recordings in the data set's folder ``root``, or simulate them without one."""
    chosen = find(dataset)
    folder = None if root is None else Path(root).expanduser()
    return build_task(
        chosen, task, variant, lambda key: chosen.open(folder, key), simulated=folder is None
    )
