"""The tables of both papers, and two that they lack, as grids."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from jaxgear.data.datasets import DATASETS
from jaxgear.data.datasets.base import transfers

ABLATION = {
    "CNN": ("encoder=cnn", "pretrain_epochs=0", "adapt=false"),
    "CNN + contrastive": ("encoder=cnn", "adapt=false"),
    "CNN + adaptation": ("encoder=cnn", "pretrain_epochs=0"),
    "CNN + both": ("encoder=cnn",),
    "hybrid": ("pretrain_epochs=0", "adapt=false"),
    "hybrid + adaptation": ("pretrain_epochs=0",),
}
"""Columns that are SSMCL-DA with parts taken away, as changes to its settings."""


@dataclass(frozen=True)
class Study:
    """Rows are tasks x label counts x variants, and columns are methods."""

    paper: str
    tasks: tuple[str, ...]
    methods: tuple[str, ...]
    labels: tuple[int, ...] = ()
    """Empty for the paper's default count."""
    variants: Mapping[str, Mapping[str, Any]] = field(default_factory=lambda: {"": {}})
    """Changes to the data set's ``Variant``, by the name that a row shows."""
    seeds: int = 3


_LABEL_COUNTS = (20, 40, 60, 80, 100)
_BASELINES = ("cnn-lstm", "cnn-bigru", "cnn-transformer", "mscnn-lstm-attention", "ssmcl-da")
_ADAPTATION = ("source-only", "dann", "ssmcl-da")
_SDAA_METHODS = ("resnet18", "dan", "ddan", "daan", "sdaa")


def _sdaa(family: str) -> Study:
    tasks = tuple(task for task in DATASETS["plx120"].tasks if task.startswith(family))
    return Study("sdaa", tasks, _SDAA_METHODS, seeds=10)


STUDIES = {
    "ssmcl-same": Study("ssmcl-da", ("A_to_A", "B_to_B", "C_to_C"), _BASELINES, _LABEL_COUNTS),
    "ssmcl-transfer": Study("ssmcl-da", transfers("ABC"), _BASELINES, _LABEL_COUNTS),
    "ssmcl-cwru": Study(
        "ssmcl-da", ("3_to_0",), ("cnn-lstm", "mscnn-lstm-attention", "ssmcl-da"), _LABEL_COUNTS
    ),
    "ssmcl-ablation": Study("ssmcl-da", ("B_to_C",), (*ABLATION, "ssmcl-da")),
    "ssmcl-installations": Study(
        "ssmcl-da",
        ("A_to_A", "B_to_C"),
        _ADAPTATION,
        variants={
            "installation 1 to 2": {"source_installation": 1, "target_installation": 2},
            "installation 2 to 1": {"source_installation": 2, "target_installation": 1},
        },
    ),
    "ssmcl-noise": Study(
        "ssmcl-da",
        ("B_to_C",),
        _ADAPTATION,
        variants={f"SNR {snr} dB": {"noise_snr_db": float(snr)} for snr in (10, 5, 0, -5)},
    ),
    "sdaa-gears": _sdaa("V"),
    "sdaa-bearings": _sdaa("B"),
}
