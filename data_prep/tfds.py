"""TensorFlow Datasets builders that need no TensorFlow, and the way back to recordings.

A builder's config is a task, with the splits ``source``, ``target`` and ``test``. Each recording
is one shard of consecutive pieces. Writing by shard keeps their order, and avoids the shuffler,
which imports TensorFlow past 1 GB.
"""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds

from jaxgear.data.datasets import DATASETS, Task, Variant, dataset_of, find, load_task
from jaxgear.data.recording import Block, Recording
from jaxgear.errors import InputError

__all__ = ["Cwru", "HitSm", "Phm2009", "Simulator", "TaskConfig", "Wt", "task_config", "to_task"]

_SPLITS = ("source", "target", "test")


@dataclasses.dataclass(eq=False)
class TaskConfig(tfds.core.BuilderConfig):
    """One task of one variant of a data set. Make it with ``task_config``."""

    task: str = ""
    variant: Variant = dataclasses.field(default_factory=Variant)


def task_config(task: str, **variant: Any) -> TaskConfig:
    """Configure any task, with fields of ``Variant``. Each variant is built in its own folder."""
    name = "-".join([task, *(f"{field}_{variant[field]}" for field in sorted(variant))])
    return TaskConfig(name=name, task=task, variant=Variant(**variant))


def _configs(*datasets: str) -> list[TaskConfig]:
    tasks = (task for name in datasets for task in (find(name).default_task, *find(name).tasks))
    return [task_config(task) for task in dict.fromkeys(tasks)]


class _TaskBuilder(tfds.core.dataset_builder.ShardBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    VERSION = tfds.core.Version("1.0.0")
    dataset: ClassVar[str | None] = None
    """The measured data set. Without one, the task's rig is simulated."""

    def __init__(self, *, root: str | Path | None = None, **options: Any) -> None:
        """``root`` is the data set's own folder, which only building needs."""
        self._root = root
        super().__init__(**{"file_format": "array_record", **options})

    @property
    def _dataset_name(self) -> str:
        return self.dataset or dataset_of(self.builder_config.task)

    def _info(self) -> tfds.core.DatasetInfo:
        dataset = find(self._dataset_name)
        source, _ = dataset.conditions_of(self.builder_config.task)
        classes = dataset.classes(source, self.builder_config.variant)
        features = {
            "signal": tfds.features.Tensor(shape=(None, None), dtype=np.float32, encoding="bytes"),
            "tacho": tfds.features.Tensor(shape=(None,), dtype=np.float32, encoding="bytes"),
            "label": tfds.features.ClassLabel(names=list(classes)),
            "sample_rate": np.float32,
            "rpm": np.float32,
        }
        return tfds.core.DatasetInfo(
            builder=self,
            description=self.__doc__,
            features=tfds.features.FeaturesDict(features),
            supervised_keys=("signal", "label"),
            metadata=tfds.core.MetadataDict(),
            disable_shuffling=True,
        )

    def _shard_iterators_per_split(self, dl_manager: Any) -> dict[str, list[Any]]:
        if self.dataset and self._root is None:
            how_to_get = DATASETS[self.dataset].how_to_get
            raise InputError(f"Building {self.name} needs its folder as root. {how_to_get}")
        if not self.dataset and self._root is not None:
            raise InputError(f"{self.name} reads no files. Leave out root.")
        config = self.builder_config
        task = load_task(self._dataset_name, config.task, self._root, config.variant)
        splits = {split: getattr(task, split) for split in _SPLITS}
        self.info.metadata.update(vars(task))
        self.info.metadata.update({name: list(map(_facts, splits[name])) for name in splits})
        return {
            split: [functools.partial(_examples, recording) for recording in recordings]
            for split, recordings in splits.items()
        }


def _facts(recording: Recording) -> dict[str, Any]:
    facts = {name: value for name, value in vars(recording).items() if name != "blocks"}
    # A built data set may be shared, so it keeps no folder names.
    return facts | {"name": Path(recording.name).name}


def _examples(recording: Recording) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, (signal, tacho) in enumerate(recording.blocks()):
        example = {
            "signal": signal,
            "tacho": np.zeros(signal.shape[1], np.float32) if tacho is None else tacho,
            "label": recording.label,
            "sample_rate": recording.sample_rate,
            "rpm": recording.rpm,
        }
        yield number, example


class Wt(_TaskBuilder):
    """The WT planetary gearbox, by Liu, Cui and Cheng (doi 10.1088/1361-6501/acf390)."""

    name, dataset, BUILDER_CONFIGS = "jaxgear_wt", "wt", _configs("wt")


class Cwru(_TaskBuilder):
    """Drive-end bearings, by the Case Western Reserve University Bearing Data Center."""

    name, dataset, BUILDER_CONFIGS = "jaxgear_cwru", "cwru", _configs("cwru")


class Phm2009(_TaskBuilder):
    """The labelled gearbox recordings of the PHM Society's 2009 Data Challenge."""

    name, dataset, BUILDER_CONFIGS = "jaxgear_phm2009", "phm2009", _configs("phm2009")


class HitSm(_TaskBuilder):
    """Bearings, by the Sensing and Measurement Laboratory, Harbin Institute of Technology."""

    name, dataset, BUILDER_CONFIGS = "jaxgear_hit_sm", "hit_sm", _configs("hit_sm")


class Simulator(_TaskBuilder):
    """Simulated, not measured: planetary gearboxes with the geometry of the WT and PLX120 rigs."""

    name, BUILDER_CONFIGS = "jaxgear_simulator", _configs("wt", "plx120")


def to_task(builder: tfds.core.DatasetBuilder) -> Task:
    """Turn a built data set into lazy recordings, equal to those that ``load_task`` gives."""
    if not builder.is_prepared():
        raise InputError(f"{builder.name} is not built. Call its download_and_prepare() first.")
    values = _with_tuples(builder.info.metadata)
    for split in _SPLITS:
        examples = builder.as_data_source(split)
        bounds = itertools.accumulate(builder.info.splits[split].shard_lengths, initial=0)
        values[split] = tuple(
            Recording(
                **_with_tuples(facts),
                blocks=functools.partial(_blocks, examples, range(*shard), facts["pulses_per_rev"]),
            )
            for facts, shard in zip(values[split], itertools.pairwise(bounds), strict=True)
        )
    return Task(**values)


def _with_tuples(stored: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(v) if isinstance(v, list) else v for key, v in stored.items()}


def _blocks(examples: Sequence[Any], shard: range, pulses_per_rev: float | None) -> Iterator[Block]:
    for index in shard:
        example = examples[index]
        yield Block(example["signal"], example["tacho"] if pulses_per_rev else None)
