"""Flax Linen encoders and heads, and the fast layers they share.

An encoder maps standardised windows [batch, channels, time] to features [batch, width], and takes
a keyword ``train``.
"""

import dataclasses
from typing import Any

import flax.linen as nn

from jaxgear.errors import InputError
from jaxgear.models import cnn
from jaxgear.models.convnext_transformer import ConvNeXtTransformer
from jaxgear.models.resnet import ResNet18

__all__ = ["ENCODERS", "ConvNeXtTransformer", "ResNet18", "encoder"]

ENCODERS: dict[str, type[nn.Module]] = {
    "convnext-transformer": ConvNeXtTransformer,
    "resnet18": ResNet18,
    "cnn": cnn.Cnn,
    "cnn-lstm": cnn.CnnLstm,
    "cnn-bigru": cnn.CnnBiGru,
    "cnn-transformer": cnn.CnnTransformer,
    "mscnn-lstm-attention": cnn.MscnnLstmAttention,
}


def encoder(kind: str, **options: Any) -> nn.Module:
    """Build the encoder registered as ``kind``, with those of ``options`` that it has."""
    if kind not in ENCODERS:
        raise InputError(f"Unknown encoder {kind!r}. Choose one of: {', '.join(ENCODERS)}.")
    fields = {field.name for field in dataclasses.fields(ENCODERS[kind])}
    return ENCODERS[kind](parent=None, **{name: options[name] for name in fields & set(options)})
