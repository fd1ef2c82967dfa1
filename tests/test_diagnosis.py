import numpy as np
import pytest

from jaxgear import InputError
from jaxgear.diagnosis import verdict
from tests.rig import RATE, band_shares, tone

pytest_plugins = ["tests.rig"]


@pytest.mark.parametrize(
    ("hertz", "healthy", "expected"),
    [
        ([300] * 15 + [800], "healthy", "No fault found in the recording."),
        ([300] * 10 + [800] * 6, "healthy", "A fault shows for part of the time in the recording."),
        ([800] * 4, "healthy", "Fault found in the recording: chipped."),
        ([800] * 4, None, "Diagnosed the recording: chipped."),
        ([1900] * 4, "healthy", "No trained class resembles the recording."),
    ],
)
def test_the_verdict_clears_only_what_is_healthy_throughout(model, hertz, healthy, expected):
    samples = np.concatenate([tone(each, seconds=1 / 16) for each in hertz])
    assert verdict([model.diagnose(samples, sample_rate=RATE)], healthy) == expected


def test_silent_windows_have_no_say(model, monkeypatch):
    monkeypatch.setattr("tests.rig.band_shares", lambda x: np.nan_to_num(band_shares(x)))
    samples = tone(1300, seconds=1 / 4)
    whole = model.diagnose(samples, sample_rate=RATE, rpm=900)
    interrupted = model.diagnose(np.pad(samples, (1024, 2048)), sample_rate=RATE, rpm=900)
    for field in ("label", "confidence", "novelty", "votes"):
        assert getattr(interrupted, field) == getattr(whole, field)
    assert len(interrupted.windows) == 16
    assert "constant in 12 of 16 windows" in interrupted.warnings[-1]
    with pytest.raises(InputError, match="constant in every window"):
        model.diagnose(np.pad(samples[:100], (1024, 0)), sample_rate=RATE)
