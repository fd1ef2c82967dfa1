"""The registry of methods. Each is imported when first asked for, so listing them is cheap."""

import dataclasses
import pkgutil
from typing import TYPE_CHECKING, Any

from jaxgear.errors import InputError

if TYPE_CHECKING:
    from jaxgear.methods.base import Method

__all__ = ["DEFAULT_METHOD", "METHODS", "SOURCE_ONLY", "create"]

METHODS = {
    "speed-aware": "jaxgear.methods.speed_aware:SpeedAware",
    "ssmcl-da": "jaxgear.methods.ssmcl_da:SsmclDa",
    "sdaa": "jaxgear.methods.sdaa:Sdaa",
    "dan": "jaxgear.methods.dan:Dan",
    "dann": "jaxgear.methods.dann:Dann",
    "ddan": "jaxgear.methods.dann:Dann",
    "daan": "jaxgear.methods.daan:Daan",
    "jmmd": "jaxgear.methods.jmmd:Jmmd",
    "coral": "jaxgear.methods.coral:Coral",
    "cdan": "jaxgear.methods.cdan:Cdan",
    "adabn": "jaxgear.methods.adabn:AdaBn",
    "resnet18": "jaxgear.methods.supervised:ResNet18",
    "cnn": "jaxgear.methods.supervised:Cnn",
    "cnn-lstm": "jaxgear.methods.supervised:CnnLstm",
    "cnn-bigru": "jaxgear.methods.supervised:CnnBiGru",
    "cnn-transformer": "jaxgear.methods.supervised:CnnTransformer",
    "mscnn-lstm-attention": "jaxgear.methods.supervised:MscnnLstmAttention",
}
DEFAULT_METHOD = "speed-aware"
SOURCE_ONLY = "source-only"
"""Not a method of its own: the command's default method, without adaptation."""


def create(name: str, **settings: Any) -> "Method":
    """Build the method registered as ``name``, with any of its settings changed."""
    if name not in METHODS:
        raise InputError(f"Unknown method {name!r}. Choose one of: {', '.join(METHODS)}.")
    method_type = pkgutil.resolve_name(METHODS[name])
    known = [field.name for field in dataclasses.fields(method_type)]
    if unknown := sorted(set(settings) - set(known)):
        raise InputError(f"{name} has no setting {unknown[0]!r}. It has: {', '.join(known)}.")
    return method_type(**settings)
