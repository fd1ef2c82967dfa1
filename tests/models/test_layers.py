"""Each rewritten layer against the obvious form, in value and in gradient."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxgear import losses, models
from jaxgear.models import (
    heads,
    image_layers,
    layers,
    multiscale,
    normalisation,
    products,
    recurrent,
)

pytestmark = pytest.mark.usefixtures("full_precision", "one_device")


@pytest.fixture
def full_precision():
    with jax.default_matmul_precision("highest"):
        yield


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def assert_same(ours, obvious, *arguments):
    def value_and_gradients(function):
        value, pull_back = jax.vjp(function, *arguments)
        return jax.tree.leaves((value, pull_back(normal(*value.shape))))

    results = [jax.jit(value_and_gradients, static_argnums=0)(f) for f in (ours, obvious)]
    for a, b in zip(*results, strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-4)


def parameters(module, *inputs, **options):
    shapes = jax.eval_shape(lambda: module.init(jax.random.key(0), *inputs, **options))
    generator = np.random.default_rng(1)
    return jax.tree.map(lambda s: 0.3 * generator.standard_normal(s.shape, np.float32), shapes)


def conv(x, kernel, stride, layout, **options):
    spatial = kernel.ndim - 2
    padding = options.pop("padding", "SAME")
    return jax.lax.conv_general_dilated(
        x, kernel, (stride,) * spatial, padding, dimension_numbers=layout, **options
    )


@pytest.mark.parametrize("shape", [(20, 3, 8), (20, 9, 2)])
def test_matmul(shape):
    assert_same(products.matmul, jnp.matmul, normal(*shape[:2]), normal(*shape[1:]))


def test_matmul_in_bfloat16_rounds_operands_and_returns_float32():
    x, kernel = normal(8, 5), normal(5, 3)
    with jax.default_matmul_precision("bfloat16"):
        y, pull_back = jax.vjp(products.matmul, x, kernel)
        assert {part.dtype for part in (y, *pull_back(y))} == {np.dtype("float32")}
    rounded = [np.float64(a.astype(jnp.bfloat16)) for a in (x, kernel)]
    np.testing.assert_allclose(y, rounded[0] @ rounded[1], atol=1e-5)


@pytest.mark.parametrize(("size", "stride"), [(16, 8), (3, 1)])
def test_conv1d(size, stride):
    assert_same(
        lambda x, k: layers.Conv1d(4, size, stride).apply(
            {"params": {"taps": {"kernel": k.reshape(-1, 4)}}}, x
        ),
        lambda x, k: conv(x, k, stride, ("NHC", "HIO", "NHC")),
        normal(2, 64, 3),
        normal(size, 3, 4),
    )


@pytest.mark.parametrize("time", [7, 20, 32])
def test_depthwise(time):
    def obvious(x, kernel):
        return conv(x, kernel[:, None], 1, ("NHC", "HIO", "NHC"), feature_group_count=3)

    assert_same(layers.depthwise, obvious, normal(2, time, 3), normal(7, 3))


def test_filter_bank():
    assert_same(
        lambda x, k: jnp.stack(multiscale.filter_bank(x, k), axis=1),
        lambda x, k: conv(x, k, 1, ("NCH", "OIH", "NCH")),
        normal(2, 3, 70),
        normal(4, 3, 11),
    )


@pytest.mark.parametrize(
    ("size", "stride", "side"),
    [(3, 1, 1), (3, 1, 2), (3, 1, 4), (3, 1, 8), (3, 2, 7), (7, 2, 8), (1, 2, 4)],
)
@pytest.mark.parametrize("batch", [1, 33])
def test_conv2d(size, stride, side, batch):
    padding = [(size // 2,) * 2] * 2
    assert_same(
        lambda x, k: image_layers.convolve(x, k, stride),
        lambda x, k: conv(x, k, stride, ("NHWC", "HWIO", "NHWC"), padding=padding),
        normal(batch, side, side + 1, 3),
        normal(size, size, 3, 4),
    )


def test_max_pool():
    def obvious(x):
        return nn.max_pool(x, (3, 3), (2, 2), [(1, 1)] * 2)

    assert_same(image_layers.max_pool, obvious, normal(2, 8, 7, 3))


def test_gelu():
    x = np.append(4 * normal(200), [0, 1e-30, -1e-12, 80, -80]).astype(np.float32)
    assert_same(layers.gelu, nn.gelu, x)


def test_batch_norm_with_its_scale_and_bias():
    x = 2 * normal(5, 4, 3) + 10
    variables = parameters(normalisation.BatchNorm(), x, train=True)

    def ours(params, x):
        given = {**variables, "params": params}
        return normalisation.BatchNorm().apply(given, x, train=True, mutable="batch_stats")[0]

    def obvious(params, x):
        standard = (x - x.mean((0, 1), keepdims=True)) / jnp.sqrt(
            x.var((0, 1), keepdims=True) + 1e-5
        )
        return standard * params["scale"][None, None] + params["bias"][None, None]

    assert_same(ours, obvious, variables["params"], x)


def test_layer_norm():
    x = normal(3, 4, 6) + 2
    assert_same(
        normalisation.LayerNorm().apply,
        nn.LayerNorm(1e-5).apply,
        parameters(normalisation.LayerNorm(), x),
        x,
    )


def test_batch_norm_and_its_running_statistics():
    x, module = 2 * normal(5, 4, 3) + 1, normalisation.BatchNorm()
    variables = module.init(jax.random.key(0), x, train=True)

    def trained(x):
        return module.apply(variables, x, train=True, mutable="batch_stats")

    assert_same(lambda x: trained(x)[0], lambda x: jax.nn.standardize(x, (0, 1)), x)
    stats = trained(x)[1]["batch_stats"]
    mean, variance = 0.1 * x.mean((0, 1)), 0.9 + 0.1 * x.var((0, 1))
    inferred = module.apply({**variables, "batch_stats": stats}, x, train=False)
    np.testing.assert_allclose(inferred, (x - mean) / np.sqrt(variance), atol=1e-4)


def test_self_attention():
    x, module = normal(2, 5, 8), layers.SelfAttention(2)

    def obvious(variables, x):
        def dense(name, x):
            return nn.Dense(8).apply({"params": variables["params"][name]}, x)

        split = (dense(name, x).reshape(2, 5, 2, 4) for name in ("query", "key", "value"))
        return dense("out", jax.nn.dot_product_attention(*split).reshape(x.shape))

    assert_same(module.apply, obvious, parameters(module, x), x)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def test_lstm_follows_its_equations():
    x, module = normal(2, 6, 3), recurrent.Lstm(4)
    variables = parameters(module, x)
    p, expected = variables["params"], []
    hidden = cell = np.zeros((2, 4))
    for step in x.swapaxes(0, 1):
        gates = step @ p["input"]["kernel"] + p["input"]["bias"] + hidden @ p["kernel"]
        i, f, g, o = np.split(gates, 4, axis=1)
        cell = sigmoid(f) * cell + sigmoid(i) * np.tanh(g)
        hidden = sigmoid(o) * np.tanh(cell)
        expected.append(hidden)
    np.testing.assert_allclose(module.apply(variables, x), np.stack(expected, 1), atol=1e-5)


@pytest.mark.parametrize("time", [1, 6])
def test_lstm_gradient(time):
    def obvious(driven, kernel):
        hidden = cell = jnp.zeros((2, 3))
        hiddens = []
        for drive in driven:
            i, f, g, o = jnp.split(drive + hidden @ kernel, 4, axis=1)
            cell = nn.sigmoid(f) * cell + nn.sigmoid(i) * jnp.tanh(g)
            hidden = nn.sigmoid(o) * jnp.tanh(cell)
            hiddens.append(hidden)
        return jnp.stack(hiddens)

    assert_same(recurrent.lstm, obvious, normal(time, 2, 12), normal(3, 12))


def test_reversed_gru_follows_its_equations():
    x, module = normal(2, 6, 3), recurrent.Gru(4, reverse=True)
    variables = parameters(module, x)
    p, expected, hidden = variables["params"], [], np.zeros((2, 4))
    for step in x.swapaxes(0, 1)[::-1]:
        r, z, n = np.split(step @ p["input"]["kernel"] + p["input"]["bias"], 3, axis=1)
        hr, hz, hn = np.split(hidden @ p["kernel"], 3, axis=1)
        hidden = (1 - sigmoid(z + hz)) * np.tanh(n + sigmoid(r + hr) * hn) + sigmoid(
            z + hz
        ) * hidden
        expected.insert(0, hidden)
    np.testing.assert_allclose(module.apply(variables, x), np.stack(expected, 1), atol=1e-5)


def test_class_discriminators_equal_one_network_per_class():
    features, probs, module = (
        normal(5, 6),
        jax.nn.softmax(normal(5, 3)),
        heads.ClassDiscriminators(4),
    )
    variables = parameters(module, features, probs)
    p, inputs = variables["params"], np.asarray(losses.multilinear_map(features, probs))
    logits = module.apply(variables, features, probs)
    for c, kernel in enumerate(np.split(p["hidden"]["kernel"], 3, axis=1)):
        hidden = np.maximum(inputs[:, c] @ kernel + p["hidden_bias"][c], 0)
        expected = hidden @ p["out_kernel"][c] + p["out_bias"][c]
        np.testing.assert_allclose(logits[:, c], expected, atol=1e-5)


def test_attention_starts_as_the_identity():
    x = normal(2, 2, 100)
    y, _ = jax.jit(multiscale.MultiScaleAttention().init_with_output)(jax.random.key(0), x)
    np.testing.assert_array_equal(y, x)


@pytest.mark.parametrize(
    ("kind", "count"),
    # torchvision's ResNet18 has 11,689,512, less its 1000-class head and two input channels.
    [("convnext-transformer", pytest.approx(1.5e6, rel=0.05)), ("resnet18", 11_170_240)],
)
def test_encoder_sizes(kind, count):
    variables = parameters(models.encoder(kind), normal(1, 1, 1024), train=False)
    assert sum(leaf.size for leaf in jax.tree.leaves(variables["params"])) == count


@pytest.mark.parametrize(("time", "size"), [(9, 4), (20, 20), (3, 1)])
def test_mean_pool(time, size):
    def obvious(x):
        return x[:, : time // size * size].reshape(2, -1, size, 3).mean(2)

    assert_same(lambda x: layers.mean_pool(x, size), obvious, normal(2, time, 3))


def test_an_encoder_without_blocks_still_pools():
    x, module = normal(2, 1, 1024), models.ConvNeXtTransformer(stage_depths=(0, 0), depth=0)
    variables = parameters(module, x, train=False)
    variables["batch_stats"] = jax.tree.map(np.abs, variables["batch_stats"])
    features, kept = module.apply(variables, x, train=False, capture_intermediates=True)
    assert kept["intermediates"]["widen_1"]["__call__"][0].shape == (2, 8, 192)
    x[..., -100:] = 0
    assert not np.allclose(module.apply(variables, x, train=False), features)
