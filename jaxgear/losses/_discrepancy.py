"""Distances between the feature distributions of two domains."""

import functools
import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxgear.losses import _kernel
from jaxgear.losses._batch import AxisName, centre, device_mean, exact_product, global_rows, widen

_jit = functools.partial(jax.jit, static_argnames="axis_name")


def _domains(
    source: ArrayLike, target: ArrayLike, axis_name: AxisName
) -> tuple[jax.Array, jax.Array]:
    shapes = jnp.shape(source), jnp.shape(target)
    if any(len(shape) != 2 or 0 in shape for shape in shapes) or shapes[0][1] != shapes[1][1]:
        raise ValueError(f"Features must be non-empty [n, d] and [m, d] arrays; got {shapes}.")
    return widen(global_rows(source, axis_name)), widen(global_rows(target, axis_name))


def _pooled(source: jax.Array, target: jax.Array) -> jax.Array:
    return _kernel.in_bandwidths(jnp.concatenate([source, target]))


def _mean_difference_weights(source: jax.Array, target: jax.Array) -> jax.Array:
    n, m = len(source), len(target)
    return jnp.where(jnp.arange(n + m) < n, 1 / n, -1 / m).astype(source.dtype)[:, None]


def _one_hot(labels: ArrayLike, classes: int) -> jax.Array:
    if jnp.ndim(labels) != 1:
        raise ValueError(f"Labels must be class numbers of shape [n]; got {jnp.shape(labels)}.")
    return jax.nn.one_hot(labels, classes)


@_jit
def mmd(source: ArrayLike, target: ArrayLike, *, axis_name: AxisName = None) -> jax.Array:
    """Squared maximum mean discrepancy, with five Gaussian kernels (Long et al., 2015).

    Args:
        source: Features [n, d].
        target: Features [m, d].
        axis_name: The mapped axis over which the batch is split, if any.

    Example:
        >>> features = jnp.eye(3)
        >>> bool(mmd(features, features) < 1e-6 < mmd(features, features + 1))
        True
    """
    source, target = _domains(source, target, axis_name)
    weights = _mean_difference_weights(source, target)
    return device_mean(_kernel.quadratic_form(_pooled(source, target), weights), axis_name)


@_jit
def lmmd(
    source: ArrayLike,
    target: ArrayLike,
    source_labels: ArrayLike,
    target_probs: ArrayLike,
    *,
    axis_name: AxisName = None,
) -> jax.Array:
    """Local MMD: the mean of per-class MMDs, target rows weighted by probability (DSAN, 2020).

    Classes count when they occur in both ``source_labels`` and the arg-max of ``target_probs``.
    With no such class the loss is zero.

    Args:
        source: Features [n, d].
        target: Features [m, d].
        source_labels: Class numbers [n].
        target_probs: Predicted probabilities [m, classes]. No gradient flows into them.
        axis_name: The mapped axis over which the batch is split, if any.
    """
    source, target = _domains(source, target, axis_name)
    probs = jax.lax.stop_gradient(global_rows(target_probs, axis_name)).astype(target.dtype)
    if probs.ndim != 2 or len(probs) != len(target):
        raise ValueError(f"Expected target_probs of [{len(target)}, classes]; got {probs.shape}.")
    classes = probs.shape[1]
    members = _one_hot(global_rows(source_labels, axis_name), classes).astype(source.dtype)
    if len(members) != len(source):
        raise ValueError(f"Got {len(members)} source labels for {len(source)} source rows.")

    predicted = (_one_hot(probs.argmax(axis=1), classes) * probs).sum(axis=0)
    shared = (members.sum(axis=0) > 0) & (predicted > 0)

    def per_class(weights: jax.Array) -> jax.Array:
        totals = jnp.where(shared, weights.sum(axis=0), jnp.inf)
        return weights / totals[None, :]

    weights = jnp.concatenate([per_class(members), -per_class(probs)])
    total = _kernel.quadratic_form(_pooled(source, target), weights)
    return device_mean(total / jnp.maximum(shared.sum(), 1), axis_name)


@functools.partial(jax.jit, static_argnames=("num_classes", "axis_name"))
def cmmd(
    source: ArrayLike,
    target: ArrayLike,
    source_labels: ArrayLike,
    target_labels: ArrayLike,
    num_classes: int,
    *,
    axis_name: AxisName = None,
) -> jax.Array:
    """Conditional MMD: :func:`lmmd` with hard labels [m], usually pseudo-labels (SDAA, eq. 10).

    A row whose label is outside ``range(num_classes)``, such as -1, belongs to no class.
    """
    members = _one_hot(target_labels, num_classes)
    return lmmd(source, target, source_labels, members, axis_name=axis_name)


@_jit
def jmmd(
    source_layers: Sequence[ArrayLike],
    target_layers: Sequence[ArrayLike],
    *,
    axis_name: AxisName = None,
) -> jax.Array:
    """Joint MMD, whose kernel is the product of :func:`mmd`'s over layers (Long et al., 2017).

    Args:
        source_layers: One [n, d_l] array per layer; usually features and class probabilities.
        target_layers: The same layers, each [m, d_l].
        axis_name: The mapped axis over which the batch is split, if any.
    """
    layers = [_domains(*pair, axis_name) for pair in zip(source_layers, target_layers, strict=True)]
    points = [_pooled(*layer) for layer in layers]
    joint = math.prod(_kernel.kernel_and_pull(_kernel.squared_distances(p, p))[0] for p in points)
    weights = _mean_difference_weights(*layers[0])
    return device_mean(jnp.sum(joint * weights * weights.T), axis_name)


@_jit
def coral(source: ArrayLike, target: ArrayLike, *, axis_name: AxisName = None) -> jax.Array:
    """Squared distance between the covariances of [n, d] and [m, d], over 4d² (Sun, 2016)."""

    def covariance(features: jax.Array) -> jax.Array:
        centred = centre(features)
        return exact_product(centred.T, centred) / max(len(features) - 1, 1)

    source, target = _domains(source, target, axis_name)
    return device_mean(jnp.mean((covariance(source) - covariance(target)) ** 2) / 4, axis_name)
