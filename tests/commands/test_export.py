import numpy as np
import onnxruntime
import pytest

from tests.rig import RATE, tone

pytest_plugins = ["tests.rig"]


def test_the_exported_file_answers_like_diagnose(model, command):
    assert command("export", "run", "--out", "model.onnx")[0] == 0
    samples = tone(800, seed=8)
    session = onnxruntime.InferenceSession("model.onnx", providers=["CPUExecutionProvider"])
    (exported,) = session.run(None, {"windows": samples.reshape(-1, 1, 256)})
    expected = model.diagnose(samples, sample_rate=RATE).windows.column("probabilities")
    np.testing.assert_allclose(exported, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run --out run/run.json", "already exists"),
        ("run --out model.onnx --condition idle", "It has: slow, fast"),
        ("data --out model.onnx", "data is not a run"),
    ],
)
def test_a_bad_export_is_refused(model, command, words, message):
    status, _, err = command("export", *words.split())
    assert status == 1 and message in err
