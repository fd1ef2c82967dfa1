import jax
import numpy as np
import pytest

from jaxgear import losses

RANDOM = np.random.default_rng(0)
SOURCE, TARGET = RANDOM.standard_normal((2, 8, 3), np.float32)
LABELS = np.arange(8) % 3
LOSSES = pytest.mark.parametrize(
    "loss",
    [
        lambda s, t, labels: losses.mmd(s, t),
        lambda s, t, labels: losses.lmmd(s, t, labels, jax.nn.softmax(t)),
        lambda s, t, labels: losses.cmmd(s, t, labels, labels, 3),
        lambda s, t, labels: losses.jmmd([s, s], [t, t]),
        lambda s, t, labels: losses.coral(s, t),
        lambda s, t, labels: losses.entropy(s),
        lambda s, t, labels: losses.adversarial(s, t),
        lambda s, t, labels: losses.contrastive(s, t, t, s),
    ],
    ids=["mmd", "lmmd", "cmmd", "jmmd", "coral", "entropy", "adversarial", "contrastive"],
)


@LOSSES
def test_batches_split_over_explicit_axes(loss):
    compiled = jax.jit(jax.value_and_grad(loss))
    expected = compiled(SOURCE, TARGET, LABELS)
    with jax.set_mesh(jax.make_mesh((2,), ("batch",), (jax.sharding.AxisType.Explicit,))):
        results = compiled(*jax.device_put((SOURCE, TARGET, LABELS), jax.P("batch")))
    for ours, theirs in zip(results, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_second_derivatives_of_coral_match_differences_of_its_gradient():
    gradient = jax.grad(lambda source: losses.coral(source, TARGET))
    direction = 1 + RANDOM.standard_normal(SOURCE.shape, np.float32)
    expected = (gradient(SOURCE + 1e-2 * direction) - gradient(SOURCE - 1e-2 * direction)) / 2e-2
    np.testing.assert_allclose(jax.jvp(gradient, (SOURCE,), (direction,))[1], expected, atol=1e-4)
