"""Bearings on two rigs at the Harbin Institute of Technology."""

from pathlib import Path

from jaxgear.data.datasets.base import Dataset, Key, transfers
from jaxgear.data.datasets.files import deferred, locate
from jaxgear.data.recording import Recording

_RPM = ("600", "900", "1200")
_CLASSES = ("Normal", "IR2", "IR5", "IR8", "OR2", "OR5", "OR8")
_FOLDERS = {"self-built": "Self-built dataset", "spectraquest": "SpectraQuest MFS dataset"}


def _read(root: Path, key: Key) -> Recording:
    path = locate(root, f"{_FOLDERS[key.variant.rig]}/{key.label}_{key.condition}.mat")
    return deferred(
        path, key, sample_rate=51_200.0, rpm=float(key.condition), channel_names=("vibration",)
    )


DATASET = Dataset(
    name="hit_sm",
    condition_groups=(_RPM,),
    tasks=transfers(_RPM),
    default_task="600_to_1200",
    classes=lambda condition, variant: _CLASSES,
    how_to_get="Clone https://github.com/hitwzc/Bearing-datasets and give that folder.",
    read=_read,
    options=("rig",),
)
