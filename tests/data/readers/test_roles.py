import numpy as np
import pytest

from jaxgear.data.readers.contents import Column
from jaxgear.data.readers.roles import find_role

N = np.arange(20_000.0)
NOISE = np.random.default_rng(0).normal(size=len(N))
RINGING = np.exp(-(N % 400) / 15) * np.sin(N % 400)

CASES = {
    "noise": ("", NOISE, "vibration"),
    "tone": ("", np.sin(0.01 * N), "vibration"),
    "clipped": ("", np.clip(NOISE, -0.5, 0.5), "vibration"),
    "impacts": ("", 0.1 * NOISE + 5 * (N % 200 == 0), "vibration"),
    "ringing": ("", 0.01 * NOISE + RINGING, "vibration"),
    "one spike": ("", NOISE + 1e4 * (N == 77), "vibration"),
    "coarse counts": ("", np.round(NOISE), "vibration"),
    "named time": ("X097_DE_time", NOISE, "vibration"),
    "named speed": ("high speed shaft", NOISE, "vibration"),
    "named after its speed": ("normal_1800rpm", 100 + NOISE, "vibration"),
    "square wave": ("", 5.0 * (N % 200 < 100) + 0.1 * NOISE, "tachometer"),
    "narrow pulses": ("", 5.0 * (N % 2400 < 6) + 0.05 * NOISE, "tachometer"),
    "negative pulses": ("", -8 - 10.0 * (N % 900 < 30) + 0.1 * NOISE, "tachometer"),
    "single-sample pulses": ("", 1.0 * (N % 500 == 9), "tachometer"),
    "pulses named rpm": ("rpm", 5.0 * (N % 200 < 100), "tachometer"),
    "named pickup": ("Tacho", np.sin(0.1 * N), "tachometer"),
    "run-up": ("rpm", N / 10, "speed"),
    "count": ("", N + 1, "index"),
    "wrapping count": ("", N % 256, "index"),
    "seconds": ("", N / 1e4, "time"),
    "whole milliseconds": ("t_ms", N, "time"),
    "jittering epoch": ("", 1.7e9 + (N + NOISE) / 1e4, "time"),
    "temperature": ("Oil temp", 40 + NOISE, "other"),
    "unplugged": ("", 0 * N, "constant"),
}


@pytest.mark.parametrize("case", CASES)
def test_roles(case):
    name, values, role = CASES[case]
    assert find_role(Column(name), values) == role
