import numpy as np
import pytest
import scipy.stats

from jaxgear.data.inspection import ChannelStatistics, Fingerprint, SignalDefects, inspect_file

NOISE = np.random.default_rng(0).normal(size=(2, 20_000))


def fed(accumulator, signal, seed=0):
    cuts = np.sort(np.random.default_rng(seed).integers(0, signal.shape[-1], 9))
    for piece in np.split(signal, [1, 1, *cuts], axis=-1):
        accumulator.add(piece)
    return accumulator


@pytest.mark.parametrize("offset", [0, -1e6])
def test_statistics_match_scipy(offset):
    signal = NOISE**3 + offset
    statistics = fed(ChannelStatistics(), signal)
    np.testing.assert_allclose(statistics.rms, np.sqrt(np.mean(signal**2, axis=1)))
    np.testing.assert_allclose(statistics.peak, np.abs(signal).max(axis=1))
    np.testing.assert_allclose(statistics.kurtosis, scipy.stats.kurtosis(signal, 1, fisher=False))


def test_fingerprint_survives_blocks_units_and_rounding():
    copies = [NOISE, NOISE, 9.81 * NOISE + 1, np.round(NOISE, 6)]
    assert (
        len({fed(Fingerprint(), copy, seed).hexdigest() for seed, copy in enumerate(copies)}) == 1
    )


def test_fingerprint_tells_recordings_apart():
    other_end = np.concatenate([NOISE[:, :-2000], NOISE[::-1, -2000:]], axis=1)
    impacts = NOISE + 9 * (np.arange(20_000) % 7000 == 6999)
    signals = [NOISE, NOISE[:1], NOISE[1:], NOISE[:, :-1], other_end, impacts]
    assert len({fed(Fingerprint(), signal).hexdigest() for signal in signals}) == len(signals)


@pytest.mark.parametrize(
    "signal", [NOISE[0], np.round(5 * NOISE[0]), np.sin(np.arange(20_000) * np.pi / 16)]
)
def test_sound_signals_have_no_defects(signal):
    defects = fed(SignalDefects(), signal.astype(np.float32))
    assert (defects.clipped, defects.dropouts, defects.missing) == (0, (0, 0), 0)


@pytest.mark.parametrize("seed", range(5))
def test_defects_are_counted_across_blocks(seed):
    signal = np.clip(NOISE[0], -2, 2.5).astype(np.float32)
    signal[3000:9000], signal[-40:], signal[100:103], signal[200:300] = 0, 0.25, np.nan, 2.5
    defects = fed(SignalDefects(), signal, seed)
    assert defects.clipped == np.isin(signal, [-2, 2.5]).sum()
    assert (defects.dropouts, defects.missing) == ((2, 6040), 3)


def test_inspection_needs_no_choices_and_bears_defects(tmp_path):
    time = np.arange(20_000) / 10_000
    broken = np.where(time == 1, np.nan, NOISE[1])
    table = np.c_[time, NOISE[0], broken, 5 * (np.arange(20_000) % 100 < 50), 0 * time]
    np.savetxt(tmp_path / "a.txt", table)
    summary = inspect_file(tmp_path / "a.txt")
    roles = [column.role for column in summary.columns]
    assert roles == ["time", "vibration", "vibration", "tachometer", "constant"]
    assert (summary.sample_rate, summary.duration_s, summary.measured_rpm) == (10_000, 2, None)
    assert summary.pulse_rate_hz == pytest.approx(100)
    assert summary.columns[2].missing == 1
    assert summary.columns[2].rms == pytest.approx(np.sqrt(np.nanmean(broken**2)))
    assert summary.columns[4].kurtosis is None
    assert "--channels" in summary.notes[0]
    assert "--pulses-per-rev" in summary.notes[1]
    assert inspect_file(tmp_path / "a.txt", pulses_per_rev=4).measured_rpm == pytest.approx(1500)


def test_gaps_in_time_are_noted_but_rounding_is_not(tmp_path):
    time = np.arange(20_000) / 12_000
    np.savetxt(tmp_path / "a.txt", np.c_[time + (time > 1), NOISE[0]])
    assert "in 1 place" in inspect_file(tmp_path / "a.txt", sample_rate=12_000).notes[0]
    np.savetxt(tmp_path / "a.txt", np.c_[time, NOISE[0]], "%.4g")
    assert not inspect_file(tmp_path / "a.txt").notes


def test_inspection_without_a_rate(tmp_path):
    np.save(tmp_path / "a.npy", NOISE[0])
    summary = inspect_file(tmp_path / "a.npy")
    assert (summary.samples, summary.sample_rate, summary.duration_s) == (20_000, None, None)
    assert "--sample-rate" in summary.notes[0]


def test_speed_of_a_published_recording(real_data):
    path = real_data / "phm2009/helical 1/helical 1_30hz_High_1.zip"
    summary = inspect_file(path, sample_rate=200_000 / 3, pulses_per_rev=10)
    assert summary.measured_rpm == pytest.approx(1800, rel=0.01)
