"""Collects ONNX nodes, constants and the arithmetic of shapes that depend on the batch size."""

import ast
import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from jax import export
from jax.extend.core import JaxprEqn
from numpy.typing import DTypeLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

from jaxgear.errors import JaxgearError

Value = Any
"""A tensor's name, or a NumPy constant."""
Shape = Sequence[Any]
"""Each size is an integer or a symbolic expression of the batch size."""
Rule = Callable[..., Any]
"""Takes the builder, the equation and its operands, and gives the result or a list of them."""

_SIZE_OPERATORS = {ast.Add: "Add", ast.Sub: "Sub", ast.Mult: "Mul", ast.Pow: "Pow"}
_SIZE_FUNCTIONS = {"floordiv": "Div", "mod": "Mod", "max": "Max", "min": "Min"}


class Complex(NamedTuple):
    """ONNX has next to no complex arithmetic, so a complex tensor is carried as two real ones."""

    real: Value
    imag: Value


def unsupported(equation: JaxprEqn, detail: str = "") -> JaxgearError:
    """Make the error for an operation that has no translation."""
    return JaxgearError(
        f"This model uses the JAX operation {equation.primitive.name!r}{detail}, which cannot be "
        "written as ONNX. Export it as StableHLO instead, to a file ending in .stablehlo."
    )


def shape_in(equation: JaxprEqn, operand: int = 0) -> tuple[Any, ...]:
    return tuple(equation.invars[operand].aval.shape)  # type: ignore[attr-defined]


def shape_out(equation: JaxprEqn) -> tuple[Any, ...]:
    return tuple(equation.outvars[0].aval.shape)  # type: ignore[attr-defined]


def dtype_in(equation: JaxprEqn, operand: int = 0) -> np.dtype[Any]:
    return np.dtype(equation.invars[operand].aval.dtype)  # type: ignore[attr-defined]


def dtype_out(equation: JaxprEqn) -> np.dtype[Any]:
    return np.dtype(equation.outvars[0].aval.dtype)  # type: ignore[attr-defined]


def int64(values: Any) -> Value:
    return np.asarray(values, np.int64)


class Builder:
    """A graph under construction, whose batch size is the leading size of ``batch_input``."""

    def __init__(self, batch_input: str) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: dict[tuple[Any, ...], TensorProto] = {}
        self._numbers = itertools.count()
        self._batch = self.op("Shape", batch_input, end=1)

    def fresh_name(self) -> str:
        return f"_{next(self._numbers)}"

    def name(self, value: Value) -> str:
        """Name a value. Equal constants are stored once."""
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        content = array.dtype, array.shape, array.tobytes()
        if content not in self.constants:
            self.constants[content] = numpy_helper.from_array(array, self.fresh_name())
        return str(self.constants[content].name)

    def ops(self, kind: str, inputs: Sequence[Value], outputs: int, **attributes: Any) -> list[str]:
        """Add a node with several outputs."""
        names = [self.fresh_name() for _ in range(outputs)]
        self.nodes.append(helper.make_node(kind, list(map(self.name, inputs)), names, **attributes))
        return names

    def op(self, kind: str, *inputs: Value, **attributes: Any) -> str:
        """Add a node with one output."""
        return self.ops(kind, inputs, 1, **attributes)[0]

    @contextlib.contextmanager
    def subgraph(self) -> Iterator[list[NodeProto]]:
        """Collect the nodes of a loop's body, which can use every name made before it."""
        outer, self.nodes = self.nodes, []
        yield self.nodes
        self.nodes = outer

    def sizes(self, shape: Shape) -> Value:
        """Give an int64 vector of sizes."""
        if not any(map(export.is_symbolic_dim, shape)):
            return int64(shape)
        # A symbolic size's text is its public form: JAX parses the same text.
        trees = (ast.parse(str(size).replace("^", "**").strip(), mode="eval") for size in shape)
        return self.op("Concat", *(self._size(tree.body) for tree in trees), axis=0)

    def _size(self, tree: ast.expr) -> Value:
        match tree:
            case ast.Name():
                return self._batch
            case ast.UnaryOp(ast.USub(), operand):
                return self.op("Neg", self._size(operand))
            case ast.BinOp(left, operator, right):
                return self.op(_SIZE_OPERATORS[type(operator)], self._size(left), self._size(right))
            case ast.Call(ast.Name(function), arguments):
                return self.op(_SIZE_FUNCTIONS[function], *map(self._size, arguments))
        return int64([ast.literal_eval(tree)])

    def scalar(self, size: Any) -> Value:
        return self.reshape(self.sizes([size]), ())

    def cast(self, x: Value, dtype: DTypeLike) -> Value:
        return self.op("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def reshape(self, x: Value, shape: Shape) -> Value:
        return self.op("Reshape", x, self.sizes(shape), allowzero=1)

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        order = [int(axis) for axis in order]
        return x if order == sorted(order) else self.op("Transpose", x, perm=order)

    def transpose_back(self, x: Value, order: Sequence[int]) -> Value:
        """Move axis ``i`` to position ``order[i]``."""
        return self.transpose(x, np.argsort(order).tolist())

    def slice(self, x: Value, starts: Shape, stops: Shape, steps: Shape | None = None) -> Value:
        """Slice the leading axes, as many as there are ``starts``."""
        bounds = starts, stops, range(len(starts)), steps or [1] * len(starts)
        return self.op("Slice", x, *map(self.sizes, bounds)) if starts else x

    def pad(self, x: Value, margins: Sequence[Sequence[Any]], fill: Value) -> Value:
        """Add a low and a high margin to each axis. A negative one crops."""
        amounts = [margin[side] for side in (0, 1) for margin in margins]
        return x if all(n == 0 for n in amounts) else self.op("Pad", x, self.sizes(amounts), fill)

    def iota(self, shape: Shape, axis: int) -> Value:
        """Give int64 positions along ``axis``, throughout an array of this shape."""
        positions = self.op("Range", int64(0), self.scalar(shape[axis]), int64(1))
        along = [size if index == axis else 1 for index, size in enumerate(shape)]
        return self.op("Expand", self.reshape(positions, along), self.sizes(shape))
