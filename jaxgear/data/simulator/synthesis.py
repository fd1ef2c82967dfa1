"""From a speed profile to the signals of the accelerometers and the tachometer."""

import functools
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from jaxgear.data.recording import Block, Recording
from jaxgear.data.simulator.assembly import Assembly
from jaxgear.data.simulator.forces import planet_force
from jaxgear.data.simulator.machine import BearingFault, Fault, Rig
from jaxgear.data.simulator.profiles import Profile, evaluate
from jaxgear.errors import InputError

MAX_SAMPLES = 20_000_000
_PROFILE_RATE = 500
"""Speed and load change slowly, so they are checked and summarised at this rate in Hz."""
_MARGIN_S = 0.25
"""Simulated at both ends and dropped, because switching the force on and off rings the housing."""
_SPEED_WANDER = 5e-4
_WANDER_S = 0.5
_FAR_SIDE_GAIN = 0.2
_PATH_SHARPNESS = 3.0
_UNBALANCE = 3.0


def simulate(
    rig: Rig,
    rpm: Profile | float,
    fault: Fault | None = None,
    *,
    seconds: float,
    load: Profile | float = 1.0,
    installation: int = 1,
    seed: int = 0,
) -> Recording:
    """Simulate one recording, when its samples are first read.

    Args:
        rig: The gearbox and its instruments.
        rpm: The driven shaft's speed: a constant, or any function of time.
        fault: What is damaged, if anything.
        seconds: The recording's length.
        load: The torque over its rated value: a constant, or any function of time.
        installation: Picks the assembly, which shifts resonances, load sharing and unbalance.
        seed: Picks the noise, the speed's wander and the starting angle.
    """
    if not 2 <= seconds * rig.sample_rate <= MAX_SAMPLES:
        longest = MAX_SAMPLES / rig.sample_rate
        raise InputError(f"Simulate more than 0 s and at most {longest:.0f} s, not {seconds} s.")
    if isinstance(fault, BearingFault) and rig.planet_bearing is None:
        raise InputError(f"A bearing fault needs a rig with a planet_bearing; {rig.name} has none.")
    if min(installation, seed) < 0:
        raise InputError("The installation and the seed must be 0 or more.")
    times = np.linspace(0, seconds, round(seconds * _PROFILE_RATE) + 2)
    speeds, loads = evaluate(rpm, times), evaluate(load, times)
    if not (np.isfinite(np.stack([speeds, loads])).all() and min(speeds.min(), loads.min()) >= 0):
        raise InputError("Speed and load must be finite and never negative.")
    top_mesh_hertz = speeds.max() / 60 * rig.orders()["mesh"]
    if not 0 < top_mesh_hertz < rig.sample_rate / 2:
        raise InputError(
            f"The mesh frequency peaks at {top_mesh_hertz:.0f} Hz. Choose a speed that keeps it "
            f"above 0 and below half the sampling rate, {rig.sample_rate / 2:.0f} Hz."
        )

    @functools.cache
    def samples() -> Block:
        length, margin = (round(span * rig.sample_rate) for span in (seconds, _MARGIN_S))
        time = (np.arange(-margin, length + margin) / rig.sample_rate).clip(0, seconds)
        kept = slice(margin, margin + length)
        random = np.random.default_rng([4, seed])
        speed = evaluate(rpm, time) * _wander(time, random)
        # A random start within many turns puts every gear in an arbitrary position.
        turns = random.uniform(0, 1000) + np.cumsum(speed) / (60 * rig.sample_rate)
        assembly = Assembly.of(rig, installation)
        force = _force_at_sensors(rig, assembly, fault, turns, top_mesh_hertz, random)
        relative_speed = (speed / rig.rated_rpm).astype(np.float32)
        # Dynamic tooth load grows with speed. Half comes from tooth errors, half from deflection.
        force *= (relative_speed * (1 + evaluate(load, time).astype(np.float32)) / 2)[None]
        force += _unbalance(rig, turns) * (assembly.unbalance * relative_speed**2)[None]
        signal = assembly.respond(force, rig.sample_rate)[:, kept]
        signal = signal + rig.sensor_noise * random.standard_normal(signal.shape, np.float32)
        tacho = np.float32(5) * (_radians(turns[kept] * rig.pulses_per_rev) < np.pi)
        signal.flags.writeable = tacho.flags.writeable = False
        return Block(signal, tacho)

    def blocks() -> Iterator[Block]:
        yield samples()

    return Recording(
        name=f"simulated {rig.name}",
        sample_rate=rig.sample_rate,
        channel_names=tuple(f"ring {angle:g} deg" for angle in rig.sensor_angles),
        blocks=blocks,
        rpm=round(float(speeds.mean()), 1),
        pulses_per_rev=rig.pulses_per_rev,
    )


def _radians(turns: NDArray[np.float64]) -> NDArray[np.float32]:
    """Drop the whole turns in double precision, after which single precision is enough."""
    return (turns - np.floor(turns)).astype(np.float32) * np.float32(2 * np.pi)


def _wander(time: NDArray[np.float64], random: np.random.Generator) -> NDArray[np.float64]:
    knots = np.arange(0, time[-1] + 2 * _WANDER_S, _WANDER_S)
    return np.interp(time, knots, random.normal(1, _SPEED_WANDER, len(knots)))


def _force_at_sensors(
    rig: Rig,
    assembly: Assembly,
    fault: Fault | None,
    turns: NDArray[np.float64],
    top_mesh_hertz: float,
    random: np.random.Generator,
) -> NDArray[np.float32]:
    """Each planet is heard most as it passes a sensor: the planet-pass modulation."""
    carrier = _radians(rig.orders()["carrier"] * turns)
    total = np.zeros((len(rig.sensor_angles), len(turns)), np.float32)
    for planet, share in enumerate(assembly.load_shares.tolist()):
        force = share * planet_force(rig, fault, planet, turns, top_mesh_hertz, random)
        for sensor, degrees in enumerate(rig.sensor_angles):
            offset = 2 * np.pi * (planet / rig.gears.planets - degrees / 360)
            nearness = np.exp(_PATH_SHARPNESS * (np.cos(carrier + offset) - 1))
            total[sensor] += force * (_FAR_SIDE_GAIN + (1 - _FAR_SIDE_GAIN) * nearness)
    return total


def _unbalance(rig: Rig, turns: NDArray[np.float64]) -> NDArray[np.float32]:
    sun = _radians(rig.orders()["sun shaft"] * turns)
    sensors = np.deg2rad(np.array(rig.sensor_angles, np.float32))
    return np.float32(_UNBALANCE) * np.cos(sun[None] - sensors[:, None])
