"""Writes a classifier's inference path as one file that runs without this library."""

import dataclasses
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from jaxgear.atomic import replacing
from jaxgear.errors import InputError
from jaxgear.methods.base import Classifier, InferenceGraph

__all__ = ["SizedBySpeed", "describe", "write"]

FORMAT_VERSION = 1


@runtime_checkable
class SizedBySpeed(Protocol):
    """A classifier whose windows are revolutions, so that its graph's shapes depend on speed."""

    def sized_for(self, rpm: float) -> Classifier:
        """The same classifier, whose graph takes the windows of this speed."""


def describe(graph: InferenceGraph, classes: Sequence[str]) -> dict[str, Any]:
    """Give the JSON values that travel with an exported file."""
    return {
        "format_version": FORMAT_VERSION,
        "classes": list(classes),
        "inputs": {name: ["batch", *map(int, shape)] for name, shape in graph.inputs.items()},
        "requirements": dict(graph.requirements),
    }


def write(graph: InferenceGraph, classes: Sequence[str], path: str | Path) -> None:
    """Write ONNX if ``path`` ends in ``.onnx``, and serialised ``jax.export`` StableHLO if not."""
    import jax

    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, such as {path / 'model.onnx'}.")
    (batch,) = jax.export.symbolic_shape("batch")
    inputs = {
        name: jax.ShapeDtypeStruct((batch, *shape), "float32")
        for name, shape in graph.inputs.items()
    }

    def one_window(*rows: jax.Array) -> jax.Array:
        # Mapping keeps the symbolic batch size from the model, which may call len() on a batch.
        return graph.function(*(row[None] for row in rows))[0]

    serialise = _onnx if path.suffix.lower() == ".onnx" else _stablehlo
    # Full precision, so that the file gives the same answers on every kind of device.
    with jax.default_matmul_precision("highest"):
        content = serialise(jax.vmap(one_window), inputs, describe(graph, classes))
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def _onnx(
    function: Callable[..., Any], inputs: dict[str, Any], description: dict[str, Any]
) -> bytes:
    import onnx

    from jaxgear.export.to_onnx import translate

    model = translate(function, inputs, output="probabilities")
    onnx.helper.set_model_props(model, {key: json.dumps(v) for key, v in description.items()})
    onnx.checker.check_model(model)
    return bytes(model.SerializeToString())


def _stablehlo(
    function: Callable[..., Any], inputs: dict[str, Any], description: dict[str, Any]
) -> bytes:
    import jax

    platforms = ("cpu", "cuda", "rocm", "tpu")
    exported = jax.export.export(jax.jit(function), platforms=platforms)(*inputs.values())
    # The function's name is the format's only free text.
    return bytes(dataclasses.replace(exported, fun_name=json.dumps(description)).serialize())
