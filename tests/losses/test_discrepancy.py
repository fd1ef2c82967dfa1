import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxgear import losses

pytestmark = pytest.mark.usefixtures("one_device")


def problem(n=12, m=9, width=5, classes=4, seed=0):
    generator = np.random.default_rng(seed)
    source = generator.standard_normal((n, width), np.float32)
    target = 1.5 * generator.standard_normal((m, width), np.float32) + 0.5
    probs = generator.dirichlet(np.full(classes, 0.5), m).astype(np.float32)
    return source, target, generator.integers(classes, size=n), probs


def distances(source, target):
    rows = np.concatenate([source, target]).astype(np.float64)
    return ((rows[:, None] - rows[None]) ** 2).sum(-1)


def bandwidth(source, target):
    squared = distances(source, target)
    return squared.sum() / (len(squared) ** 2 - len(squared))


def kernel(source, target, width=None):
    width = width or bandwidth(source, target)
    return sum(np.exp(-distances(source, target) / (width * 2.0**m)) for m in range(-2, 3))


def mean_difference(matrix, n):
    return matrix[:n, :n].mean() + matrix[n:, n:].mean() - 2 * matrix[:n, n:].mean()


def reference_lmmd(source, target, labels, probs, width=None):
    matrix, terms = kernel(source, target, width), []
    for c in set(labels) & set(probs.argmax(1)):
        weights = np.concatenate(
            [(labels == c) / (labels == c).sum(), -probs[:, c] / probs[:, c].sum()]
        )
        terms.append(weights @ matrix @ weights)
    return np.mean(terms)


LOSSES = {
    "mmd": lambda s, t, y, p: losses.mmd(s, t),
    "lmmd": losses.lmmd,
    "cmmd": lambda s, t, y, p: losses.cmmd(s, t, y, p.argmax(1), num_classes=p.shape[1]),
    "jmmd": lambda s, t, y, p: losses.jmmd([s, s[:, :2]], [t, t[:, :2]]),
    "coral": lambda s, t, y, p: losses.coral(s, t),
}
REFERENCES = {
    "mmd": lambda s, t, y, p: mean_difference(kernel(s, t), len(s)),
    "lmmd": reference_lmmd,
    "cmmd": lambda s, t, y, p: reference_lmmd(s, t, y, np.eye(p.shape[1])[p.argmax(1)]),
    "jmmd": lambda s, t, y, p: mean_difference(kernel(s, t) * kernel(s[:, :2], t[:, :2]), len(s)),
    "coral": lambda s, t, y, p: ((np.cov(s.T) - np.cov(t.T)) ** 2).sum() / (4 * s.shape[1] ** 2),
}
every_loss = pytest.mark.parametrize("name", LOSSES)


@every_loss
@pytest.mark.parametrize("offset", [0, 1e4])
def test_matches_float64_equations(name, offset):
    for seed in range(5):
        source, target, *rest = problem(seed=seed)
        arguments = source + np.float32(offset), target + np.float32(offset), *rest
        np.testing.assert_allclose(LOSSES[name](*arguments), REFERENCES[name](*arguments), 2e-5)


@every_loss
def test_bfloat16_input_is_computed_in_float32(name):
    source, target, *rest = problem()
    rounded = [jnp.asarray(x + 20, jnp.bfloat16) for x in (source, target)]
    expected = REFERENCES[name](*(np.asarray(x, np.float64) for x in rounded), *rest)
    np.testing.assert_allclose(LOSSES[name](*rounded, *rest), expected, 2e-5)


@pytest.mark.parametrize("sizes", [(12, 9), (700, 501)], ids=["one block", "several blocks"])
def test_gradient_matches_finite_differences_at_a_fixed_bandwidth(sizes):
    source, target, labels, probs = problem(*sizes)
    fixed = bandwidth(source, target)
    value, gradients = jax.value_and_grad(losses.lmmd, (0, 1))(source, target, labels, probs)
    directions = [g / np.linalg.norm(g) + 0.1 for g in map(np.asarray, gradients)]

    def moved(step):
        moved = (
            np.float64(x) + step * np.float64(d)
            for x, d in zip((source, target), directions, strict=True)
        )
        return reference_lmmd(*moved, labels, probs, fixed)

    slope = sum(np.vdot(g, d) for g, d in zip(gradients, directions, strict=True))
    np.testing.assert_allclose(value, moved(0), 1e-4)
    np.testing.assert_allclose(slope, (moved(1e-4) - moved(-1e-4)) / 2e-4, 1e-3)


@every_loss
@pytest.mark.parametrize("level", [0.0, 0.1, 12345.678])
def test_identical_features_give_zero_and_a_zero_gradient(name, level):
    source, target, *rest = problem()
    flat = np.full_like(source, level), np.full_like(target, level)
    value, gradients = jax.value_and_grad(LOSSES[name], (0, 1))(*flat, *rest)
    assert abs(value) < 1e-5
    assert not any(np.any(gradient) for gradient in gradients)


def test_no_shared_class_gives_zero():
    source, target, labels, probs = problem()
    all_last = np.eye(4, dtype=np.float32)[np.full(len(probs), 3)]
    value, gradient = jax.value_and_grad(losses.lmmd)(source, target, labels % 2, all_last)
    assert value == 0
    assert not np.any(gradient)


def test_unlabelled_target_rows_belong_to_no_class():
    source, target, labels, _ = problem()
    assert losses.cmmd(source, target, labels * 0, np.full(len(target), -1), 4) == 0


def test_probabilities_are_detached():
    assert not np.any(jax.grad(losses.lmmd, 3)(*problem()))


@every_loss
def test_vmap_equals_a_loop(name):
    problems = [problem(seed=seed) for seed in range(3)]
    both = jax.value_and_grad(LOSSES[name])
    values, gradients = jax.jit(jax.vmap(both))(*map(np.stack, zip(*problems, strict=True)))
    for index, arguments in enumerate(problems):
        value, gradient = both(*arguments)
        np.testing.assert_allclose(values[index], value, 1e-5)
        np.testing.assert_allclose(gradients[index], gradient, atol=1e-5)


def test_mmd_is_symmetric_and_ignores_scale():
    source, target, *_ = problem()
    for other in (losses.mmd(target, source), losses.mmd(1e-6 * source, 1e-6 * target)):
        np.testing.assert_allclose(losses.mmd(source, target), other, 1e-5)


def test_memory_stays_below_one_kernel_matrix():
    compiled = jax.jit(jax.grad(losses.lmmd)).lower(*problem(8192, 8192, 64)).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < 4 * 16384**2


@every_loss
def test_every_product_is_at_full_precision(name):
    with jax.default_matmul_precision("bfloat16"):
        text = jax.jit(jax.value_and_grad(LOSSES[name])).lower(*problem()).as_text()
    products = [line for line in text.splitlines() if "stablehlo.dot_general" in line]
    assert products
    assert all("HIGHEST" in line for line in products)


def test_wrong_shapes_are_explained():
    source, target, labels, probs = problem()
    with pytest.raises(ValueError, match=r"\[n, d\] and \[m, d\]"):
        losses.mmd(source, target[:, :2])
    with pytest.raises(ValueError, match="source labels"):
        losses.lmmd(source, target, labels[:3], probs)
    with pytest.raises(ValueError, match="target_probs"):
        losses.lmmd(source, target, labels, probs.argmax(1))


def test_importing_loads_nothing_heavy():
    code = "import sys, jaxgear.losses; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "jax" in loaded
    assert not {"flax", "orbax", "matplotlib"} & set(loaded)
