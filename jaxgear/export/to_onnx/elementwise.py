"""Operations on each element by itself."""

import numpy as np
from jax.extend.core import JaxprEqn

from jaxgear.export.to_onnx.builder import Builder, Rule, Value, dtype_in, dtype_out, unsupported

_SAME_OPERATOR = {
    "abs": "Abs",
    "add": "Add",
    "add_any": "Add",
    "ceil": "Ceil",
    "cos": "Cos",
    "div": "Div",
    "eq": "Equal",
    "erf": "Erf",
    "exp": "Exp",
    "floor": "Floor",
    "ge": "GreaterOrEqual",
    "gt": "Greater",
    "le": "LessOrEqual",
    "log": "Log",
    "logistic": "Sigmoid",
    "lt": "Less",
    "max": "Max",
    "min": "Min",
    "mul": "Mul",
    "neg": "Neg",
    "pow": "Pow",
    "sign": "Sign",
    "sin": "Sin",
    "sqrt": "Sqrt",
    "sub": "Sub",
    "tanh": "Tanh",
}


def _operator(kind: str) -> Rule:
    return lambda b, e, *operands: b.op(kind, *operands)


def _logical(kind: str) -> Rule:
    return lambda b, e, *xs: b.op(kind if dtype_out(e) == np.bool_ else f"Bitwise{kind}", *xs)


def _like(e: JaxprEqn, number: float) -> Value:
    return np.asarray(number, dtype_in(e))


def _select(b: Builder, e: JaxprEqn, which: Value, *cases: Value) -> Value:
    if dtype_in(e) != np.bool_:
        raise unsupported(e, " with an integer selector")
    if dtype_out(e) == np.bool_:  # onnxruntime's Where takes no Boolean values.
        chosen = b.op("And", which, cases[1]), b.op("And", b.op("Not", which), cases[0])
        return b.op("Or", *chosen)
    return b.op("Where", which, cases[1], cases[0])


def _round(b: Builder, e: JaxprEqn, x: Value) -> Value:
    if e.params["rounding_method"].name == "TO_NEAREST_EVEN":
        return b.op("Round", x)
    return b.op("Mul", b.op("Sign", x), b.op("Floor", b.op("Add", b.op("Abs", x), _like(e, 0.5))))


RULES: dict[str, Rule] = {
    **{name: _operator(kind) for name, kind in _SAME_OPERATOR.items()},
    **{kind.lower(): _logical(kind) for kind in ("And", "Or", "Xor", "Not")},
    "clamp": lambda b, e, low, x, high: b.op("Min", b.op("Max", x, low), high),
    "convert_element_type": lambda b, e, x: b.cast(x, dtype_out(e)),
    "erfc": lambda b, e, x: b.op("Sub", _like(e, 1), b.op("Erf", x)),
    "exp2": lambda b, e, x: b.op("Pow", _like(e, 2), x),
    "expm1": lambda b, e, x: b.op("Sub", b.op("Exp", x), _like(e, 1)),
    "integer_pow": lambda b, e, x: b.op("Pow", x, _like(e, e.params["y"])),
    "is_finite": lambda b, e, x: b.op("Less", b.op("Abs", x), _like(e, np.inf)),
    "log1p": lambda b, e, x: b.op("Log", b.op("Add", x, _like(e, 1))),
    "ne": lambda b, e, x, y: b.op("Not", b.op("Equal", x, y)),
    "rem": lambda b, e, x, y: b.op("Mod", x, y, fmod=1),
    "round": _round,
    "rsqrt": lambda b, e, x: b.op("Reciprocal", b.op("Sqrt", x)),
    "select_n": _select,
    "square": lambda b, e, x: b.op("Mul", x, x),
}
