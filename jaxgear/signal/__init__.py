"""Signal processing: arrays in, arrays out. Each tool is imported when first asked for."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxgear.signal._augment import dual_views, perturb_spectrum, time_mask
    from jaxgear.signal._orders import (
        angular_resample,
        order_spectrogram,
        order_spectrum,
        shaft_angle,
        synchronous_average,
    )
    from jaxgear.signal._spectra import amplitude_spectrum, envelope, envelope_spectrum
    from jaxgear.signal._speed import refine_rpm
    from jaxgear.signal._stft import stft
    from jaxgear.signal.geometry import Bearing, GearPair, Planetary, read_geometry
    from jaxgear.signal.resampling import resample
    from jaxgear.signal.tachometer import measure_rpm

__all__ = [
    "Bearing",
    "GearPair",
    "Planetary",
    "amplitude_spectrum",
    "angular_resample",
    "dual_views",
    "envelope",
    "envelope_spectrum",
    "measure_rpm",
    "order_spectrogram",
    "order_spectrum",
    "perturb_spectrum",
    "read_geometry",
    "refine_rpm",
    "resample",
    "shaft_angle",
    "stft",
    "synchronous_average",
    "time_mask",
]

_MODULES = {
    "_augment": ("dual_views", "perturb_spectrum", "time_mask"),
    "_orders": (
        "angular_resample",
        "order_spectrogram",
        "order_spectrum",
        "shaft_angle",
        "synchronous_average",
    ),
    "_spectra": ("amplitude_spectrum", "envelope", "envelope_spectrum"),
    "_speed": ("refine_rpm",),
    "_stft": ("stft",),
    "geometry": ("Bearing", "GearPair", "Planetary", "read_geometry"),
    "resampling": ("resample",),
    "tachometer": ("measure_rpm",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
