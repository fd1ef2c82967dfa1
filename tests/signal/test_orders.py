import numpy as np
import pytest

from jaxgear import signal

pytestmark = pytest.mark.usefixtures("one_device")
RATE = 8_000
TIME = np.arange(2 * RATE) / RATE
PROFILES = pytest.mark.parametrize(
    "angle",
    [10 * TIME + 7.5 * TIME**2, 25 * TIME + 0.6 * np.sin(2 * np.pi * 1.3 * TIME)],
    ids=["run-up", "oscillating"],
)


def line(angle, order, amplitude=1.0):
    return amplitude * np.sin(2 * np.pi * order * angle)


@PROFILES
def test_resampling_gives_the_signal_against_angle(angle):
    resampled = signal.angular_resample(line(angle, 3) + line(angle, 24.5), angle, 64, 48)
    steps = np.arange(48 * 64) / 64
    np.testing.assert_allclose(
        resampled[64:-64], (line(steps, 3) + line(steps, 24.5))[64:-64], atol=5e-3
    )


@PROFILES
@pytest.mark.parametrize("order", [33, 50, 70])
def test_high_orders_do_not_alias(angle, order):
    assert np.abs(signal.angular_resample(line(angle, order), angle, 64, 48)[64:-64]).max() < 3e-3


def test_a_pause_of_the_shaft_is_skipped_and_the_signal_ends_in_zeros():
    angle = 3 + 25 * (np.minimum(TIME, 0.5) + np.maximum(TIME - 1, 0))
    resampled = signal.angular_resample(line(angle - 3, 2), angle, 64, 48)
    expected = line(np.arange(48 * 64) / 64, 2)
    np.testing.assert_allclose(resampled[64 : 37 * 64], expected[64 : 37 * 64], atol=1e-2)
    np.testing.assert_array_equal(resampled[38 * 64 :], 0)


def test_a_shaft_that_first_rocks_back_is_tracked_afterwards():
    angle = 15 * TIME**2 - 1.5 * TIME
    resampled = signal.angular_resample(line(angle, 2), angle, 64, 48)
    np.testing.assert_allclose(resampled[64:-64], line(np.arange(64, 47 * 64) / 64, 2), atol=1e-2)


def test_every_sample_needs_an_angle():
    with pytest.raises(ValueError, match="one angle for each of 16000"):
        signal.angular_resample(TIME, 25 * TIME[:700], 64, 2)


def test_an_unknown_angle_gives_no_numbers():
    assert np.isnan(signal.angular_resample(TIME, np.full_like(TIME, np.nan), 64, 48)).all()


@PROFILES
def test_order_spectrum_reads_amplitudes_of_each_channel(angle):
    x = np.stack([line(angle, 7.25, 2.0), line(angle, 16, 0.5) + 3])
    orders, amplitudes = map(np.asarray, signal.order_spectrum(x, angle, 64, 48))
    np.testing.assert_allclose(orders[amplitudes.argmax(1)], [7.25, 16], rtol=1e-6)
    np.testing.assert_allclose(amplitudes.max(1), [2.0, 0.5], rtol=2e-3)


@PROFILES
def test_spectrogram_follows_a_change_of_order(angle):
    x = np.where(angle < 24, line(angle, 5), line(angle, 11))
    orders, frames = signal.order_spectrogram(x, angle, 64, 48, frame_revs=8, hop_revs=8)
    np.testing.assert_allclose(orders[frames.argmax(0)], [5, 5, 5, 11, 11, 11])


@PROFILES
def test_synchronous_average_keeps_only_what_repeats(angle):
    x = line(angle, 4) + line(angle, 6.5) + line(angle, 1 / 3)
    steps = np.arange(3 * 64) / 64
    once = signal.synchronous_average(x, angle, 64, 48)
    thrice = signal.synchronous_average(x, angle, 64, 48, period_revs=3)
    np.testing.assert_allclose(once, line(steps[:64], 4), atol=0.01)
    np.testing.assert_allclose(thrice, line(steps, 4) + line(steps, 1 / 3), atol=0.03)


def test_frames_and_periods_must_fit():
    with pytest.raises(ValueError, match="does not fit"):
        signal.order_spectrogram(TIME, TIME, 64, 4)
    with pytest.raises(ValueError, match="does not fit"):
        signal.synchronous_average(TIME, TIME, 64, 2, period_revs=3)
