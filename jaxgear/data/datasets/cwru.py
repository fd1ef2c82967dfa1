"""The 12 kHz drive-end recordings of the Case Western Reserve University Bearing Data Center."""

from collections.abc import Iterator
from pathlib import Path

from jaxgear.data.datasets.base import Dataset, Key, transfers
from jaxgear.data.datasets.files import locate, published_files
from jaxgear.data.recording import Block, Recording
from jaxgear.errors import InputError

_RPM_BY_HORSEPOWER = {"0": 1797.0, "1": 1772.0, "2": 1750.0, "3": 1730.0}
_CLASSES = (
    "Normal",
    *(f"{at}{size}" for size in ("007", "014", "021") for at in ("IR", "B", "OR")),
)
_SENSORS = ("DE", "FE")  # The base sensor would give the class away: healthy files have none.
_SAMPLE_RATE = 12_000.0
_HEALTHY_SAMPLE_RATE = 48_000.0


def relative_path(key: Key) -> str:
    """Give the publisher's name for a recording."""
    wanted = key.label, key.condition
    return next(r["path"] for r in published_files("cwru") if (r["class"], r["load_hp"]) == wanted)


def check_whole(path: Path) -> None:
    """Read a file to its end, and require the variables that bear its own number."""
    from jaxgear.data.readers import open_recording

    recording = open_recording(path, channels=_SENSORS, sample_rate=_SAMPLE_RATE)
    # 99.mat starts with the variables of 98.mat, so a part of it can pass for a whole file.
    if not all(name.startswith(f"X{int(path.stem):03}_") for name in recording.channel_names):
        raise InputError(f"{path} lacks its own variables. Download it again.")
    recording.load()


def _read(root: Path, key: Key) -> Recording:
    path = locate(root, relative_path(key))
    rate = _HEALTHY_SAMPLE_RATE if key.label == "Normal" else _SAMPLE_RATE

    def blocks() -> Iterator[Block]:
        from jaxgear.data.readers import open_recording
        from jaxgear.signal.resampling import resample

        signal = open_recording(path, channels=_SENSORS, sample_rate=rate).load().signal
        yield Block(resample(signal, rate, _SAMPLE_RATE))

    rpm = _RPM_BY_HORSEPOWER[key.condition]
    return Recording(str(path), _SAMPLE_RATE, _SENSORS, blocks, key.condition, key.label, rpm)


DATASET = Dataset(
    name="cwru",
    condition_groups=(tuple(_RPM_BY_HORSEPOWER),),
    tasks=transfers(tuple(_RPM_BY_HORSEPOWER)),
    default_task="3_to_0",
    classes=lambda condition, variant: _CLASSES,
    how_to_get="Download a task's files with `python -m data_prep cwru --task TASK --out DIR`.",
    read=_read,
    classes_may_be_absent=True,
)
