import jax
import numpy as np
import pytest
import scipy.signal

from jaxgear import signal


@pytest.mark.parametrize(("window", "hop"), [(256, 64), (100, 37), (64, 2), (32, 50), (1000, 1)])
def test_stft_matches_scipy(window, hop):
    x = np.random.default_rng(0).standard_normal((2, 3, 1000), np.float32)
    hann = scipy.signal.get_window("hann", window)
    starts = range(0, 1000 - window + 1, hop)
    expected = np.stack([scipy.fft.rfft(x[..., s : s + window] * hann) for s in starts], axis=-1)
    np.testing.assert_allclose(signal.stft(x, window_length=window, hop=hop), expected, atol=1e-4)


def test_stft_refuses_a_signal_shorter_than_its_window():
    with pytest.raises(ValueError, match="100 samples"):
        signal.stft(np.zeros(100))


@pytest.mark.parametrize("length", [1024, 333])
def test_views_follow_the_papers_distributions(length):
    x = np.random.default_rng(0).standard_normal((64, length), np.float32) + 1
    masked, perturbed = map(np.asarray, signal.dual_views(jax.random.key(0), x))
    assert np.all((masked == 0) | (masked == x))
    assert np.mean(masked == 0) == pytest.approx(0.15, abs=0.01)
    assert not np.array_equal(masked[0] == 0, masked[1] == 0)

    assert perturbed.dtype == np.float32
    ratio = np.fft.rfft(np.float64(perturbed)) / np.fft.rfft(np.float64(x))
    for values in ((np.abs(ratio) - 1) / 0.2, np.angle(ratio) / (0.1 * np.pi)):
        assert np.abs(values).max() < 1.01
        assert values.std(axis=1).mean() == pytest.approx(3**-0.5, abs=0.02)
    assert abs(np.corrcoef(np.abs(ratio).ravel(), np.angle(ratio).ravel())[0, 1]) < 0.03


def test_draws_are_independent_between_samples_keys_and_views():
    x = np.random.default_rng(0).standard_normal((64, 1024), np.float32)

    def draws(seed):
        masked, perturbed = signal.dual_views(jax.random.key(seed), x, 0.5)
        ratio = np.fft.rfft(np.float64(perturbed)) / np.fft.rfft(np.float64(x))
        return [part.ravel()[:32_768] for part in (masked == 0, np.abs(ratio), np.angle(ratio))]

    series = np.array([*draws(0), *draws(1)], np.float64)
    series = (series - series.mean(1, keepdims=True)) / series.std(1, keepdims=True)
    spectra = np.fft.rfft(series)
    at_every_lag = np.fft.irfft(spectra[:, None] * spectra.conj()) / series.shape[1]
    at_every_lag[..., 0] -= np.eye(len(series))
    assert np.abs(at_every_lag).max() < 6 / np.sqrt(series.shape[1])


@pytest.mark.parametrize(("probability", "kept"), [(0.0, 1), (1.0, 0)])
def test_mask_probabilities_at_the_ends_are_exact(probability, kept):
    masked = signal.time_mask(jax.random.key(0), np.ones(100_000, np.float32), probability)
    np.testing.assert_array_equal(masked, kept)


def test_each_row_can_have_its_own_largest_phase():
    x, key = np.random.default_rng(0).standard_normal((2, 200), np.float32), jax.random.key(0)
    both = signal.perturb_spectrum(key, x, max_phase=np.float32([[0.1], [2.0]]))
    for row, phase in enumerate((0.1, 2.0)):
        expected = signal.perturb_spectrum(key, x, max_phase=phase)[row]
        np.testing.assert_allclose(both[row], expected, atol=1e-5)


@pytest.mark.parametrize(
    "tool",
    [
        lambda x: signal.stft(x, 32, 8),
        lambda x: signal.dual_views(jax.random.key(0), x)[1],
        lambda x: signal.angular_resample(x, np.linspace(0, 5, 200), 16, 4),
    ],
    ids=["stft", "views", "orders"],
)
def test_batches_may_be_empty_or_split_over_explicit_axes(tool):
    x = np.random.default_rng(0).standard_normal((4, 2, 200), np.float32)
    expected = tool(x)
    assert tool(x[:0]).shape == expected[:0].shape
    with jax.set_mesh(jax.make_mesh((2,), ("batch",), (jax.sharding.AxisType.Explicit,))):
        np.testing.assert_allclose(tool(jax.device_put(x, jax.P("batch"))), expected, atol=1e-5)
