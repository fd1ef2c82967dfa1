"""Simulated vibration of a planetary gearbox, from its geometry, its faults and its speed."""

from jaxgear.data.simulator.machine import BearingFault, Fault, Mode, Rig, ToothFault, Wear
from jaxgear.data.simulator.profiles import Profile, ramp, sinusoid
from jaxgear.data.simulator.rigs import PLX120, WT
from jaxgear.data.simulator.synthesis import simulate

__all__ = [
    "PLX120",
    "WT",
    "BearingFault",
    "Fault",
    "Mode",
    "Profile",
    "Rig",
    "ToothFault",
    "Wear",
    "ramp",
    "simulate",
    "sinusoid",
]
