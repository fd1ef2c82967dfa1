import numpy as np
import pytest

from jaxgear.data.readers.contents import Column
from jaxgear.data.readers.timing import TimeGaps, implied_rate, rate_from_times, stated_rate

RATES = [1000, 2560, 12000, 20480, 25600, 44100, 48000, 51200, 65536, 200000 / 3, 97656.25]


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("decimals", [4, 6, 9])
@pytest.mark.parametrize("start", [0, 1.7e9])
def test_rounded_times_give_the_exact_rate(rate, decimals, start):
    times = np.round(start + np.arange(50_000) / rate, decimals)
    assert rate_from_times(Column("time"), times) == pytest.approx(
        rate, rel=1e-12, abs=0.3 * (rate == 97656.25)
    )


def test_any_rate_is_found_closely():
    for rate in np.random.default_rng(0).uniform(1e3, 1e5, 50):
        times = np.round(np.arange(20_000) / rate, 3)
        assert rate_from_times(Column("time"), times) == pytest.approx(rate, rel=3e-4)


@pytest.mark.parametrize("rate", RATES[:-1])
def test_an_interval_of_six_digits_gives_the_exact_rate(rate):
    assert implied_rate({"dt": float(f"{1 / rate:.5e}")}, "x") == pytest.approx(rate, rel=1e-12)


@pytest.mark.parametrize(
    "facts",
    [{"Fs": 25600}, {"daq.SamplingRate": "25.6 kS/s"}, {"fs_khz": 25.6}, {"fs (kHz)": "25,6"}],
)
def test_names_for_the_rate(facts):
    assert stated_rate(facts, "x") == 25600


def test_values_that_are_no_rate():
    assert stated_rate({"offs": 3, "fs": "auto"}, "x") is None
    assert stated_rate({"a.fs": 100, "b.fs": 200}, "x") is None
    assert implied_rate({"rate": 25, "wf_increment": 1.0}, "x") is None


@pytest.mark.parametrize("cut", range(1, 10))
def test_a_gap_is_found_once_wherever_the_blocks_end(cut):
    gaps, times = TimeGaps(), np.r_[0:5, 20:25].astype(float)
    assert [*gaps.find(times[:cut]), *gaps.find(times[cut:])] == [4]
