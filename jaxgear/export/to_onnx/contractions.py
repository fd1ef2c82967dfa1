"""Operations that combine elements: products, convolutions, pooling, reductions and sorting."""

import math

import numpy as np
from jax.extend.core import JaxprEqn

from jaxgear.export.to_onnx.builder import (
    Builder,
    Rule,
    Value,
    dtype_in,
    dtype_out,
    int64,
    shape_in,
    shape_out,
    unsupported,
)


def _dot(b: Builder, e: JaxprEqn, *operands: Value) -> Value:
    matrices = []
    for side, x in enumerate(operands):
        summed, batch = (list(axes[side]) for axes in e.params["dimension_numbers"])
        shape = shape_in(e, side)
        free = [axis for axis in range(len(shape)) if axis not in summed + batch]
        rows, columns = (free, summed) if side == 0 else (summed, free)
        groups = [*([axis] for axis in batch), rows, columns]
        x = b.transpose(b.cast(x, dtype_out(e)), batch + rows + columns)
        matrices.append(b.reshape(x, [math.prod(shape[a] for a in axes) for axes in groups]))
    return b.reshape(b.op("MatMul", *matrices), shape_out(e))


def _convolve(b: Builder, e: JaxprEqn, x: Value, kernel: Value) -> Value:
    if set(e.params["lhs_dilation"]) != {1} or e.params["batch_group_count"] != 1:
        raise unsupported(e, " as a transposed or batch-grouped convolution")
    x_order, kernel_order, result_order = e.params["dimension_numbers"]
    margins = [(0, 0), (0, 0), *e.params["padding"]]
    result = b.op(
        "Conv",
        b.pad(b.transpose(x, x_order), margins, np.zeros((), dtype_in(e))),
        b.transpose(kernel, kernel_order),
        strides=list(e.params["window_strides"]),
        dilations=list(e.params["rhs_dilation"]),
        group=e.params["feature_group_count"],
    )
    return b.transpose_back(result, result_order)


def _pool(kind: str, fill: float) -> Rule:
    def rule(b: Builder, e: JaxprEqn, x: Value) -> Value:
        if {*e.params["base_dilation"], *e.params["window_dilation"]} != {1}:
            raise unsupported(e, " with dilation")
        window, strides = e.params["window_dimensions"], e.params["window_strides"]
        margins = e.params["padding"]
        shape = [size + sum(margin) for size, margin in zip(shape_in(e), margins, strict=True)]
        x = b.pad(x, margins, np.asarray(fill, dtype_in(e)))
        pooled = [axis for axis in range(len(shape)) if max(window[axis], strides[axis]) > 1]
        if not pooled:
            return x
        others = [axis for axis in range(len(shape)) if axis not in pooled]
        images = [math.prod(shape[axis] for axis in others), 1, *(shape[axis] for axis in pooled)]
        x = b.op(
            kind,
            b.reshape(b.transpose(x, others + pooled), images),
            kernel_shape=[window[axis] for axis in pooled],
            strides=[strides[axis] for axis in pooled],
        )
        if kind == "AveragePool":
            x = b.op("Mul", x, np.asarray(math.prod(window), dtype_in(e)))
        x = b.reshape(x, [shape_out(e)[axis] for axis in others + pooled])
        return b.transpose_back(x, others + pooled)

    return rule


def _reduce(kind: str) -> Rule:
    def rule(b: Builder, e: JaxprEqn, x: Value) -> Value:
        x = b.cast(x, np.int32) if dtype_in(e) == np.bool_ else x
        reduced = b.op(kind, x, int64(e.params["axes"]), keepdims=0, noop_with_empty_axes=1)
        return b.cast(reduced, dtype_out(e))

    return rule


def _accumulating(rule: Rule) -> Rule:
    """onnxruntime adds in sequence, which in single precision loses digits that XLA keeps."""

    def precise(b: Builder, e: JaxprEqn, x: Value) -> Value:
        wide = np.float64 if dtype_in(e).kind == "f" else dtype_in(e)
        return b.cast(rule(b, e, b.cast(x, wide)), dtype_out(e))

    return precise


def _cumsum(b: Builder, e: JaxprEqn, x: Value) -> Value:
    return b.op("CumSum", x, int64(e.params["axis"]), reverse=int(e.params["reverse"]))


def _position_of(kind: str) -> Rule:
    return lambda b, e, x: b.cast(
        b.op(kind, x, axis=int(e.params["axes"][0]), keepdims=0), dtype_out(e)
    )


def _sort(b: Builder, e: JaxprEqn, *operands: Value) -> list[Value]:
    if e.params["num_keys"] != 1:
        raise unsupported(e, " with several keys")
    axis = int(e.params["dimension"])
    everything = b.sizes([shape_in(e)[axis]])
    keys, order = b.ops("TopK", [operands[0], everything], 2, axis=axis, largest=0)
    return [keys, *(b.op("GatherElements", x, order, axis=axis) for x in operands[1:])]


def _top_k(b: Builder, e: JaxprEqn, x: Value) -> list[Value]:
    axis = int(e.params.get("axis", -1))
    values, positions = b.ops("TopK", [x, b.sizes([e.params["k"]])], 2, axis=axis)
    return [values, b.cast(positions, np.int32)]


RULES: dict[str, Rule] = {
    "argmax": _position_of("ArgMax"),
    "argmin": _position_of("ArgMin"),
    "conv_general_dilated": _convolve,
    "cumsum": _accumulating(_cumsum),
    "dot_general": _dot,
    "reduce_and": _reduce("ReduceMin"),
    "reduce_max": _reduce("ReduceMax"),
    "reduce_min": _reduce("ReduceMin"),
    "reduce_or": _reduce("ReduceMax"),
    "reduce_prod": _reduce("ReduceProd"),
    "reduce_sum": _accumulating(_reduce("ReduceSum")),
    "reduce_window_max": _pool("MaxPool", -np.inf),
    "reduce_window_sum": _pool("AveragePool", 0.0),
    "sort": _sort,
    "top_k": _top_k,
}
