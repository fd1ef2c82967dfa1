import numpy as np
import pytest

from jaxgear.data.inspection import inspect_file
from tests.data.pieces import NOISE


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
