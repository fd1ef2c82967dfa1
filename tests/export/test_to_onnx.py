import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import onnx
import onnxruntime
import pytest
from jax import lax

from jaxgear.errors import JaxgearError
from jaxgear.export.to_onnx import translate

RANDOM = np.random.default_rng(0)
MATRIX = RANDOM.normal(size=(12, 12)).astype(np.float32) / 3
KERNEL = RANDOM.normal(size=(3, 2, 6)).astype(np.float32)
IMAGE_KERNEL = RANDOM.normal(size=(5, 1, 3, 2)).astype(np.float32)


def recur(x, reverse):
    def step(state, row):
        state = jnp.tanh(state @ MATRIX + row)
        return state, state * 2

    last, rows = lax.scan(step, jnp.zeros_like(x[:, 0]), x.swapaxes(0, 1), reverse=reverse)
    return rows.swapaxes(0, 1) + last[:, None]


def envelope(x):
    weights = np.r_[1, [2] * 5, 1, [0] * 5].astype(np.float32)
    return jnp.abs(jnp.fft.ifft(jnp.fft.fft(x) * weights[None, None]))


def phase_shift(x):
    spectrum = jnp.fft.rfft(x, 16)
    turned = spectrum * jnp.exp(1j * x[..., :9]) / (2 + 1j * x[..., 3:])
    return jnp.fft.irfft(jnp.where(x[..., :9] > 0, turned, -turned.conj()).sum(1) - 1j)


doubled = jax.custom_vjp(lambda x: 2 * x)
doubled.defvjp(lambda x: (2 * x, None), lambda _, gradient: (gradient,))

CASES = {
    "activations": lambda x: (
        nn.gelu(x) + nn.gelu(x, False) + nn.softplus(x) + nn.elu(x) + nn.relu(x)
    ),
    "softmax": lambda x: nn.softmax(x) + nn.log_softmax(x, 1) * nn.sigmoid(x),
    "arithmetic": lambda x: lax.rsqrt(x**2 + 1) + jnp.exp2(x) + jnp.square(x) % 0.7 + lax.erf(x),
    "rounding": lambda x: jnp.round(x) + lax.round(x) + jnp.ceil(x) + lax.clamp(-0.5, x, 0.5),
    "logic": lambda x: jnp.where(x > 0, x < 1, ~(x < -1)) & jnp.isfinite(x) | (x != x),
    "any and all": lambda x: (x > 1).any(-1) ^ (x > -2).all(-1),
    "reductions": lambda x: x.std(1) + x.max(1) + x.min(1) + x.prod(1) + x.argmax(1) - x.argmin(1),
    "batch size as a value": lambda x: x - x.mean(0, keepdims=True),
    "halved batch": lambda x: jnp.concatenate([x, x, x])[: (3 * x.shape[0] + 1) // 2],
    "cumsum": lambda x: x.cumsum(2) + lax.cumsum(x, 1, reverse=True),
    "median": lambda x: (
        jnp.median(x, axis=-1) + jnp.argsort(x)[..., 0] + lax.top_k(x, 2)[0][..., 1]
    ),
    "einsum": lambda x: jnp.einsum("bct,bdt->cbd", x, x @ MATRIX),
    "grouped convolution": lambda x: lax.conv_general_dilated(
        x, KERNEL, (2,), [(3, -1)], None, (2,), ("NCW", "WIO", "NWC"), feature_group_count=2
    ),
    "image convolution": lambda x: lax.conv(x[:, None], IMAGE_KERNEL, (1, 2), "SAME"),
    "max pool": lambda x: nn.max_pool(x[..., None] - 5, (3, 3), (2, 2), "SAME"),
    "average pool": lambda x: nn.avg_pool(x, (3,), (2,), "SAME"),
    "pad": lambda x: lax.pad(x, 1.5, [(0, 0, 0), (2, -1, 2), (-2, 3, 0)]),
    "reflect": lambda x: jnp.pad(x, ((0, 0), (0, 0), (3, 2)), "reflect"),
    "slices": lambda x: x[:, ::-1, 1:9:3] + x[:, 2, None, :3] + jnp.tile(x[..., :1], (1, 1, 3)),
    "split and stack": lambda x: jnp.stack(
        [*jnp.split(x, 3, -1), jnp.unstack(x, axis=2)[1][..., None] * x[..., :4]], 1
    ),
    "permuting reshape": lambda x: lax.reshape(x, (x.shape[0], 48), (0, 2, 1)),
    "constant gather": lambda x: x[..., np.array([[0, 5], [11, -2]])],
    "two-axis gather": lambda x: x[:, np.array([3, 0]), np.array([1, 7])],
    "gather by data": lambda x: jnp.take_along_axis(
        x, (x * 4).astype(int)[..., :5], -1, mode="clip"
    ),
    "gather outside": lambda x: jnp.take(x, np.array([1, 40]), axis=2, fill_value=7.0),
    "sliding gather": jax.vmap(lambda x: lax.dynamic_slice(x, (1, x[0].argmax()), (2, 5))),
    "dynamic slice": lambda x: lax.dynamic_slice_in_dim(x, x[0, 0].argmax() + 3, 5, 2),
    "iota": lambda x: x + lax.broadcasted_iota(jnp.float32, x.shape, 0),
    "rfft": lambda x: jnp.abs(jnp.fft.rfft(x).swapaxes(1, 2)[:, 1:]),
    "odd round trip": lambda x: jnp.fft.irfft(jnp.fft.rfft(x, 15) * 1j, 15),
    "parts": lambda x: jnp.fft.rfft(x, 8).real - jnp.fft.rfft(x, 8).imag,
    "envelope": envelope,
    "complex arithmetic": phase_shift,
    "calls": lambda x: lax.optimization_barrier(
        jax.checkpoint(jax.jit(doubled))(lax.stop_gradient(x))
    ),
    "scan": lambda x: recur(x, False),
    "reverse scan": lambda x: recur(x, True),
    "scan without sequences": lambda x: lax.scan(lambda c, _: (jnp.sin(c), None), x, length=3)[0],
    "unused unknown primitive": lambda x: (lax.lgamma(x), x + 1)[1],
}


def to_model(function, shape=(4, 12)):
    spec = jax.ShapeDtypeStruct((*jax.export.symbolic_shape("batch"), *shape), "float32")
    return translate(function, {"x": spec}, "y")


def run(model, x):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})[0]


