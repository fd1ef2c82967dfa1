"""Domain adaptation and self-supervised losses, as pure functions of arrays.

All of them work under ``jit``, ``grad`` and ``vmap``, and compute in at least float32. Inside
``pmap`` or ``shard_map``, ``axis_name`` gives the loss of the global batch on every device.
"""

from jaxgear.losses._adversarial import (
    adversarial,
    class_adversarial,
    domain_confusion,
    gradient_reversal,
    multilinear_map,
)
from jaxgear.losses._contrastive import contrastive, feature_spread
from jaxgear.losses._discrepancy import cmmd, coral, jmmd, lmmd, mmd
from jaxgear.losses._entropy import entropy

__all__ = [
    "adversarial",
    "class_adversarial",
    "cmmd",
    "contrastive",
    "coral",
    "domain_confusion",
    "entropy",
    "feature_spread",
    "gradient_reversal",
    "jmmd",
    "lmmd",
    "mmd",
    "multilinear_map",
]
