"""Expected orders are worked out here from the tooth counts, not taken from the library."""

import dataclasses

import numpy as np
import pytest
from scipy import signal, stats

from jaxgear.data.simulator import (
    PLX120,
    WT,
    BearingFault,
    ToothFault,
    Wear,
    ramp,
    simulate,
    sinusoid,
)
from jaxgear.errors import InputError

PLANET_SPIN = 108 / 35
ROLLER_RATIO = 3.5 / 19.5


def shaft_turns(recording):
    """The shaft's angle at each sample, from the tachometer alone."""
    tacho = recording.load().tacho
    edges = np.flatnonzero(np.diff(tacho) > 0)
    span = np.arange(edges[0], edges[-1])
    return span, np.interp(span, edges, np.arange(len(edges)) / recording.pulses_per_rev)


def order_spectrum(recording, *, envelope=False):
    x = recording.load().signal[0].astype(np.float64)
    if envelope:
        band = signal.butter(4, 2500, "highpass", fs=recording.sample_rate, output="sos")
        x = np.abs(signal.hilbert(signal.sosfilt(band, x))) ** 2
    span, turns = shaft_turns(recording)
    even = np.interp(np.linspace(0, turns[-1], len(span)), turns, x[span])
    return signal.periodogram(even, len(span) / turns[-1], "hann", scaling="spectrum")


def line(spectrum, order, width=0.02):
    orders, power = spectrum
    return power[np.abs(orders - order) <= width].max()


def hertz_spectrum(recording):
    return signal.welch(recording.load().signal[0], recording.sample_rate, nperseg=2048)


def rms(recording):
    return recording.load().signal.std()


@pytest.mark.parametrize("rpm", [1200, 3300])
def test_the_wt_mesh_has_harmonics_and_planet_pass_sidebands(rpm):
    spectrum = order_spectrum(simulate(WT, rpm, seconds=6))
    mesh, carrier = 175 / 8, 7 / 32
    for order in (mesh, 2 * mesh, 4 * mesh):
        assert line(spectrum, order) > 1000 * line(spectrum, order + 1.5 * carrier)
    for side in (-1, 1):
        assert line(spectrum, mesh + side * 4 * carrier) > 30 * line(spectrum, mesh + side / 3)


def test_the_mesh_follows_a_changing_speed():
    orders, power = order_spectrum(simulate(PLX120, ramp(200, 400, 6), seconds=6))
    strongest = orders[orders > 10][power[orders > 10].argmax()]
    assert abs(strongest / 108 - round(strongest / 108)) < 1e-3


@pytest.mark.parametrize(
    ("rig", "rpm", "fault", "order"),
    [
        (WT, 1500, ToothFault("sun", 0.5), 25 / 8),
        (PLX120, sinusoid(390, 570, 10), ToothFault("sun", 0.4), 3 * (4 - 1)),
        (PLX120, sinusoid(390, 570, 10), ToothFault("ring", 0.4), 3),
        (PLX120, sinusoid(390, 570, 10), ToothFault("planet", 0.4), 2 * PLANET_SPIN),
        (PLX120, 480, BearingFault("inner race", 0.4), 5 * (1 + ROLLER_RATIO) * PLANET_SPIN),
        (PLX120, 480, BearingFault("outer race", 0.4), 5 * (1 - ROLLER_RATIO) * PLANET_SPIN),
        (
            PLX120,
            480,
            BearingFault("rolling element", 0.4),
            (1 - ROLLER_RATIO**2) / ROLLER_RATIO * PLANET_SPIN,
        ),
    ],
)
def test_a_local_fault_raises_its_order_in_the_envelope(rig, rpm, fault, order):
    faulty, healthy = (
        order_spectrum(simulate(rig, rpm, state, seconds=6), envelope=True)
        for state in (fault, None)
    )
    if isinstance(fault, ToothFault) and fault.gear == "ring":
        order *= 5  # Planet pass shares the ring's order, but has no such high harmonics.
    assert line(faulty, order) > 20 * line(healthy, order)
    assert line(faulty, order) > 5 * line(faulty, order + 0.25)


