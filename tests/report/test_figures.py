import io

import numpy as np
import pytest

from jaxgear.report import figures, style

NAMES = ["$a^$", "_under", "正常"]
RANDOM = np.random.default_rng(0)
FEATURES, LABELS = RANDOM.normal(size=(30, 4)), np.arange(30) % 3
HISTORY = [{"epoch": 0, "loss": 2.0}, {"epoch": 1, "loss": 1.0, "target_accuracy": 0.5}]
DRAWINGS = {
    "confusion": lambda title: figures.confusion_matrix(np.diag([3, 0, 1]), NAMES, title),
    "curves": lambda title: figures.learning_curves(dict.fromkeys(NAMES, HISTORY), title),
    "embedding": lambda title: figures.embedding(FEATURES, LABELS, NAMES, title, LABELS > 0),
    "flat embedding": lambda title: figures.embedding(0 * FEATURES, LABELS, NAMES, title),
    "accuracy": lambda title: figures.accuracy_against(
        "$x^$", {n: [(1, 0.5, 0.1)] for n in NAMES}, title
    ),
    "spectrograms": lambda title: figures.spectrograms(
        dict.fromkeys(NAMES, FEATURES), 100, 1, title
    ),
}


@pytest.mark.parametrize("draw", DRAWINGS.values(), ids=DRAWINGS)
def test_names_are_drawn_as_written(draw):
    drawing = io.BytesIO()
    style.save(draw("$title_$"), drawing, "svg")
    for text in (*NAMES, "$title_$"):
        assert f">{text}</text>" in drawing.getvalue().decode()


def test_the_confusion_matrix_has_true_classes_in_rows():
    (axes,) = figures.confusion_matrix([[1, 3], [0, 2]], ["a", "b"], "").axes
    np.testing.assert_array_equal(axes.images[0].get_array(), [[0.25, 0.75], [0, 1]])
    assert {text.get_text(): text.get_position() for text in axes.texts}["3"] == (1, 0)


def test_curves_skip_the_rows_without_a_quantity():
    accuracy, loss = figures.learning_curves({"run": HISTORY}, "").axes
    assert accuracy.lines[0].get_xydata().tolist() == [[1, 0.5]]
    assert loss.lines[0].get_ydata().tolist() == [2, 1]


def test_distributions_are_normalised():
    density, cumulative = figures.distributions(FEATURES, FEATURES[:9] + 3, "").axes
    for patch, line in zip(density.patches, cumulative.lines, strict=True):
        values, edges, _ = patch.get_data()
        assert (values @ np.diff(edges), line.get_ydata()[-1]) == pytest.approx((1, 1))
