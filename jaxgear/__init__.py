"""Gearbox and bearing fault diagnosis from vibration, across speeds and loads.

Each name is imported when first used, so that the light subpackages stay quick to import.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxgear.api import Model, diagnose, evaluate, fit, load
    from jaxgear.data.recording import Recording
    from jaxgear.diagnosis import Diagnosis, Failure
    from jaxgear.errors import InputError, JaxgearError
    from jaxgear.evaluation import Evaluation

__all__ = [
    "Diagnosis",
    "Evaluation",
    "Failure",
    "InputError",
    "JaxgearError",
    "Model",
    "Recording",
    "diagnose",
    "evaluate",
    "fit",
    "load",
]

_MODULES = {
    "api": ("Model", "diagnose", "evaluate", "fit", "load"),
    "data.recording": ("Recording",),
    "diagnosis": ("Diagnosis", "Failure"),
    "errors": ("InputError", "JaxgearError"),
    "evaluation": ("Evaluation",),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
