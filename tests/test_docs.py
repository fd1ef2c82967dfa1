"""The examples in the docs run, and do what the text says."""

import re
from pathlib import Path

import jax
import numpy as np
import pytest

from jaxgear.methods.neural import Windows

DOCS = Path(__file__).parent.parent / "docs"


def run_examples(page, without=None):
    names = {"__name__": __name__}
    for block in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL):
        if without is None or without not in block:
            exec(block, names)
    return names


def test_losses_in_nnx():
    # NNX uses JAX's internals, so it may not import with the newest JAX.
    pytest.importorskip("flax.nnx", exc_type=ImportError)
    history = run_examples("losses.md", without="linen_loss")["history"]
    assert history[-1] < history[0]


def test_losses_in_linen_and_pmap():
    names = run_examples("losses.md", without="nnx")
    gradients = (jax.tree.leaves(names[name]) for name in ("gradients", "global_gradients"))
    for one, several in zip(*gradients, strict=True):
        np.testing.assert_allclose(several, one, rtol=1e-2, atol=1e-4)


def test_a_method_of_your_own():
    method = run_examples("methods.md")["MeanMatching"](epochs=1, batch_size=4, window_length=128)
    x = np.random.default_rng(0).standard_normal((4, 1, 128), np.float32)
    trained = method.train(Windows(x, np.arange(4, dtype=np.int32) % 2, x, x**2, 2))
    assert trained.histories["adapted"][0]["mean_gap"] > 0
