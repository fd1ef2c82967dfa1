"""Walks a jaxpr, through its calls and loops, and applies each primitive's rule."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import JaxprEqn, Literal
from onnx import ModelProto, ValueInfoProto, helper

from jaxgear.export.to_onnx import contractions, elementwise, layout, spectral
from jaxgear.export.to_onnx.builder import Builder, Complex, Rule, Value, unsupported

_OPSET = 18
_IR_VERSION = 8


def translate(
    function: Callable[..., Any], inputs: Mapping[str, jax.ShapeDtypeStruct], output: str
) -> ModelProto:
    """Build a model with one output. The first input's leading size may be a symbol."""
    traced = jax.make_jaxpr(function)(*inputs.values())
    builder = Builder(batch_input=next(iter(inputs)))
    (result,) = _run(builder, traced, list(inputs))
    builder.nodes.append(helper.make_node("Identity", [builder.name(result)], [output]))
    graph = helper.make_graph(
        builder.nodes,
        "jaxgear",
        [_declare(name, array) for name, array in inputs.items()],
        [_declare(output, traced.out_avals[0])],
        list(builder.constants.values()),
    )
    return helper.make_model(
        graph,
        producer_name="jaxgear",
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid("", _OPSET)],
    )


def _declare(name: str, array: Any) -> ValueInfoProto:
    shape = [str(size) if jax.export.is_symbolic_dim(size) else size for size in array.shape]
    element_type = helper.np_dtype_to_tensor_dtype(np.dtype(array.dtype))
    return helper.make_tensor_value_info(name, element_type, shape)


def _constant(value: Any, variable: Any) -> Any:
    array = np.asarray(value, variable.aval.dtype)
    return Complex(array.real, array.imag) if np.iscomplexobj(array) else array


def _run(builder: Builder, program: Any, arguments: Sequence[Any]) -> list[Any]:
    jaxpr = getattr(program, "jaxpr", program)
    constants = zip(jaxpr.constvars, getattr(program, "consts", ()), strict=True)
    values = {variable: _constant(value, variable) for variable, value in constants}
    values.update(zip(jaxpr.invars, arguments, strict=True))

    def read(atom: Any) -> Any:
        return _constant(atom.val, atom) if isinstance(atom, Literal) else values[atom]

    for equation in _needed(jaxpr):
        results = _rule_for(equation)(builder, equation, *map(read, equation.invars))
        results = results if isinstance(results, list) else [results]
        values.update(zip(equation.outvars, results, strict=True))
    return [read(atom) for atom in jaxpr.outvars]


def _needed(jaxpr: Any) -> list[JaxprEqn]:
    """Leave out the equations whose results are never used."""
    used, needed = set(map(id, jaxpr.outvars)), []
    for equation in reversed(jaxpr.eqns):
        if not used.isdisjoint(map(id, equation.outvars)):
            used.update(map(id, equation.invars))
            needed.append(equation)
    return needed[::-1]


def _rule_for(equation: JaxprEqn) -> Rule:
    name = equation.primitive.name
    if name in _ANY_TYPE_RULES:
        return _ANY_TYPE_RULES[name]
    atoms: list[Any] = [*equation.invars, *equation.outvars]
    is_complex = any(jax.dtypes.issubdtype(atom.aval.dtype, np.complexfloating) for atom in atoms)
    rules = spectral.RULES if is_complex else _REAL_RULES
    if name not in rules:
        raise unsupported(equation, " on complex numbers" if is_complex else "")
    return rules[name]


def _call(builder: Builder, equation: JaxprEqn, *arguments: Any) -> list[Any]:
    program = equation.params.get("jaxpr") or equation.params["call_jaxpr"]
    return _run(builder, program, arguments)


def _identity(builder: Builder, equation: JaxprEqn, *operands: Any) -> list[Any]:
    return list(operands)


def _scan(builder: Builder, equation: JaxprEqn, *operands: Value) -> list[Value]:
    program = equation.params["jaxpr"]
    body = getattr(program, "jaxpr", program)

    def stacked(outer: Sequence[Any], inner: Sequence[Any]) -> int:
        return sum(a.aval.ndim > b.aval.ndim for a, b in zip(outer, inner, strict=True))

    # Ranks tell the operands' roles in every JAX release, whatever it calls the parameters.
    sequences = stacked(equation.invars, body.invars)
    collected = stacked(equation.outvars, body.outvars)
    fixed = len(operands) - sequences - (len(body.outvars) - collected)
    # ONNX takes the number of steps from a sequence, and JAX's loop may have none.
    steps = builder.iota([equation.params["length"]], 0)
    with builder.subgraph() as nodes:
        declared = [_declare(builder.fresh_name(), v.aval) for v in body.invars[fixed:]]
        results = _run(builder, program, [*operands[:fixed], *(v.name for v in declared)])
        outputs = [
            _declare(builder.op("Identity", result), variable.aval)
            for result, variable in zip(results, body.outvars, strict=True)
        ]
    declared.append(_declare(builder.fresh_name(), np.int64(0)))
    direction = int(equation.params["reverse"])
    return builder.ops(
        "Scan",
        [*operands[fixed:], steps],
        len(outputs),
        body=helper.make_graph(nodes, builder.fresh_name(), declared, outputs),
        num_scan_inputs=sequences + 1,
        scan_input_directions=[direction] * (sequences + 1),
        scan_output_directions=[direction] * collected or None,
    )


_REAL_RULES: dict[str, Rule] = {
    **elementwise.RULES,
    **layout.RULES,
    **contractions.RULES,
    "scan": _scan,
}
_CALLS = ("jit", "closed_call", "custom_jvp_call", "custom_vjp_call", "checkpoint", "remat2")
_HINTS = ("copy", "device_put", "name", "optimization_barrier", "sharding_constraint")
_ANY_TYPE_RULES: dict[str, Rule] = {
    **dict.fromkeys(_CALLS, _call),
    **dict.fromkeys((*_HINTS, "stop_gradient"), _identity),
}
