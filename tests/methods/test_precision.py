from types import SimpleNamespace

import jax
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree

from jaxgear import methods
from jaxgear.methods.neural import Windows, precision
from jaxgear.training import step

pytestmark = pytest.mark.usefixtures("one_device")


@pytest.mark.parametrize(
    ("platform", "details", "encoder", "expected"),
    [
        ("cpu", "flags : avx512f avx512_bf16", "cnn", "bfloat16"),
        ("cpu", "flags : avx512f avx512_bf16", "resnet18", "float32"),
        ("cpu", "flags : avx2", "cnn", "float32"),
        ("cpu", None, "cnn", "float32"),
        ("gpu", "7.5", "cnn", "float32"),
        ("gpu", "9.0", "resnet18", "tensorfloat32"),
        ("gpu", "12.0", "cnn", "bfloat16"),
        ("gpu", "gfx90a", "cnn", "float32"),
    ],
)
def test_bfloat16_is_chosen_where_it_is_native(
    tmp_path, monkeypatch, platform, details, encoder, expected
):
    if details:
        (tmp_path / "cpuinfo").write_text(details)
    device = SimpleNamespace(platform=platform, compute_capability=details)
    monkeypatch.setattr(precision, "_CPU_FEATURES", tmp_path / "cpuinfo")
    monkeypatch.setattr(jax, "local_devices", lambda: [device])
    assert precision.fastest_precision(encoder) == expected


@pytest.mark.parametrize("name", ["ssmcl-da", "sdaa", "cnn-lstm"])
def test_the_accelerators_forms_and_bfloat16_give_the_same_gradient(name, monkeypatch):
    random = np.random.default_rng(0)
    x, target = random.standard_normal((2, 16, 1, 512), np.float32)
    labels = np.arange(16, dtype=np.int32) % 2
    stage = methods.create(name).stages(Windows(x, labels, x, target, 2))[-1]
    variables = step.initial_state(stage.objective, stage.data, 0).variables

    def gradient(products):
        def flat(variables):
            arguments = variables, stage.data, jax.random.key(0), 0.0
            return ravel_pytree(step.gradients(stage.objective, *arguments)[0])[0]

        with jax.default_matmul_precision(products):
            return np.asarray(jax.jit(flat)(variables))

    def error(other):
        return np.linalg.norm(other - exact) / np.linalg.norm(exact)

    exact = gradient("float32")
    assert 0 < error(gradient("bfloat16")) < 0.25
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    assert error(gradient("float32")) < 5e-3
    assert 0 < error(gradient("bfloat16")) < 0.25
