"""The force at one planet, in units of the mesh force's first harmonic at rated speed."""

import numpy as np
from numpy.typing import NDArray

from jaxgear.data.simulator.machine import BearingFault, Fault, Rig, ToothFault, Wear

_STATIC_LOAD = 3.0
"""The mean tooth load. Spur gears' mesh stiffness swings by about a third of its mean."""
_DOUBLE_CONTACT = 0.65
"""The share of a mesh cycle in which two pairs of teeth carry the load."""
_HARMONICS = 24
_TOOTH_SCATTER = 0.015
_FRICTION_PER_ROOT_HERTZ = 1.5e-3
_IMPULSE_S = 3e-4
"""A missing tooth's impact equals the unit force acting for this long."""
_SLIP = 0.01
_STEPS_PER_CYCLE = 4096
_DAMAGED_TOOTH = 5


def planet_force(
    rig: Rig,
    fault: Fault | None,
    planet: int,
    turns: NDArray[np.float64],
    top_mesh_hertz: float,
    random: np.random.Generator,
) -> NDArray[np.float32]:
    """Add up meshing, sliding and impacts, given the driven shaft's angle at each sample."""
    gears = rig.gears
    # Counted in ring teeth, so that its whole part says which teeth are in contact.
    mesh = rig.orders()["mesh"] * turns + planet * gears.ring_teeth / gears.planets
    steps = (mesh * _STEPS_PER_CYCLE).astype(np.int64)
    cycle = steps // _STEPS_PER_CYCLE  # Unlike divmod, this is vectorised.
    step = steps - cycle * _STEPS_PER_CYCLE
    phase = (np.arange(_STEPS_PER_CYCLE) + 0.5) / _STEPS_PER_CYCLE
    wear = fault.severity if isinstance(fault, Wear) else 0.0

    def sampled(over_one_cycle: NDArray[np.float64]) -> NDArray[np.float32]:
        return over_one_cycle.astype(np.float32)[step]

    cycles = np.arange(cycle[0], cycle[-1] + 1)
    unevenness, damage = _tooth_states(rig, fault, planet, cycles)
    softening = (unevenness + damage).astype(np.float32)[cycle - cycle[0]]
    harmonics = min(_HARMONICS, int(rig.sample_rate / 2 / top_mesh_hertz))
    wave = _mesh_wave(phase, harmonics, wear)
    force = sampled(wave) - softening * sampled((_STATIC_LOAD + wave) * np.sin(np.pi * phase) ** 2)

    # The flanks slide fastest on entering and leaving, and only roll at the pitch point.
    friction = _FRICTION_PER_ROOT_HERTZ * np.sqrt(rig.sample_rate / 2) * (1 + 2 * wear)
    sliding = sampled(friction * np.abs(2 * phase - 1))
    force += sliding * random.standard_normal(len(force), np.float32)

    # The tooth after a damaged one arrives out of place, and strikes.
    struck = np.flatnonzero(damage)
    _add_impacts(force, mesh, cycles[struck] + 1.0, damage[struck], rig, random)
    if isinstance(fault, BearingFault) and planet == 0:
        _add_impacts(force, turns, *_bearing_impacts(rig, fault, turns, random), rig, random)
    return force


def _mesh_wave(phase: NDArray[np.float64], harmonics: int, wear: float) -> NDArray[np.float64]:
    """The stiffness steps between one and two pairs in contact: a rounded rectangular wave."""
    number = np.arange(1, harmonics + 1)[:, None]
    amplitude = np.sinc(number * _DOUBLE_CONTACT) / np.sinc(_DOUBLE_CONTACT)
    # Sliding wears both sides of the pitch line, which raises the overtones most.
    amplitude *= np.exp(-(number - 1) / 6) * (1 + wear * np.where(number == 1, 0.3, 1.5))
    return np.sum(amplitude * np.cos(2 * np.pi * number * phase[None]), axis=0)


def _tooth_states(
    rig: Rig, fault: Fault | None, planet: int, cycles: NDArray[np.int64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For each mesh cycle, the stiffness that manufacture and wear take, and that damage takes."""
    gears = rig.gears
    sun_offset = planet * (gears.sun_teeth + gears.ring_teeth) // gears.planets
    teeth = {"sun": gears.sun_teeth, "ring": gears.ring_teeth, "planet": gears.planet_teeth}
    contacts = [
        ("sun", cycles - sun_offset),
        ("ring", cycles),
        ("planet", cycles),
        ("planet", cycles + gears.planet_teeth // 2),  # Its far side, against the sun.
    ]
    # Every fault gets the same gears, so that only the fault tells the classes apart.
    errors = {
        "sun": np.random.default_rng([2, 0]).normal(0, _TOOTH_SCATTER, teeth["sun"]),
        "ring": np.random.default_rng([2, 1]).normal(0, _TOOTH_SCATTER, teeth["ring"]),
        "planet": np.random.default_rng([3, planet]).normal(0, _TOOTH_SCATTER, teeth["planet"]),
    }
    if isinstance(fault, Wear):
        errors["sun"] *= 1 + 4 * fault.severity
    unevenness, damage = np.zeros((2, len(cycles)))
    for gear, count in contacts:
        tooth = count % teeth[gear]
        unevenness += errors[gear][tooth]
        if (
            isinstance(fault, ToothFault)
            and fault.gear == gear
            and (gear != "planet" or not planet)
        ):
            damage += fault.severity * (tooth == _DAMAGED_TOOTH % teeth[gear])
    return unevenness, damage


def _bearing_impacts(
    rig: Rig, fault: BearingFault, turns: NDArray[np.float64], random: np.random.Generator
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Give the shaft angles at which the spall is struck, and how hard."""
    orders = rig.orders()
    order = orders[fault.part]
    count = int((turns[-1] - turns[0]) * order * 1.05) + 2
    angles = turns[0] + np.cumsum(random.normal(1, _SLIP, count)) / order
    # The load zone is fixed on the carrier, as the pin is. The bore and the rollers pass through.
    through_load_zone = {
        "inner race": 0.0,
        "outer race": orders["planet fault"],
        "rolling element": orders["planet fault"] - orders["cage"],
    }[fault.part]
    load = np.maximum(np.cos(2 * np.pi * through_load_zone * angles), 0) ** (10 / 9)
    return angles, fault.severity * (0.1 + 0.9 * load)


def _add_impacts(
    force: NDArray[np.float32],
    angle: NDArray[np.float64],
    at: NDArray[np.float64],
    strengths: NDArray[np.float64],
    rig: Rig,
    random: np.random.Generator,
) -> None:
    """Add a band-limited impulse wherever ``angle`` passes one of the angles ``at``."""
    inside = (angle[0] < at) & (at < angle[-1])
    after = np.searchsorted(angle, at[inside])
    position = after - (angle[after] - at[inside]) / (angle[after] - angle[after - 1])
    areas = _IMPULSE_S * strengths[inside] * random.lognormal(0, 0.15, len(position))
    taps = after[:, None] + np.arange(-4, 4)[None]
    distance = taps - position[:, None]
    pulses = areas[:, None] * rig.sample_rate * np.sinc(distance) * np.sinc(distance / 4)
    np.add.at(force, taps.clip(0, len(force) - 1), pulses)
