import dataclasses
import json
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import onnxruntime
import pytest

from jaxgear import export, methods, models
from jaxgear.data.datasets import Variant, load_task
from jaxgear.errors import JaxgearError
from jaxgear.methods.base import FitRequest, InferenceGraph

pytestmark = pytest.mark.usefixtures("one_device")
CLASSES = ["healthy", 'Zahnbruch "groß"', "wear"]
WEIGHTS = np.random.default_rng(0).normal(size=(9, 3)).astype(np.float32)
GRAPH = InferenceGraph(
    lambda windows, rpm: jax.nn.softmax(
        jnp.abs(jnp.fft.rfft(windows)).mean(1) @ WEIGHTS / rpm.reshape(len(rpm), 1)
    ),
    {"windows": (2, 16), "rpm": ()},
    {"sample_rate": 8192.0},
)
DESCRIPTION = {
    "format_version": 1,
    "classes": CLASSES,
    "inputs": {"windows": ["batch", 2, 16], "rpm": ["batch"]},
    "requirements": {"sample_rate": 8192.0},
}
WITHOUT_JAX = """
import json, sys, numpy, onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1])
(probabilities,) = session.run(["probabilities"], dict(numpy.load(sys.argv[2])))
stored = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
print(json.dumps([probabilities.tolist(), stored, "jax" in sys.modules]))
"""


def inputs(batch):
    windows = np.random.default_rng(batch).normal(size=(batch, 2, 16)).astype(np.float32)
    return {"windows": windows, "rpm": np.linspace(5, 9, batch, dtype=np.float32)}


def test_onnx_runs_and_describes_itself_without_jax(tmp_path):
    export.write(GRAPH, CLASSES, tmp_path / "model.ONNX")
    np.savez(tmp_path / "inputs.npz", **inputs(5))
    command = [sys.executable, "-c", WITHOUT_JAX, tmp_path / "model.ONNX", tmp_path / "inputs.npz"]
    probabilities, description, used_jax = json.loads(subprocess.check_output(command))
    np.testing.assert_allclose(probabilities, GRAPH.function(**inputs(5)), atol=1e-5)
    assert (description, used_jax) == (DESCRIPTION, False)


def test_stablehlo_takes_any_batch_and_describes_itself(tmp_path):
    export.write(GRAPH, CLASSES, tmp_path / "model.stablehlo")
    exported = jax.export.deserialize(bytearray((tmp_path / "model.stablehlo").read_bytes()))
    assert json.loads(exported.fun_name) == DESCRIPTION
    for batch in (1, 4):
        actual = exported.call(*inputs(batch).values())
        np.testing.assert_allclose(actual, GRAPH.function(**inputs(batch)), atol=1e-6)


def test_a_failed_export_leaves_the_old_file(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_text("old")
    with pytest.raises(JaxgearError, match="lgamma"):
        export.write(InferenceGraph(jax.lax.lgamma, {"x": (3,)}, {}), CLASSES, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    with pytest.raises(JaxgearError, match="is a folder"):
        export.write(GRAPH, CLASSES, tmp_path)


OTHER_ENCODERS = sorted(set(models.ENCODERS) - {"convnext-transformer", "resnet18"})


def random_classifier(method, windows):
    """Every weight is random, so that no branch hides behind a zero initial value."""
    from flax.traverse_util import flatten_dict

    network = method.network(len(CLASSES))
    shapes = jax.eval_shape(lambda: network.init(jax.random.key(0), windows, train=False))
    random, arrays = np.random.default_rng(0), {"centres": np.zeros((len(CLASSES), 1))}
    for name, leaf in flatten_dict(shapes, sep="/").items():
        spread = np.prod(leaf.shape[:-1]) ** -0.5 if leaf.ndim > 1 else 0.1
        centre = name.endswith(("scale", "variance"))
        arrays[name] = random.normal(centre, spread, leaf.shape).astype(np.float32)
    _, channels, length = windows.shape
    values = {"adapted": True, "sample_rate": 8192, "channels": channels, "window_length": length}
    return method.restore(values, arrays)


@pytest.mark.parametrize(
    ("name", "settings"),
    [("ssmcl-da", {}), ("sdaa", {}), *(("dann", {"encoder": name}) for name in OTHER_ENCODERS)],
    ids=str,
)
def test_every_network_exports(tmp_path, name, settings):
    method = methods.create(name, **settings)
    windows = np.random.default_rng(1).normal(3, 2, (3, 2, method.window_length)).astype(np.float32)
    graph = random_classifier(method, windows).inference_graph(as_target=True)
    expected = np.asarray(jax.jit(graph.function)(windows))
    assert np.ptp(expected, axis=0).max() > 1e-3

    export.write(graph, CLASSES, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    for batch in (1, 3):
        (actual,) = session.run(None, {"windows": windows[:batch]})
        np.testing.assert_allclose(actual, expected[:batch], atol=1e-4)


@pytest.mark.parametrize(
    "unknown", [{}, {"rpm": None, "pulses_per_rev": None}], ids=["orders", "Hz"]
)
def test_the_speed_aware_method_exports(tmp_path, unknown):
    task = load_task("wt", "C_to_D", None, Variant(simulated_seconds=4.0))
    source = [dataclasses.replace(recording, **unknown) for recording in task.source]
    classifier = methods.create("speed-aware").fit(FitRequest(source, [], task.classes))
    export.write(classifier.inference_graph(as_target=False), task.classes, tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    for recording in (dataclasses.replace(recording, **unknown) for recording in task.test):
        actual = [session.run(None, dict(x))[0] for x in classifier.window_inputs(recording)]
        expected = [scores.probabilities for scores in classifier.scan(recording, as_target=False)]
        np.testing.assert_allclose(np.concatenate(actual), np.concatenate(expected), atol=1e-4)
