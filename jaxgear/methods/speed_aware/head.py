"""From features to class probabilities and novelty, in plain JAX.

An anchor is a cluster of training windows with a known or inferred class. A window near an anchor
is classified among the anchors. Any other gets the scores that carry across conditions, so a
class that the target lacked stays within reach.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

SAME_SPEED = 0.03
"""Speeds whose logarithms differ by less count as one condition."""
_GATE_SHARPNESS = 20.0


class Head(NamedTuple):
    """The fitted arrays. F counts features, C classes and A anchors."""

    centre: np.ndarray  # [F]
    scale: np.ndarray  # [F]
    class_weights: np.ndarray  # [F, C]
    class_offsets: np.ndarray  # [C]
    anchor_weights: np.ndarray  # [F, A]
    anchor_offsets: np.ndarray  # [A]
    anchors: np.ndarray  # [A, F]
    anchor_classes: np.ndarray  # [A, C], probabilities
    trusted: np.ndarray  # [A], 0 where those are too unsure to replace a window's own scores
    anchor_rpm: np.ndarray  # [A], 1 without speed
    conditions: np.ndarray  # [A], 0 for the target, and the sources from 1
    noise: np.ndarray  # [A], the squared distance that an anchor's own windows keep from it
    reach: np.ndarray  # [A], how much further a window may be, and be classified among anchors
    near: np.ndarray  # [A], and be familiar in the anchor's own condition
    far: np.ndarray  # [A], and be familiar in another
    familiar: np.ndarray  # [A], 0 for a cluster that is no trained class


class Answer(NamedTuple):
    """One row per window."""

    probabilities: jax.Array
    embedding: jax.Array
    distances: jax.Array
    anchored: jax.Array
    """The share of the answer that each anchor gave."""


def _dot(a: jax.Array, b: np.ndarray) -> jax.Array:
    return jnp.matmul(a, b, precision="highest")


def classify(head: Head, features: jax.Array, noisiness: jax.Array) -> Answer:
    """``noisiness`` [windows] is 1 for a whole window, and 2 for half of one."""
    x = (features - head.centre[None]) * head.scale[None]
    norms = (x**2).sum(-1, keepdims=True) + (head.anchors**2).sum(-1)[None]
    distances = norms - 2 * _dot(x, head.anchors.T)
    remoteness = distances / (noisiness[:, None] * head.noise[None] + head.reach[None])
    gate = jax.nn.sigmoid(_GATE_SHARPNESS * (1 - remoteness.min(-1, keepdims=True)))
    among_anchors = jax.nn.softmax(_dot(x, head.anchor_weights) + head.anchor_offsets[None])
    logits = _dot(x, head.class_weights) + head.class_offsets[None]
    anchored = gate * among_anchors * head.trusted[None]
    rest = jnp.maximum(1 - anchored.sum(-1, keepdims=True), 0)
    probabilities = _dot(anchored, head.anchor_classes) + rest * jax.nn.softmax(logits)
    return Answer(probabilities, logits, distances, anchored)


def novelty(
    head: Head, distances: jax.Array, noisiness: jax.Array, rpm: jax.Array, home: jax.Array
) -> jax.Array:
    """The distance to the nearest familiar anchor, over what that anchor allows.

    ``home`` [A] marks the anchors from the recording's own condition. A class with one of those
    at the window's speed is judged strictly. The others are allowed a change of condition.
    """
    labels = jax.nn.one_hot(head.anchor_classes.argmax(-1), head.anchor_classes.shape[1])
    at_speed = jnp.abs(jnp.log(rpm[:, None] / head.anchor_rpm[None])) < SAME_SPEED
    strict = (at_speed * (home * head.familiar)[None]) @ labels @ labels.T > 0
    allowed = noisiness[:, None] * head.noise[None] + jnp.where(
        strict, head.near[None], head.far[None]
    )
    return jnp.where(head.familiar[None] > 0, distances / allowed, jnp.inf).min(-1)
