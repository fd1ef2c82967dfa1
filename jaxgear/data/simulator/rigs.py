"""The two papers' rigs. Their geometry and instruments are published; their modes are assumed."""

from jaxgear.data.simulator.machine import Mode, Rig
from jaxgear.signal.geometry import Bearing, Planetary

WT = Rig(
    name="wt",
    gears=Planetary(sun_teeth=28, planet_teeth=36, ring_teeth=100, planets=4),
    rated_rpm=1800.0,
    modes=(
        Mode(210.0, 0.08),
        Mode(940.0, 0.05),
        Mode(1850.0, 0.04),
        Mode(3100.0, 0.03),
        Mode(4900.0, 0.03),
        Mode(7600.0, 0.03),
    ),
    sample_rate=48_000.0,
    sensor_angles=(0.0, 90.0),
)

PLX120 = Rig(
    name="plx120",
    gears=Planetary(sun_teeth=36, planet_teeth=35, ring_teeth=108, planets=3, shaft_order=4.0),
    rated_rpm=480.0,
    modes=(
        Mode(260.0, 0.08),
        Mode(1150.0, 0.05),
        Mode(2200.0, 0.04),
        Mode(3400.0, 0.03),
        Mode(5600.0, 0.03),
    ),
    sample_rate=20_480.0,
    planet_bearing=Bearing(elements=10, element_diameter=3.5, pitch_diameter=19.5),
    pulses_per_rev=16,
)
