import dataclasses

import numpy as np
import pytest
from scipy.signal import resample_poly

from jaxgear.data.recording import Block, Recording
from jaxgear.data.windows import stream_windows
from jaxgear.errors import InputError

SIGNAL = np.random.default_rng(0).normal(size=(2, 300_000)).astype(np.float32)


def collect(block_length, rate):
    blocks = [Block(SIGNAL[:, at : at + block_length]) for at in range(0, 300_000, block_length)]
    recording = dataclasses.replace(Recording.from_array(SIGNAL, 4000), blocks=blocks.__iter__)
    return [
        np.concatenate(part) for part in zip(*stream_windows(recording, 256, rate), strict=True)
    ]


@pytest.mark.parametrize("block_length", [999, 300_000])
def test_windows_tile_the_recording(block_length):
    starts, ends, windows = collect(block_length, 4000)
    np.testing.assert_array_equal(np.hstack(windows), SIGNAL[:, : 300_000 // 256 * 256])
    np.testing.assert_allclose(starts, np.arange(len(windows)) * 256 / 4000)
    np.testing.assert_array_equal(starts[1:], ends[:-1])


def test_each_window_is_resampled_from_its_own_samples():
    expected = resample_poly(SIGNAL[:, 3072:4096], 1, 4, axis=1, padtype="mean")
    np.testing.assert_allclose(collect(999, 1000)[2][3], expected, atol=1e-5)


def test_too_short():
    with pytest.raises(InputError, match=r"short.*at least 0.256 s"):
        next(stream_windows(Recording.from_array(SIGNAL[:, :100], 1000), 256, 1000))
