import numpy as np
import pytest

from jaxgear.diagnosis import verdict
from tests.rig import RATE, tone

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
