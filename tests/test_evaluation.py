import numpy as np
import pytest
from sklearn import metrics

import jaxgear
from jaxgear.evaluation import Metrics, confusion_counts
from tests.rig import RATE, tone

pytest_plugins = ["tests.rig"]


@pytest.mark.parametrize("seed", range(5))
def test_metrics_match_scikit_learn(seed):
    random = np.random.default_rng(seed)
    true, predicted = random.integers(0, 3, 40), random.integers(0, 4, 40)
    ours = Metrics(confusion_counts(true, predicted, 5), healthy=1)
    expected = metrics.confusion_matrix(true, predicted, labels=range(5))
    np.testing.assert_array_equal(ours.confusion_matrix, expected)
    assert ours.accuracy == pytest.approx(np.mean(true == predicted))
    assert ours.macro_f1 == pytest.approx(metrics.f1_score(true, predicted, average="macro"))
    assert ours.false_alarm_rate == pytest.approx(np.mean(predicted[true == 1] != 1))
    assert ours.missed_fault_rate == pytest.approx(np.mean(predicted[true != 1] == 1))


def test_a_rate_with_nothing_to_count_is_none():
    counts = np.array([[3, 1], [0, 0]])
    assert Metrics(counts, healthy=0).missed_fault_rate is None
    assert Metrics(counts, healthy=1).false_alarm_rate is None
    assert Metrics(counts, healthy=None).false_alarm_rate is None


def test_windows_and_recordings_are_scored_apart(model):
    mostly_healthy = np.append(tone(300, 21, seconds=0.75), tone(800, 22, seconds=0.25))
    data = {"HEALTHY": mostly_healthy, "worn": tone(300, 23), "bent": tone(800), None: tone(9)}
    evaluation = jaxgear.evaluate("run", {"fast": data}, sample_rate=RATE)
    assert evaluation.classes == ("chipped", "healthy", "worn", "bent")
    assert (evaluation.accuracy, evaluation.per_recording.accuracy) == (12 / 48, 1 / 3)
    assert evaluation.per_window.false_alarm_rate == 0.25
    assert evaluation.per_recording.missed_fault_rate == 0.5
    assert evaluation.warnings == (
        "Left out 1 recording(s) without a label.",
        "The model was not taught bent: counted as errors.",
    )


def test_training_content_is_recognised_under_another_name_and_format(model):
    np.savetxt("copy.txt", np.load("data/slow_worn.npy"))
    evaluation = model.evaluate({"slow": {"worn": ["copy.txt", tone(1300, 99)]}}, sample_rate=RATE)
    assert [item.seen_in_training for item in evaluation.diagnoses] == ["slow_worn.npy", None]
    assert "1 of 2 recordings were also used in training" in evaluation.warnings[0]
