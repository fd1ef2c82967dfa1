"""Operations that move elements without changing them."""

import numpy as np
from jax import lax
from jax.extend.core import JaxprEqn

from jaxgear.export.to_onnx.builder import (
    Builder,
    Rule,
    Value,
    dtype_out,
    int64,
    shape_in,
    shape_out,
)


def _reshape(b: Builder, e: JaxprEqn, x: Value) -> Value:
    return b.reshape(x, shape_out(e))


def _permute_and_reshape(b: Builder, e: JaxprEqn, x: Value) -> Value:
    return b.reshape(b.transpose(x, e.params["dimensions"] or ()), shape_out(e))


def _broadcast(b: Builder, e: JaxprEqn, x: Value) -> Value:
    sizes = dict(zip(e.params["broadcast_dimensions"], shape_in(e), strict=True))
    aligned = [sizes.get(axis, 1) for axis in range(len(shape_out(e)))]
    return b.op("Expand", b.reshape(x, aligned), b.sizes(shape_out(e)))


def _reverse(b: Builder, e: JaxprEqn, x: Value) -> Value:
    axes = e.params["dimensions"]
    last, before_first = (int64([index] * len(axes)) for index in (-1, np.iinfo(np.int64).min))
    return b.op("Slice", x, last, before_first, int64(axes), last)


def _pad(b: Builder, e: JaxprEqn, x: Value, fill: Value) -> Value:
    shape, margins = list(shape_in(e)), []
    for axis, (low, high, between) in enumerate(e.params["padding_config"]):
        if between:
            after_each = [(0, between * (index == axis + 1)) for index in range(len(shape) + 1)]
            x = b.pad(b.op("Unsqueeze", x, int64([axis + 1])), after_each, fill)
            shape[axis] *= between + 1
            x = b.reshape(x, shape)
        margins.append((low, high - between))
    return b.pad(x, margins, fill)


def _split(b: Builder, e: JaxprEqn, x: Value) -> list[Value]:
    sizes = e.params["sizes"]
    return b.ops("Split", [x, b.sizes(sizes)], len(sizes), axis=int(e.params["axis"]))


def _stack(b: Builder, e: JaxprEqn, *xs: Value) -> Value:
    axis = int(e.params["axis"])
    return b.op("Concat", *(b.op("Unsqueeze", x, int64([axis])) for x in xs), axis=axis)


def _unstack(b: Builder, e: JaxprEqn, x: Value) -> list[Value]:
    axis = int(e.params["axis"])
    return [b.op("Gather", x, int64(index), axis=axis) for index in range(len(e.outvars))]


def _clamp_starts(b: Builder, starts: Value, room: list[int]) -> Value:
    return b.op("Min", b.op("Max", starts, int64(0)), b.sizes(room))


def _dynamic_slice(b: Builder, e: JaxprEqn, x: Value, *starts: Value) -> Value:
    wanted = b.op("Concat", *(b.reshape(b.cast(s, np.int64), [1]) for s in starts), axis=0)
    room = [whole - part for whole, part in zip(shape_in(e), shape_out(e), strict=True)]
    first = _clamp_starts(b, wanted, room)
    return b.op("Slice", x, first, b.op("Add", first, b.sizes(shape_out(e))))


def _gather(b: Builder, e: JaxprEqn, x: Value, indices: Value) -> Value:
    """Index every element of each slice along the indexed axes, and take the other axes whole."""
    numbers, sizes, shape = e.params["dimension_numbers"], e.params["slice_sizes"], shape_in(e)
    positions = shape_in(e, 1)[:-1]
    indexed = [*numbers.start_index_map, *numbers.operand_batching_dims]
    whole = [axis for axis in range(len(shape)) if axis not in indexed]
    batching = (b.iota([*positions, 1], axis) for axis in numbers.start_indices_batching_dims)
    wanted = b.op("Concat", b.cast(indices, np.int64), *batching, axis=-1)
    starts = _clamp_starts(b, wanted, [shape[axis] - sizes[axis] for axis in indexed])

    extent = [sizes[axis] for axis in indexed]
    within = b.op("Concat", *(b.iota([*extent, 1], axis) for axis in range(len(extent))), axis=-1)
    elements = b.op("Add", b.reshape(starts, [*positions, *[1] * len(extent), len(extent)]), within)
    stops = [shape[axis] if axis in indexed else sizes[axis] for axis in range(len(shape))]
    x = b.transpose(b.slice(x, [0] * len(shape), stops), indexed + whole)
    taken = b.op("GatherND", x, elements)
    if e.params["mode"] == lax.GatherScatterMode.FILL_OR_DROP:
        moved = b.op("ReduceMax", b.op("Abs", b.op("Sub", wanted, starts)), int64([-1]))
        outside = b.reshape(b.cast(moved, np.bool_), [*positions, *[1] * len(shape)])
        fill = np.asarray(e.params["fill_value"]).real.astype(np.zeros((), dtype_out(e)).real.dtype)
        taken = b.op("Where", outside, fill, taken)

    rank = len(positions)
    taken = b.transpose_back(taken, [*range(rank), *(rank + axis for axis in indexed + whole)])
    others = [axis for axis in range(len(shape_out(e))) if axis not in numbers.offset_dims]
    order = [*others, *numbers.offset_dims]
    return b.transpose_back(b.reshape(taken, [shape_out(e)[axis] for axis in order]), order)


RULES: dict[str, Rule] = {
    "broadcast_in_dim": _broadcast,
    "concatenate": lambda b, e, *xs: b.op("Concat", *xs, axis=int(e.params["dimension"])),
    "dim_as_value": lambda b, e: b.cast(b.scalar(e.params["dim"]), dtype_out(e)),
    "dynamic_slice": _dynamic_slice,
    "gather": _gather,
    "iota": lambda b, e: b.cast(b.iota(shape_out(e), e.params["dimension"]), dtype_out(e)),
    "pad": _pad,
    "reshape": _permute_and_reshape,
    "rev": _reverse,
    "slice": lambda b, e, x: b.slice(
        x, e.params["start_indices"], e.params["limit_indices"], e.params["strides"]
    ),
    "split": _split,
    "squeeze": _reshape,
    "stack": _stack,
    "tile": lambda b, e, x: b.op("Tile", x, b.sizes(e.params["reps"])),
    "transpose": lambda b, e, x: b.transpose(x, e.params["permutation"]),
    "unstack": _unstack,
}
