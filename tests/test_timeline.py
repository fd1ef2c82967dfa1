import tracemalloc

import numpy as np
import pytest

from jaxgear.methods.base import WindowScores
from jaxgear.timeline import Timeline


def batch(start, count):
    times = np.arange(start, start + count, dtype=float)
    second = (times % 4 / 4).astype(np.float32)
    probabilities = np.stack([1 - second, second], axis=1)
    return WindowScores(times, times + 1, probabilities, 2 * second, probabilities)


def test_windows_read_back_in_order_and_by_index():
    timeline = Timeline(["a", "b"])
    for start in range(0, 9000, 3000):
        timeline.extend(batch(start, 3000))
        assert timeline[0].start_s == 0
    assert [window.start_s for window in timeline] == list(range(9000))
    assert timeline[-1] == (8999, 9000, "b", {"a": 0.25, "b": 0.75}, 1.5)
    assert [window.label for window in timeline[2:5]] == ["a", "b", "a"]
    np.testing.assert_array_equal(timeline.column("probabilities"), batch(0, 9000).probabilities)
    with pytest.raises(IndexError):
        timeline[9000]


def test_thinning_averages_neighbours_and_spans_the_recording():
    timeline = Timeline(["a", "b"])
    timeline.extend(batch(0, 10))
    rows = timeline.thinned(3)
    assert (rows["start_s"].tolist(), rows["end_s"].tolist()) == ([0, 4, 8], [4, 8, 10])
    assert rows["probabilities"][:, 1].tolist() == [0.375, 0.375, 0.125]
    assert len(timeline.thinned(50)) == 10


def test_memory_does_not_follow_the_number_of_windows():
    tracemalloc.start()
    timeline = Timeline(["a", "b"])
    for start in range(0, 1_000_000, 5000):
        timeline.extend(batch(start, 5000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert timeline[999_999].end_s == 1_000_000
    assert peak < 6e6  # The rows take 28 MB.
