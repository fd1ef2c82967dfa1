"""The five-bandwidth Gaussian kernel of DSAN, DeepDA and UDTL, from a Gram matrix."""

import jax
import jax.numpy as jnp

from jaxgear.fusion import materialised, on_cpu, opaque
from jaxgear.losses._batch import centre, exact_product

# Kernel entries held at once: within a CPU's cache, or enough to keep an accelerator busy.
_CPU_BLOCK = 2**18
_ACCELERATOR_BLOCK = 2**26


def in_bandwidths(features: jax.Array) -> jax.Array:
    """Centre and scale rows so that their mean squared distance, detached, is one."""
    centred = centre(features)
    bandwidth = 2 * jnp.sum(jax.lax.stop_gradient(centred) ** 2) / (len(features) - 1)
    usable = bandwidth > jnp.finfo(bandwidth.dtype).tiny
    return centred * jax.lax.rsqrt(jnp.where(usable, bandwidth, 1))


def squared_distances(rows: jax.Array, columns: jax.Array) -> jax.Array:
    """All squared distances between [n, d] and [m, d], without an [n, m, d] array."""
    row_norms, column_norms = (opaque(jnp.sum(x**2, axis=1)) for x in (rows, columns))
    return row_norms[:, None] + column_norms[None, :] - 2 * exact_product(rows, columns.T)


def kernel_and_pull(distances: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The sum of exp(-D / 2^m) for m from -2 to 2, and a pair's pull: -4 times its slope in D."""
    # Halving a bandwidth squares its Gaussian, so one exponential serves all five.
    widest = opaque(jnp.exp(-0.25 * distances))
    wide = widest**2
    middle = wide**2
    narrow = middle**2
    kernel = widest + wide + middle + narrow + narrow**2
    return kernel, widest + 2 * wide + 4 * middle + narrow * (8 + 16 * narrow)


def _value_and_gradient(points: jax.Array, weights: jax.Array) -> tuple[jax.Array, jax.Array]:
    def for_rows(block: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        rows, row_weights = block
        kernel, unweighted_pull = kernel_and_pull(squared_distances(rows, points))
        pair_weights = exact_product(row_weights, weights.T)
        pull = pair_weights * unweighted_pull
        # The kernel is symmetric, so a point's row gives half of its gradient.
        gradient = exact_product(pull, points) - opaque(pull.sum(axis=1))[:, None] * rows
        return jnp.sum(opaque(pair_weights * kernel)), gradient

    count = len(points)
    budget = _CPU_BLOCK if on_cpu() else _ACCELERATOR_BLOCK
    blocks = min(-(-(count**2) // budget), count)
    if blocks == 1:
        # XLA turns a product with one column into a loop, which it spreads over threads at a loss.
        spare_columns = int(weights.shape[1] == 1)
        points, weights = opaque(points), opaque(jnp.pad(weights, ((0, 0), (0, spare_columns))))
        return for_rows((points, weights))

    def in_blocks(x: jax.Array) -> jax.Array:
        return jnp.pad(x, ((0, -count % blocks), (0, 0))).reshape(blocks, -1, x.shape[1])

    points, weights = materialised(points), materialised(weights)
    values, gradients = jax.lax.map(for_rows, (in_blocks(points), in_blocks(weights)))
    return values.sum(), gradients.reshape(-1, points.shape[1])[:count]


@jax.custom_jvp
def quadratic_form(points: jax.Array, weights: jax.Array) -> jax.Array:
    """The sum of w'Kw over the columns w of ``weights``, which count as constants."""
    return _value_and_gradient(points, weights)[0]


@quadratic_form.defjvp
def _quadratic_form_jvp(
    primals: tuple[jax.Array, jax.Array], tangents: tuple[jax.Array, jax.Array]
) -> tuple[jax.Array, jax.Array]:
    # One pass gives both results, so no n x n array is kept for the backward pass.
    value, gradient = _value_and_gradient(*primals)
    return value, jnp.sum(gradient * tangents[0])
