"""The options that pick one version of a data set."""

import math
from dataclasses import dataclass
from typing import Literal, get_args, get_origin, get_type_hints

from jaxgear.errors import InputError


@dataclass(frozen=True)
class Variant:
    """Which version of a data set a task uses."""

    gear_set: Literal["helical", "spur"] = "helical"
    """phm2009: the gears fitted."""
    load: Literal["High", "Low"] = "High"
    """phm2009: the brake load."""
    rig: Literal["self-built", "spectraquest"] = "self-built"
    """hit_sm: the test rig."""
    source_installation: Literal[1, 2] = 1
    """wt, plx120: the assembly of the gearbox that the source was recorded on."""
    target_installation: Literal[1, 2] = 1
    """wt, plx120: the assembly of the gearbox that the target was recorded on."""
    noise_snr_db: float | None = None
    """Add white noise to the target's training and test recordings, at this ratio in dB."""
    noise_seed: int = 0
    """Seed of the added noise."""
    train_fraction: float = 0.7
    """wt, cwru, hit_sm: the leading share of each recording that trains. The rest tests."""
    simulated_seconds: float | None = None
    """Length of each simulated recording, if not 30 s for wt and 60 s for plx120."""

    def __post_init__(self) -> None:
        for name, hint in get_type_hints(type(self)).items():
            if get_origin(hint) is Literal and getattr(self, name) not in get_args(hint):
                raise InputError(
                    f"{name} is {getattr(self, name)!r}. Choose one of {get_args(hint)}."
                )
        if not 0 < self.train_fraction < 1:
            raise InputError(f"train_fraction must lie between 0 and 1, not {self.train_fraction}.")
        if self.noise_snr_db is not None and not math.isfinite(self.noise_snr_db):
            raise InputError("noise_snr_db must be finite. Leave it out to add no noise.")
        if self.simulated_seconds is not None and not self.simulated_seconds > 0:
            raise InputError(f"simulated_seconds must be positive, not {self.simulated_seconds}.")
        if self.noise_seed < 0:
            raise InputError(f"noise_seed must be 0 or more, not {self.noise_seed}.")