@pytest.mark.parametrize("name", CASES)
def test_translation_matches_jax(name):
    model = to_model(CASES[name])
    onnx.checker.check_model(model, full_check=True)
    x = np.random.default_rng(1).normal(size=(3, 4, 12)).astype(np.float32)
    actual, expected = run(model, x), jax.jit(CASES[name])(x)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(actual, expected, atol=2e-5, rtol=2e-5)


@pytest.mark.parametrize("length", [16384, 25_600])
def test_long_transforms_keep_weak_lines(length):
    time = np.arange(length)
    x = np.sin(0.3 * time) + 1e-3 * np.random.default_rng(2).normal(size=(2, length))
    x = x.astype(np.float32)
    model = to_model(lambda x: jnp.log(jnp.abs(jnp.fft.rfft(x))), (length,))
    expected = np.log(np.abs(np.fft.rfft(x.astype(np.float64))))
    np.testing.assert_allclose(run(model, x), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("function", "cause"),
    [(lax.lgamma, "'lgamma'"), (lambda x: jnp.fft.fft2(x).real, "'fft' over several axes")],
)
def test_an_unknown_operation_is_named_with_the_way_round_it(function, cause):
    with pytest.raises(JaxgearError, match=f"{cause}.*StableHLO"):
        to_model(function)


def test_long_sums_keep_their_digits():
    x = np.random.default_rng(3).normal(3, 1, (2, 65536)).astype(np.float32)
    model = to_model(lambda x: x.cumsum(1) + x.sum(1, keepdims=True), (65536,))
    exact = x.cumsum(1, np.float64)
    np.testing.assert_allclose(run(model, x), exact + exact[:, -1:], rtol=2e-7)
