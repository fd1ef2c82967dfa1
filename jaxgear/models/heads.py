"""Small networks on top of an encoder's features."""

import flax.linen as nn
import jax
import jax.numpy as jnp

from jaxgear.models.layers import Dense, Mlp
from jaxgear.models.normalisation import BatchNorm


class NormalisedMlp(nn.Module):
    """A projector or predictor. Batch statistics are what keep the two views from collapsing."""

    hidden: int
    features: int
    normalise_output: bool = False

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        x = Dense(self.hidden, use_bias=False, name="hidden")(x)
        x = nn.relu(BatchNorm(name="hidden_norm")(x, train=True))
        x = Dense(self.features, use_bias=not self.normalise_output, name="out")(x)
        return BatchNorm(name="out_norm")(x, train=True) if self.normalise_output else x


def correction(width: int, name: str) -> nn.Module:
    """The term added to a target feature (SSMCL-DA, eq. 13). It starts at zero."""
    return Mlp(width // 2, width, out_init=nn.initializers.zeros, name=name)


def discriminator(name: str, hidden: int = 1024) -> nn.Module:
    """Features [batch, width] to a logit [batch, 1] that is positive for the source.

    A narrow one learns more slowly than the encoder, which then overshoots instead of aligning.
    """
    return Mlp(hidden, 1, name=name)


class ClassDiscriminators(nn.Module):
    """One discriminator per class, fed the features times that class's detached probability."""

    hidden: int = 128

    @nn.compact
    def __call__(self, features: jax.Array, probs: jax.Array) -> jax.Array:
        """Return logits [batch, classes]."""
        shape = (probs.shape[1], self.hidden)
        # (p x) W = p (x W): one product serves every class, with no copy of the features each.
        projected = Dense(shape[0] * shape[1], use_bias=False, name="hidden")(features)
        scaled = projected.reshape(-1, *shape) * jax.lax.stop_gradient(probs)[:, :, None]
        hidden = nn.relu(scaled + self.param("hidden_bias", nn.initializers.zeros, shape)[None])
        per_class = nn.initializers.variance_scaling(1.0, "fan_out", "uniform")
        logits = jnp.sum(hidden * self.param("out_kernel", per_class, shape)[None], axis=-1)
        return logits + self.param("out_bias", nn.initializers.zeros, shape[:1])[None]