def test_worse_damage_is_more_impulsive_and_wear_is_louder_instead():
    states = [None, *(ToothFault("sun", severity) for severity in (0.2, 0.5, 1.0)), Wear(0.5)]
    recordings = [simulate(WT, 1200, state, seconds=1) for state in states]
    kurtosis = [stats.kurtosis(recording.load().signal[0]) for recording in recordings]
    assert kurtosis[:4] == sorted(kurtosis[:4]) and kurtosis[4] < kurtosis[3]
    assert rms(recordings[4]) > 1.2 * rms(recordings[0])


def test_resonances_stay_in_hertz_across_speeds_and_move_between_installations():
    def resonance(rpm, installation):
        recording = simulate(WT, rpm, ToothFault("sun", 1), seconds=3, installation=installation)
        hertz, power = hertz_spectrum(recording)
        near = (hertz > 6500) & (hertz < 8700)
        floor = signal.medfilt(power, 9)[near]
        return np.average(hertz[near], weights=floor**4)

    slow, fast, rebuilt = resonance(900, 1), resonance(1500, 1), resonance(900, 2)
    assert abs(slow / 7600 - 1) < 0.06
    assert abs(fast - slow) < 40 < abs(rebuilt - slow)


def test_level_grows_with_speed_and_load_and_is_sensor_noise_at_rest():
    run_up = simulate(PLX120, ramp(0, 720, 6), seconds=6).load().signal[0]
    assert run_up[:200].std() == pytest.approx(PLX120.sensor_noise, rel=0.2)
    assert (np.diff(run_up.reshape(3, -1).std(axis=1)) > 0).all()
    assert rms(simulate(WT, 1200, seconds=0.2)) > rms(simulate(WT, 1200, seconds=0.2, load=0.2))


def test_a_recording_starts_and_ends_without_a_transient():
    x = np.abs(simulate(PLX120, 480, seconds=2).load().signal[0])
    assert max(x[:200].max(), x[-200:].max()) < 1.1 * x[200:-200].max()


def test_the_tachometer_and_nominal_speed_follow_the_profile():
    recording = simulate(PLX120, sinusoid(150, 330, 2), seconds=2)
    span, turns = shaft_turns(recording)
    time = span / recording.sample_rate
    expected = 4 * time - 1.5 / np.pi * np.cos(np.pi * time)
    np.testing.assert_allclose(turns, expected - expected[0], atol=0.02)
    assert recording.rpm == 240


def test_the_seed_decides_the_samples():
    first, again, other = (simulate(WT, 1200, seconds=0.1, seed=s).load().signal for s in (0, 0, 1))
    assert (first.shape, first.dtype) == ((2, 4800), np.float32)
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_planets_out_of_phase_move_the_mesh_line_to_a_sideband():
    gears = dataclasses.replace(WT.gears, sun_teeth=27, ring_teeth=101)
    spectrum = order_spectrum(simulate(dataclasses.replace(WT, gears=gears), 1200, seconds=6))
    carrier = 27 / 128
    assert line(spectrum, 100 * carrier) > 30 * line(spectrum, 101 * carrier)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: simulate(WT, 1200, seconds=1e6), "at most"),
        (lambda: simulate(WT, ramp(100, -100, 1), seconds=1), "never negative"),
        (lambda: simulate(WT, 1e6, seconds=1), "half the sampling rate"),
        (lambda: simulate(WT, 1200, BearingFault("inner race", 1), seconds=1), "planet_bearing"),
        (lambda: ToothFault("moon", 0.5), "sun, planet, ring"),
        (lambda: Wear(2), "between 0 and 1"),
        (lambda: dataclasses.replace(WT, gears=dataclasses.replace(WT.gears, planets=3)), "fit"),
    ],
)
def test_an_impossible_simulation_is_refused(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
