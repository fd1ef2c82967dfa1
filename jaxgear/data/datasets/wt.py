"""The WT planetary gearbox of Liu, Cui and Cheng: five states of the sun gear at eight speeds."""

from pathlib import Path

from jaxgear.data import simulator
from jaxgear.data.datasets.base import Dataset, Key, as_simulation_of, transfers
from jaxgear.data.datasets.files import deferred, locate
from jaxgear.data.recording import Recording

_SHAFT_HZ = dict(zip("ABCDEFGH", range(20, 60, 5), strict=True))
_FILE_LETTERS = {
    "healthy": "N",
    "broken": "B",
    "missing_tooth": "M",
    "root_crack": "R",
    "wear": "W",
}
_FAULTS: dict[str, simulator.Fault | None] = {
    "healthy": None,
    "broken": simulator.ToothFault("sun", 0.5),
    "missing_tooth": simulator.ToothFault("sun", 1.0),
    "root_crack": simulator.ToothFault("sun", 0.2),
    "wear": simulator.Wear(0.5),
}
_SIMULATED_SECONDS = 30.0


def relative_path(key: Key) -> str:
    """Give the publisher's path for a recording."""
    name = f"{_FILE_LETTERS[key.label]}{key.installation}_{_SHAFT_HZ[key.condition]}.MAT"
    return f"{key.label}/{key.installation}/{name}"


def _read(root: Path, key: Key) -> Recording:
    return deferred(
        locate(root, relative_path(key)),
        key,
        sample_rate=48_000.0,
        rpm=60.0 * _SHAFT_HZ[key.condition],
        channel_names=("x", "y"),
        columns=(0, 1),
        tacho=2,
        pulses_per_rev=1,
    )


def _simulate(key: Key) -> Recording:
    recording = simulator.simulate(
        simulator.WT,
        60.0 * _SHAFT_HZ[key.condition],
        _FAULTS[key.label],
        seconds=key.variant.simulated_seconds or _SIMULATED_SECONDS,
        installation=key.installation,
        seed=key.seed,
    )
    return as_simulation_of(key, recording)


DATASET = Dataset(
    name="wt",
    condition_groups=(tuple(_SHAFT_HZ),),
    tasks=("A_to_A", "B_to_B", "C_to_C", *transfers("ABC")),
    default_task="A_to_B",
    classes=lambda condition, variant: tuple(_FILE_LETTERS),
    how_to_get="Download a task's files with `python -m data_prep wt --task TASK --out DIR`.",
    read=_read,
    simulate=_simulate,
    options=("source_installation", "target_installation"),
)
