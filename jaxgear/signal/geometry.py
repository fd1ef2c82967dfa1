"""Characteristic orders of gears and bearings: events per revolution of the reference shaft."""

import math
import tomllib
from dataclasses import dataclass
from pathlib import Path

from jaxgear.errors import InputError


def _require_positive(part: object, *fields: str) -> None:
    for field in fields:
        value = getattr(part, field)
        if not isinstance(value, int | float) or not 0 < value < math.inf:
            raise InputError(f"{field} must be a positive number, not {value!r}.")


@dataclass(frozen=True)
class GearPair:
    """Two gears on fixed axes. ``shaft_order`` is the driver's speed over the reference's."""

    driver_teeth: int
    driven_teeth: int
    shaft_order: float = 1.0

    def __post_init__(self) -> None:
        _require_positive(self, "driver_teeth", "driven_teeth", "shaft_order")

    def orders(self) -> dict[str, float]:
        """The mesh, and each shaft's rotation: the rate at which one damaged tooth strikes."""
        mesh = self.shaft_order * self.driver_teeth
        return {
            "driver shaft": self.shaft_order,
            "driven shaft": mesh / self.driven_teeth,
            "mesh": mesh,
        }


@dataclass(frozen=True)
class Planetary:
    """A stage with a fixed ring. ``shaft_order`` is the sun's speed over the reference's."""

    sun_teeth: int
    planet_teeth: int
    ring_teeth: int
    planets: int
    shaft_order: float = 1.0

    def __post_init__(self) -> None:
        _require_positive(self, "sun_teeth", "planet_teeth", "ring_teeth", "planets", "shaft_order")

    def orders(self) -> dict[str, float]:
        """The rotations, the mesh, and the rate at which one damaged tooth of each gear strikes.

        A planet's tooth meets the sun once per ``planet fault`` period, and the ring once too.
        """
        carrier = self.shaft_order * self.sun_teeth / (self.sun_teeth + self.ring_teeth)
        mesh = carrier * self.ring_teeth
        return {
            "sun shaft": self.shaft_order,
            "carrier": carrier,
            "mesh": mesh,
            "sun fault": self.planets * mesh / self.sun_teeth,
            "planet fault": mesh / self.planet_teeth,
            "ring fault": self.planets * carrier,
        }


@dataclass(frozen=True)
class Bearing:
    """A rolling bearing whose inner race turns. The diameters share any one unit."""

    elements: int
    element_diameter: float
    pitch_diameter: float
    contact_angle: float = 0.0
    """In degrees."""
    shaft_order: float = 1.0

    def __post_init__(self) -> None:
        _require_positive(self, "elements", "element_diameter", "pitch_diameter", "shaft_order")
        if self.element_diameter >= self.pitch_diameter:
            raise InputError("element_diameter must be less than pitch_diameter.")
        if not 0 <= self.contact_angle <= 90:
            raise InputError("contact_angle must be between 0 and 90 degrees.")

    def orders(self) -> dict[str, float]:
        """FTF, BPFO, BPFI, and twice BSF: a damaged element strikes both races in each spin."""
        size = self.element_diameter / self.pitch_diameter
        ratio = size * math.cos(math.radians(self.contact_angle))
        cage = self.shaft_order * (1 - ratio) / 2
        return {
            "cage": cage,
            "outer race": self.elements * cage,
            "inner race": self.elements * (self.shaft_order - cage),
            "rolling element": self.shaft_order * (1 - ratio**2) / size,
        }


_PARTS = {"gear_pair": GearPair, "planetary": Planetary, "bearing": Bearing}


def read_geometry(path: str | Path) -> dict[str, float]:
    """Read a machine's parts from TOML, and give their orders by name.

    Each part is a table ``[[gear_pair]]``, ``[[planetary]]`` or ``[[bearing]]`` that holds its
    class's fields and, optionally, a ``name``.
    """
    try:
        document = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot read the geometry as TOML ({error}).") from error
    if not document or set(document) - set(_PARTS):
        kinds = ", ".join(f"[[{kind}]]" for kind in _PARTS)
        raise InputError(f"{path}: describe the machine with these tables alone: {kinds}.")
    orders: dict[str, float] = {}
    for kind, entry in document.items():
        tables = entry if isinstance(entry, list) else [entry]
        for number, table in enumerate(tables, start=1):
            name = kind.replace("_", " ") + (f" {number}" if len(tables) > 1 else "")
            try:
                fields = dict(table)
                name = fields.pop("name", name)
                part = _PARTS[kind](**fields)
            except (TypeError, ValueError) as error:
                reason = str(error).split("__init__() ")[-1]
                raise InputError(f"{path}: {name}: {reason}") from error
            named = {f"{name} {line}": order for line, order in part.orders().items()}
            if named.keys() & orders.keys():
                raise InputError(f"{path}: two parts are called {name!r}. Give each its own name.")
            orders |= named
    return orders
