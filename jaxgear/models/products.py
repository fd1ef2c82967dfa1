"""Matrix products at the chosen precision, with gradients in the forms that XLA runs fastest."""

import jax
import jax.numpy as jnp

from jaxgear.fusion import materialised


def in_bfloat16() -> bool:
    return jax.default_matmul_precision.value == "bfloat16"


def rounded(x: jax.Array) -> jax.Array:
    """Round as ``jax.default_matmul_precision("bfloat16")`` asks, which only a TPU does itself."""
    return x.astype(jnp.bfloat16) if in_bfloat16() else x


def product(a: jax.Array, b: jax.Array) -> jax.Array:
    """A product accumulated in at least float32, for code that writes its own gradient."""
    wide = jnp.promote_types(a.dtype, jnp.float32)
    return jnp.matmul(rounded(a), rounded(b), preferred_element_type=wide)


def kernel_gradient(x: jax.Array, gradient: jax.Array) -> jax.Array:
    """The transpose of ``x`` times ``gradient``."""
    # The CPU's fast kernels take no transposed left operand, so the narrower one is copied.
    if x.shape[-1] <= 2 * gradient.shape[-1] or x.shape[-2] <= x.shape[-1]:
        return product(materialised(x.mT), gradient)
    return materialised(materialised(product(materialised(gradient.mT), x)).mT)


def _forward(x: jax.Array, kernel: jax.Array) -> tuple[jax.Array, tuple[jax.Array, jax.Array]]:
    operands = materialised(rounded(x)), rounded(kernel)
    return product(*operands), operands


def _backward(
    operands: tuple[jax.Array, jax.Array], gradient: jax.Array
) -> tuple[jax.Array, jax.Array]:
    x, kernel = operands
    gradient = materialised(gradient.astype(x.dtype))
    # Given a transposed operand, the CPU would widen bfloat16 to float32.
    transposed = materialised(kernel.mT) if in_bfloat16() else kernel.mT
    return product(gradient, transposed), kernel_gradient(x, gradient)


@jax.custom_vjp
def matmul(x: jax.Array, kernel: jax.Array) -> jax.Array:
    """[..., rows, in] times [..., in, out], accumulated in at least float32."""
    return _forward(x, kernel)[0]


matmul.defvjp(_forward, _backward)
