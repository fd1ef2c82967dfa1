"""Fourier transforms, and operations that take or give complex tensors."""

from typing import Any

import numpy as np
from jax.extend.core import JaxprEqn

from jaxgear.export.to_onnx import elementwise, layout
from jaxgear.export.to_onnx.builder import (
    Builder,
    Complex,
    Rule,
    Value,
    dtype_out,
    int64,
    shape_in,
    shape_out,
    unsupported,
)


def _fft(b: Builder, e: JaxprEqn, x: Any) -> Any:
    kind, (length, *other_lengths) = e.params["fft_type"].name, e.params["fft_lengths"]
    if other_lengths:
        raise unsupported(e, " over several axes")
    if kind == "IRFFT":
        bins = np.arange(length)
        mirrored = int64(np.minimum(bins, length - bins))
        real, imag = (b.op("Gather", part, mirrored, axis=-1) for part in x)
        x = Complex(real, b.op("Mul", imag, np.sign(length - 2 * bins).astype(_real_type(e))))
    parts = x if isinstance(x, Complex) else [x]
    rows = b.op("Concat", *(b.reshape(part, [-1, length, 1]) for part in parts), axis=2)
    # onnxruntime's single-precision transform is too coarse for the weak lines of a log spectrum.
    spectrum = b.op(
        "DFT",
        b.cast(rows, np.float64),
        axis=1,
        inverse=int(kind in ("IFFT", "IRFFT")),
        onesided=int(kind == "RFFT"),
    )
    real, imag = (
        b.reshape(part, shape_out(e))
        for part in b.ops("Split", [b.cast(spectrum, _real_type(e))], 2, axis=2, num_outputs=2)
    )
    return real if kind == "IRFFT" else Complex(real, imag)


def _real_type(e: JaxprEqn) -> np.dtype[Any]:
    return np.zeros((), dtype_out(e)).real.dtype


def _convert(b: Builder, e: JaxprEqn, x: Any) -> Any:
    if not isinstance(x, Complex):
        x = Complex(x, b.op("Expand", np.float32(0), b.sizes(shape_in(e))))
    real, imag = (b.cast(part, _real_type(e)) for part in x)
    return Complex(real, imag) if dtype_out(e).kind == "c" else real


def _multiply(b: Builder, e: JaxprEqn, x: Complex, y: Complex) -> Complex:
    return Complex(
        b.op("Sub", b.op("Mul", x.real, y.real), b.op("Mul", x.imag, y.imag)),
        b.op("Add", b.op("Mul", x.real, y.imag), b.op("Mul", x.imag, y.real)),
    )


def _conjugate(b: Builder, e: JaxprEqn, x: Complex) -> Complex:
    return Complex(x.real, b.op("Neg", x.imag))


def _power(b: Builder, x: Complex) -> Value:
    return b.op("Add", *(b.op("Mul", part, part) for part in x))


def _divide(b: Builder, e: JaxprEqn, x: Complex, y: Complex) -> Complex:
    power = _power(b, y)
    return Complex(*(b.op("Div", part, power) for part in _multiply(b, e, x, _conjugate(b, e, y))))


def _exp(b: Builder, e: JaxprEqn, x: Complex) -> Complex:
    size = b.op("Exp", x.real)
    return Complex(*(b.op("Mul", size, b.op(wave, x.imag)) for wave in ("Cos", "Sin")))


def _on_each_part(rule: Rule) -> Rule:
    """Extend a real linear operation. Real operands, such as indices, serve both parts."""

    def both(b: Builder, e: JaxprEqn, *operands: Any) -> Any:
        real, imag = (
            rule(b, e, *(x[part] if isinstance(x, Complex) else x for x in operands))
            for part in (0, 1)
        )
        return list(map(Complex, real, imag)) if isinstance(real, list) else Complex(real, imag)

    return both


RULES: dict[str, Rule] = {
    **{name: _on_each_part(rule) for name, rule in layout.RULES.items() if name != "iota"},
    **{name: _on_each_part(elementwise.RULES[name]) for name in ("add", "sub", "neg", "select_n")},
    "abs": lambda b, e, x: b.op("Sqrt", _power(b, x)),
    "complex": lambda b, e, real, imag: Complex(
        *(b.op("Expand", part, b.sizes(shape_out(e))) for part in (real, imag))
    ),
    "conj": _conjugate,
    "convert_element_type": _convert,
    "div": _divide,
    "exp": _exp,
    "fft": _fft,
    "imag": lambda b, e, x: x.imag,
    "mul": _multiply,
    "real": lambda b, e, x: x.real,
    "reduce_sum": _on_each_part(
        lambda b, e, x: b.op(
            "ReduceSum", x, int64(e.params["axes"]), keepdims=0, noop_with_empty_axes=1
        )
    ),
}
