"""A simulation of the SDAA paper's rig, whose carrier is driven at a speed that keeps changing."""

from jaxgear.data import simulator
from jaxgear.data.datasets.base import Dataset, Key, as_simulation_of, transfers
from jaxgear.data.recording import Recording

_FAULTS: dict[str, dict[str, simulator.Fault | None]] = {
    "V": {
        "NC": None,
        "PGF": simulator.ToothFault("planet", 0.4),
        "RGF": simulator.ToothFault("ring", 0.4),
        "SGF": simulator.ToothFault("sun", 0.4),
    },
    "B": {
        "NC": None,
        "IRF": simulator.BearingFault("inner race", 0.4),
        "ORF": simulator.BearingFault("outer race", 0.4),
        "REF": simulator.BearingFault("rolling element", 0.4),
    },
}
_RPM_RANGES = {"in": (0.0, 720.0), "1": (150.0, 330.0), "2": (390.0, 570.0), "3": (510.0, 690.0)}
_PERIOD_S = 10.0
_SECONDS = 60.0
_GROUPS = tuple(tuple(family + speed for speed in _RPM_RANGES) for family in _FAULTS)


def _simulate(key: Key) -> Recording:
    family, speed = key.condition[0], key.condition[1:]
    low, high = _RPM_RANGES[speed]
    seconds = key.variant.simulated_seconds or _SECONDS
    run_up = speed == "in"
    rpm = simulator.ramp(low, high, seconds) if run_up else simulator.sinusoid(low, high, _PERIOD_S)
    recording = simulator.simulate(
        simulator.PLX120,
        rpm,
        _FAULTS[family][key.label],
        seconds=seconds,
        # The paper's generator answers a swing in speed with an opposite swing in torque.
        load=1.0 if run_up else lambda time: (low + high) / 2 / rpm(time),
        installation=key.installation,
        seed=key.seed,
    )
    return as_simulation_of(key, recording)


DATASET = Dataset(
    name="plx120",
    condition_groups=_GROUPS,
    tasks=tuple(
        task
        for run_up, *swings in _GROUPS
        for task in (*(f"{run_up}_to_{swing}" for swing in swings), *transfers(swings))
    ),
    default_task="V1_to_V2",
    classes=lambda condition, variant: tuple(_FAULTS[condition[0]]),
    how_to_get="Its recordings are not public: leave out --data to simulate them.",
    simulate=_simulate,
    options=("source_installation", "target_installation"),
    # Cutting a run-up in time would train on its low speeds alone.
    acquisitions=2,
)
