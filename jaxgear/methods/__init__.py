"""The registry of methods. Each is imported when first asked for, so listing them is cheap."""

import contextlib
import dataclasses
import pkgutil
import typing
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from jaxgear.errors import InputError

if TYPE_CHECKING:
    from jaxgear.methods.base import Method

__all__ = ["DEFAULT_METHOD", "METHODS", "SOURCE_ONLY", "create", "parse_settings"]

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

_WORDS = {"true": True, "false": False, "none": None}


def create(name: str, **settings: Any) -> "Method":
    """Build the method registered as ``name``, with any of its settings changed."""
    if name not in METHODS:
        raise InputError(f"Unknown method {name!r}. Choose one of: {', '.join(METHODS)}.")
    method_type = pkgutil.resolve_name(METHODS[name])
    return method_type(**{key: _checked(method_type, key, settings[key]) for key in settings})


def parse_settings(method_type: Any, assignments: Iterable[str]) -> dict[str, Any]:
    """Read ``name=value`` words, as typed after ``--set``, into a method's settings."""
    settings = {}
    for assignment in assignments:
        name, _, text = assignment.partition("=")
        name = name.replace("-", "_")
        settings[name] = _checked(method_type, name, text)
    return settings


def _checked(method_type: Any, name: str, value: Any) -> Any:
    """The value as the type that the setting declares. It may be given as text."""
    known = [field.name for field in dataclasses.fields(method_type)]
    if name not in known:
        raise InputError(f"The method has no setting {name!r}. It has: {', '.join(known)}.")
    hint = typing.get_type_hints(method_type)[name]
    kinds = typing.get_args(hint) or (hint,)
    text = str(value)
    if typing.get_origin(hint) is typing.Literal:
        choices = {str(choice).lower(): choice for choice in kinds}
    else:
        choices = {word: meant for word, meant in _WORDS.items() if type(meant) in kinds}
    if text.lower() in choices:
        return choices[text.lower()]
    numbers_and_text = [kind for kind in (int, float, str) if kind in kinds]
    for kind in numbers_and_text:
        with contextlib.suppress(ValueError):
            return kind(text)
    expected = " or ".join([*(kind.__name__ for kind in numbers_and_text), *choices])
    raise InputError(f"The setting {name} takes {expected}, not {value!r}.")
