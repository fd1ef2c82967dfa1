import numpy as np
import pytest

from jaxgear.signal.resampling import rate_ratio, resample


def tone(frequency, rate, count):
    return np.sin(2 * np.pi * frequency * np.arange(count) / rate)


@pytest.mark.parametrize(
    ("old", "new"), [(48_000, 12_000), (200_000 / 3, 51_200), (44_100, 48_000)]
)
def test_keeps_a_tone_and_its_offset(old, new):
    resampled = resample(5 + tone(900, old, 8000), old, new)
    expected = 5 + tone(900, new, len(resampled))
    np.testing.assert_allclose(resampled[50:-50], expected[50:-50], atol=5e-3)


def test_removes_what_would_alias():
    assert np.abs(resample(tone(9000, 48_000, 8000), 48_000, 12_000)[50:-50]).max() < 5e-3


def test_any_ratio_is_close():
    for old, new in np.random.default_rng(0).uniform(100, 200_000, (200, 2)):
        assert float(rate_ratio(old, new)) == pytest.approx(new / old, rel=5e-4)
    with pytest.raises(ValueError, match="positive"):
        rate_ratio(0, 1)
