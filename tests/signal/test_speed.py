import numpy as np
import pytest

from jaxgear import signal

RATE = 12_000
TIME = np.arange(6000) / RATE
NOISE = np.random.default_rng(0).normal(size=len(TIME))


@pytest.mark.parametrize("error", [-0.06, -0.02, 0.0, 0.03, 0.06])
@pytest.mark.parametrize("gain", [1e-6, 1e4])
def test_finds_the_speed_from_shaft_harmonics(error, gain):
    x = sum(np.sin(2 * np.pi * order * 29.3 * TIME + order) for order in (1, 2, 3, 16, 32)) + NOISE
    found = signal.refine_rpm(gain * (x + 20), RATE, 60 * 29.3 * (1 + error))
    assert found == pytest.approx(60 * 29.3, rel=1e-3)


def test_finds_the_speed_from_impacts_alone():
    x = NOISE * (1 + 6 * (29.3 * TIME % 1 < 0.1))
    assert signal.refine_rpm(x, RATE, 60 * 30.5) == pytest.approx(60 * 29.3, rel=0.01)


@pytest.mark.parametrize("x", [NOISE, 0 * NOISE], ids=["noise", "silence"])
def test_keeps_the_nominal_speed_without_evidence(x):
    assert signal.refine_rpm(x, RATE, 1800.0) == 1800
