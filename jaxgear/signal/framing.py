"""Overlapping pieces of a signal or an image, for transforms and for convolutions."""

import jax
import jax.numpy as jnp
import numpy as np

from jaxgear.fusion import materialised, on_cpu


def patches(x: jax.Array, shape: tuple[int, ...], hops: tuple[int, ...]) -> jax.Array:
    """Cut the last axes into whole patches that start every ``hops``: [..., *counts, *shape]."""
    leading, sides = x.shape[: -len(shape)], x.shape[-len(shape) :]
    counts = [(side - size) // hop + 1 for side, size, hop in zip(sides, shape, hops, strict=True)]
    grid = jnp.indices(counts).reshape(len(shape), -1).T * np.array([hops])

    def patch(item: jax.Array, start: jax.Array) -> jax.Array:
        return jax.lax.dynamic_slice(item, list(start), shape, allow_negative_indices=False)

    cut = jax.vmap(patch, (None, 0))
    for _ in leading:
        cut = jax.vmap(cut)
    # With starts of its own for every item, the gather writes in order and needs no transpose.
    per_item = jnp.zeros_like(x[(..., *(0 for _ in shape))], grid.dtype)[..., None, None]
    starts = per_item + jnp.broadcast_to(grid, (*leading, *grid.shape))
    return cut(materialised(x), starts).reshape(*leading, *counts, *shape)


def frames(x: jax.Array, length: int, hop: int) -> jax.Array:
    """Cut [..., time] into the whole frames [..., frame, length] that start every ``hop``."""
    pieces = -(-length // hop)
    if on_cpu() or pieces > 16:
        return patches(x, (length,), (hop,))
    # A gather's gradient is a scatter, which a GPU adds up in no fixed order. Slices need none.
    count = (x.shape[-1] - length) // hop + 1
    padding = [(0, 0, 0)] * (x.ndim - 1) + [(0, (count + pieces - 1) * hop - x.shape[-1], 0)]
    rows = jax.lax.pad(x, np.zeros((), x.dtype), padding)
    rows = rows.reshape(*x.shape[:-1], count + pieces - 1, hop)
    shifted = [rows[..., piece : piece + count, :] for piece in range(pieces)]
    return jnp.concatenate(shifted, axis=-1)[..., :length]
