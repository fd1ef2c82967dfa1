import numpy as np
import pytest

from jaxgear.data.recording import Block, Recording, checked_blocks
from jaxgear.errors import InputError

SIGNAL = np.random.default_rng(0).normal(size=(2, 500)).astype(np.float32)


@pytest.mark.parametrize("array", [SIGNAL, SIGNAL.T, SIGNAL.tolist()])
def test_the_longer_axis_is_time(array):
    recording = Recording.from_array(array, 1000, tacho=SIGNAL[:1].T, pulses_per_rev=1)
    assert recording.channel_names == ("0", "1")
    np.testing.assert_array_equal(recording.load().signal, SIGNAL)
    np.testing.assert_array_equal(recording.load().tacho, SIGNAL[0])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"signal": []}, "empty"),
        ({"signal": np.zeros((0, 2))}, "empty"),
        ({"signal": [0, 1, np.nan]}, "at sample 2"),
        ({"signal": [0, 1e300]}, "infinite"),
        ({"signal": [SIGNAL[0], 0 * SIGNAL[0]]}, "channel 1 is constant"),
        ({"signal": SIGNAL[None]}, "shape"),
        ({"signal": SIGNAL * 1j}, "real numbers"),
        ({"signal": [[1, 2], [3]]}, "equal length"),
        ({"sample_rate": None}, "sampling rate"),
        ({"sample_rate": np.nan}, "positive"),
        ({"sample_rate": "1000"}, "positive"),
        ({"sample_rate": 1e12}, "limit"),
        ({"rpm": -1}, "positive"),
        ({"tacho": SIGNAL[0]}, "together"),
        ({"pulses_per_rev": 1}, "together"),
        ({"tacho": SIGNAL[0, 1:], "pulses_per_rev": 1}, "500 samples"),
        ({"tacho": SIGNAL[0] * np.inf, "pulses_per_rev": 1}, "tachometer"),
    ],
)
def test_bad_arrays(change, cause):
    with pytest.raises(InputError, match=f"^pump: .*{cause}"):
        Recording.from_array(**{"signal": SIGNAL, "sample_rate": 1000, "name": "pump"} | change)


def test_a_signal_may_start_flat():
    blocks = [Block(np.full((1, 9), level, np.float32)) for level in (0, 0, 1)]
    assert len(list(checked_blocks(blocks, "pump", ["0"], 1000))) == 3
