"""SDAA's encoder: the standard ResNet18 on a log-magnitude spectrogram."""

import flax.linen as nn
import jax
import jax.numpy as jnp

from jaxgear.models.image_layers import Conv2d, max_pool
from jaxgear.models.normalisation import BatchNorm
from jaxgear.signal._stft import stft


def log_spectrogram(windows: jax.Array, window_length: int, hop: int) -> jax.Array:
    """Standardised [batch, channels, time] to images [batch, window_length / 2, time / hop, ch]."""
    margin = max(window_length - hop, 0) // 2
    spectrum = stft(jnp.pad(windows, ((0, 0), (0, 0), (margin, margin))), window_length, hop)
    # White noise of unit variance comes out near zero; the floor is 60 dB below it.
    power = (spectrum.real**2 + spectrum.imag**2)[:, :, 1:] / (0.375 * window_length)
    return 0.5 * jnp.log(power + 1e-6).transpose(0, 2, 3, 1)


class BasicBlock(nn.Module):
    """Two 3 x 3 convolutions on a residual path."""

    features: int
    stride: int

    @nn.compact
    def __call__(self, x: jax.Array, *, train: bool) -> jax.Array:
        def normalised(name: str, x: jax.Array, size: int, stride: int) -> jax.Array:
            y = Conv2d(self.features, size, stride, name=name)(x)
            # Starting each block as the identity lets a few hundred steps be enough.
            first_scale = 0.0 if name == "second" else 1.0
            return BatchNorm(first_scale, name=f"{name}_norm")(y, train=train)

        y = normalised("second", nn.relu(normalised("first", x, 3, self.stride)), 3, 1)
        return nn.relu(y + (x if self.stride == 1 else normalised("shortcut", x, 1, self.stride)))


class ResNet18(nn.Module):
    """Windows [batch, channels, time] to 512 features (He et al., 2016)."""

    stft_window: int = 128
    stft_hop: int = 64

    @nn.compact
    def __call__(self, windows: jax.Array, *, train: bool) -> jax.Array:
        x = Conv2d(64, 7, 2, name="stem")(log_spectrogram(windows, self.stft_window, self.stft_hop))
        # Pooling and ReLU commute; in this order ReLU sees a quarter of the values.
        x = nn.relu(max_pool(BatchNorm(name="stem_norm")(x, train=train)))
        for stage, features in enumerate((64, 128, 256, 512)):
            x = BasicBlock(features, 2 if stage else 1, name=f"stage_{stage}_0")(x, train=train)
            x = BasicBlock(features, 1, name=f"stage_{stage}_1")(x, train=train)
        return x.mean(axis=(1, 2))
