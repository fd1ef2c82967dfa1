"""What describes a simulated gearbox and its faults."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from jaxgear.errors import InputError
from jaxgear.signal.geometry import Bearing, Planetary


class Mode(NamedTuple):
    """A resonance of the housing."""

    hertz: float
    damping: float
    """As a fraction of critical damping."""


@dataclass(frozen=True)
class Rig:
    """A planetary stage with a fixed ring and equally spaced planets, and its instruments.

    Speeds, orders and the tachometer all refer to the driven shaft.
    """

    name: str
    gears: Planetary
    """Its ``shaft_order`` is 1 when the sun is driven, and the ratio when the carrier is."""
    rated_rpm: float
    """The speed at which the mesh force has unit amplitude."""
    modes: tuple[Mode, ...]
    sample_rate: float
    planet_bearing: Bearing | None = None
    sensor_angles: tuple[float, ...] = (0.0,)
    """Where each accelerometer sits on the ring, in degrees."""
    pulses_per_rev: int = 1
    sensor_noise: float = 0.05
    """The measuring chain's noise, as an RMS that does not depend on speed."""

    def __post_init__(self) -> None:
        if (self.gears.sun_teeth + self.gears.ring_teeth) % self.gears.planets:
            raise InputError(
                "Equally spaced planets do not fit: the sun's and ring's teeth together must be "
                "a multiple of the number of planets."
            )
        if not self.modes or not self.sensor_angles:
            raise InputError("A rig needs at least one mode and one sensor.")
        numbers = [self.rated_rpm, self.sample_rate, self.pulses_per_rev]
        numbers += [value for mode in self.modes for value in mode]
        if not all(0 < value < math.inf for value in numbers):
            raise InputError("A rig's speed, rate, pulse count and modes must all be positive.")

    def orders(self) -> dict[str, float]:
        """Give the characteristic orders of the gears and, if it is known, the planet bearing."""
        orders = self.gears.orders()
        if self.planet_bearing is not None:
            # The bearing turns with the planet's spin on its pin, not with any shaft.
            spinning = dataclasses.replace(self.planet_bearing, shaft_order=orders["planet fault"])
            orders |= spinning.orders()
        return orders


@dataclass(frozen=True)
class ToothFault:
    """One damaged tooth."""

    gear: Literal["sun", "planet", "ring"]
    severity: float
    """The share of the tooth's stiffness that is lost: 1 for a missing tooth."""

    def __post_init__(self) -> None:
        _check(self.gear, ("sun", "planet", "ring"), self.severity)


@dataclass(frozen=True)
class Wear:
    """Every tooth of the sun worn: a distorted profile, uneven teeth and rough flanks."""

    severity: float

    def __post_init__(self) -> None:
        _check("sun", ("sun",), self.severity)


@dataclass(frozen=True)
class BearingFault:
    """A spall in one planet's bearing, whose inner race is the pin and outer race the bore."""

    part: Literal["inner race", "outer race", "rolling element"]
    severity: float
    """The strength of its impacts, where 1 is that of a missing tooth."""

    def __post_init__(self) -> None:
        _check(self.part, ("inner race", "outer race", "rolling element"), self.severity)


Fault = ToothFault | Wear | BearingFault


def _check(part: str, parts: tuple[str, ...], severity: float) -> None:
    if part not in parts:
        raise InputError(f"A fault cannot be on {part!r}. Choose one of: {', '.join(parts)}.")
    if not 0 <= severity <= 1:
        raise InputError(f"A fault's severity must lie between 0 and 1, not {severity}.")
