import dataclasses

import numpy as np
import pytest

from jaxgear.data.datasets import Task
from jaxgear.data.recording import Recording
from jaxgear.data.splits import Protocol, draw_windows
from jaxgear.errors import InputError

PROTOCOL = Protocol(window_length=50, labels=6, unlabelled=20, test_windows=8)
ROLE, CLASS = 100_000, 10_000


def counting_task(length=1000):
    """Each sample's value tells its role, class and position."""

    def parts(role):
        return tuple(
            Recording.from_array(
                np.outer([1, -1], role * ROLE + index * CLASS + np.arange(length)), 100, label=label
            )
            for index, label in enumerate("abc")
        )

    return Task("toy", "x_to_y", tuple("abc"), "a", False, (), parts(0), parts(1), parts(2))


def test_each_window_is_a_stretch_of_its_own_part_and_class():
    split = draw_windows(counting_task(), PROTOCOL, 0)
    for windows, labels, role, count in [
        (split.source, split.source_labels, 0, 6),
        (split.source_unlabelled, None, 0, 20),
        (split.target, split.target_labels, 1, 20),
        (split.test, split.test_labels, 2, 8),
    ]:
        assert (windows.shape, windows.dtype) == ((3 * count, 1, 50), np.float32)
        assert (np.diff(windows) == 1).all() and (windows // ROLE == role).all()
        classes = (windows[:, 0, 0] % ROLE // CLASS).astype(int)
        assert np.bincount(classes).tolist() == [count] * 3
        assert labels is None or (labels == classes).all()
    assert (np.diff(split.target_labels) < 0).any()


@pytest.mark.parametrize(("length", "count"), [(50, 1), (399, 7), (449, 8), (9000, 8)])
def test_test_windows_are_disjoint_and_spread_over_the_part(length, count):
    split = draw_windows(counting_task(length), PROTOCOL, 0)
    windows = split.test[split.test_labels == 0]
    assert len(windows) == count and len(np.unique(windows)) == windows.size
    assert windows.max() % CLASS >= 0.8 * length


def test_the_seed_moves_training_windows_alone_and_counts_are_independent():
    def draw(seed, **changes):
        return draw_windows(counting_task(), dataclasses.replace(PROTOCOL, **changes), seed)

    assert draw(0).fingerprint() == draw(0).fingerprint() != draw(1).fingerprint()
    np.testing.assert_array_equal(draw(0).test, draw(1).test)
    np.testing.assert_array_equal(draw(0).target, draw(0, labels=3).target)


def test_channels_and_resampling():
    protocol = dataclasses.replace(PROTOCOL, channels=2, sample_rate=50)
    split = draw_windows(counting_task(), protocol, 0)
    assert split.sample_rate == 50
    np.testing.assert_allclose(np.diff(split.test[3]).mean(axis=1), [2, -2], atol=0.01)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"channels": 3}, "2 accelerometer"),
        ({"window_length": 1001}, "fewer than one window"),
        ({"labels": 0}, "labels must be positive"),
    ],
)
def test_an_impossible_protocol_is_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        draw_windows(counting_task(), dataclasses.replace(PROTOCOL, **changes), 0)
