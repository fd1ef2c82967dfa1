"""The labelled gearbox recordings of the PHM Society's 2009 Data Challenge."""

from pathlib import Path

from jaxgear.data.datasets.base import Dataset, Key, transfers
from jaxgear.data.datasets.files import deferred, locate
from jaxgear.data.datasets.variant import Variant
from jaxgear.data.recording import Recording

_SHAFT_HZ = ("30", "35", "40", "45", "50")
_CASES = {"helical": 6, "spur": 8}


def _classes(condition: str, variant: Variant) -> tuple[str, ...]:
    return tuple(f"{variant.gear_set} {case + 1}" for case in range(_CASES[variant.gear_set]))


def _read(root: Path, key: Key) -> Recording:
    stem = f"{key.label}_{key.condition}hz_{key.variant.load}_{key.acquisition}"
    copies = (f"{stem}.zip", f"{stem}.txt", f"{stem}/{stem}.txt", f"{stem}.txt/{stem}.txt")
    path = locate(root, *(f"{folder}{copy}" for folder in (f"{key.label}/", "") for copy in copies))
    return deferred(
        path,
        key,
        sample_rate=200_000 / 3,
        rpm=60.0 * int(key.condition),
        channel_names=("input", "output"),
        columns=(0, 1),
        tacho=2,
        pulses_per_rev=10,
    )


DATASET = Dataset(
    name="phm2009",
    condition_groups=(_SHAFT_HZ,),
    tasks=transfers(_SHAFT_HZ[:4]),
    default_task="30_to_45",
    classes=_classes,
    how_to_get=(
        "The labelled set is mirrored in https://github.com/mingzhangPHD/Supplementary-Dataset: "
        "give the folder that holds 'helical 1'."
    ),
    read=_read,
    options=("gear_set", "load"),
    acquisitions=2,
)
