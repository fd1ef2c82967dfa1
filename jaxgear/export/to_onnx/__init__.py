"""Translates a JAX function to ONNX, one primitive at a time, from tables of rules."""

from jaxgear.export.to_onnx.interpreter import translate

__all__ = ["translate"]
