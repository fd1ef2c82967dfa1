import numpy as np
import pytest

from jaxgear import signal
from jaxgear.errors import InputError
from jaxgear.signal.tachometer import find_pulses

RATE = 20_000
TIME = np.arange(2 * RATE) / RATE
ANGLES = {
    "steady": 23.7 * TIME,
    "run-up": 10 * TIME + 7.5 * TIME**2,
    "oscillating": 25 * TIME + 0.6 * np.sin(2 * np.pi * 1.3 * TIME),
}


def pulse_train(angle, missed=(), doubled=(), at=0.5):
    number, phase = np.divmod(10 * angle + 0.6, 1)
    high = (phase < 0.2) & ~np.isin(number, missed)
    return 5.0 * (high | (np.isin(number, doubled) & (at < phase) & (phase < at + 0.1)))


@pytest.mark.parametrize("profile", ANGLES)
@pytest.mark.parametrize("at", [0.3, 0.5, 0.8])
def test_angle_survives_missed_and_doubled_pulses(profile, at):
    tacho = pulse_train(ANGLES[profile], [30, 99, 100, 250], [1, 50, 180, 183, 300], at)
    tacho += np.random.default_rng(0).normal(0, 0.3, len(tacho))
    np.testing.assert_allclose(signal.shaft_angle(tacho, 10), ANGLES[profile], atol=0.01)


@pytest.mark.parametrize("shape", [lambda x: x, lambda x: 12 - x, lambda x: 1e-3 * x - 7])
def test_rpm_ignores_polarity_level_and_offset(shape):
    tacho = shape(pulse_train(ANGLES["steady"], [7], [60]))
    assert signal.measure_rpm(tacho, RATE, 10) == pytest.approx(60 * 23.7, rel=1e-4)


def test_a_spike_does_not_hide_the_pulses():
    tacho = pulse_train(ANGLES["steady"])
    tacho[1234] = 200
    assert signal.measure_rpm(tacho, RATE, 10) == pytest.approx(60 * 23.7, rel=1e-4)


def test_narrow_pulses_once_a_revolution():
    tacho = 1.0 * (ANGLES["steady"] % 1 < 0.005) + np.random.default_rng(1).normal(
        0, 0.02, len(TIME)
    )
    assert signal.measure_rpm(tacho, RATE, 1) == pytest.approx(60 * 23.7, rel=1e-3)


def test_edges_fall_between_samples():
    times, _ = find_pulses(np.sin(2 * np.pi * np.arange(2000) / 37.3))
    np.testing.assert_allclose(np.diff(times), 37.3, atol=0.02)


def test_no_pulses():
    with pytest.raises(InputError, match="too few pulses"):
        signal.measure_rpm(np.ones(100), RATE, 1)
    assert np.isnan(signal.shaft_angle(np.ones(100), 1)).all()
