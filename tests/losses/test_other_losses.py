import jax
import jax.numpy as jnp
import numpy as np
import scipy.special
import scipy.stats
from scipy.spatial.distance import cosine

from jaxgear import losses


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def test_gradient_reversal_with_a_traced_scale():
    x = normal(3, 4)

    def loss(x, scale):
        return jnp.sum(losses.gradient_reversal(x, scale) ** 2)

    scales = np.array([0.0, 0.5, 2.0], np.float32)
    values, (gradients, of_scale) = jax.jit(jax.vmap(jax.value_and_grad(loss, (0, 1))))(x, scales)
    np.testing.assert_allclose(values, (x**2).sum(1), 1e-6)
    np.testing.assert_allclose(gradients, -2 * x * scales[:, None], 1e-6)
    assert not np.any(of_scale)


def test_gradient_reversal_keeps_the_dtype():
    gradient = jax.grad(lambda x: losses.gradient_reversal(x, jnp.float32(2)).sum())
    assert gradient(jnp.ones(2, jnp.bfloat16)).dtype == jnp.bfloat16


def test_adversarial_losses_match_cross_entropy():
    source, target = normal(6, 3), normal(4, 3, seed=1)
    on_source = -np.log(scipy.special.expit(np.float64(source))).mean(0)
    on_target = -np.log(1 - scipy.special.expit(np.float64(target))).mean(0)
    per_class = (on_source + on_target) / 2
    np.testing.assert_allclose(losses.adversarial(source[:, 0], target[:, 0]), per_class[0], 1e-6)
    np.testing.assert_allclose(losses.class_adversarial(source, target), per_class.sum(), 1e-6)
    np.testing.assert_allclose(losses.domain_confusion(source), on_source.mean(), 1e-6)
    assert losses.adversarial(np.array([-1e4]), np.array([1e4])) == 1e4


def test_multilinear_map_is_an_outer_product_with_detached_probabilities():
    features, probs = normal(4, 3), normal(4, 2)
    expected = np.einsum("nd,nc->ncd", features, probs)
    np.testing.assert_allclose(losses.multilinear_map(features, probs), expected)
    assert not np.any(jax.grad(lambda p: losses.multilinear_map(features, p).sum())(probs))


def test_contrastive_is_the_symmetric_cosine_with_detached_projections():
    p1, p2, h1, h2 = views = normal(4, 7, 5)
    expected = np.mean([*map(cosine, p1, h2), *map(cosine, p2, h1)]) - 1
    value, gradients = jax.value_and_grad(losses.contrastive, range(4))(*views)
    np.testing.assert_allclose(value, expected, atol=1e-6)
    assert [bool(np.any(gradient)) for gradient in gradients] == [True, True, False, False]


def test_contrastive_is_tame_on_zero_vectors():
    zero, other = np.zeros((3, 4), np.float32), normal(3, 4)
    value, gradient = jax.value_and_grad(losses.contrastive)(zero, zero, other, other)
    assert value == 0
    assert np.abs(gradient).max() < 1


def test_spread_tells_collapse_from_variety():
    assert losses.feature_spread(normal(200, 32)) > 0.95
    assert losses.feature_spread(np.outer(np.arange(1, 9), normal(32))) < 1e-6


def test_entropy_matches_scipy_and_survives_impossible_classes():
    logits = 3 * normal(6, 4)
    logits[0, 1], logits[1, 2] = -np.inf, 1e4
    expected = scipy.stats.entropy(scipy.special.softmax(np.float64(logits), 1), axis=1).mean()
    value, gradient = jax.value_and_grad(losses.entropy)(logits)
    np.testing.assert_allclose(value, expected, 1e-5)
    assert np.isfinite(gradient).all()
