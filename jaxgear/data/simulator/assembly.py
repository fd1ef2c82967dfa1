"""What changes when a gearbox is taken apart and put together again."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from jaxgear.data.simulator.machine import Rig

_PASSBAND = 0.4
"""The corner of the instrument's anti-aliasing filter, over the sampling rate."""


@dataclass(frozen=True)
class Assembly:
    """One installation of a rig. It is the same for every fault and speed."""

    mode_hertz: NDArray[np.float64]
    mode_damping: NDArray[np.float64]
    mode_gains: NDArray[np.float64]
    """[sensors, modes]"""
    load_shares: NDArray[np.float64]
    """Each planet's load, over the mean."""
    unbalance: float

    @classmethod
    def of(cls, rig: Rig, installation: int) -> "Assembly":
        """Scatter the rig's nominal values, as bolt preload, alignment and sensor mounting do."""
        hertz, damping = np.array(rig.modes).T
        shape = len(rig.sensor_angles), len(rig.modes)
        # Mode shapes belong to the housing, so their signs survive reassembly.
        signs = np.random.default_rng(0).choice([-1.0, 1.0], shape)
        random = np.random.default_rng([1, installation])
        shares = random.uniform(0.9, 1.1, rig.gears.planets)
        return cls(
            mode_hertz=hertz * random.uniform(0.95, 1.05, hertz.shape),
            mode_damping=damping * random.uniform(0.8, 1.2, hertz.shape),
            mode_gains=signs * random.uniform(0.7, 1.3, shape) / np.sqrt(len(rig.modes)),
            load_shares=shares / shares.mean(),
            unbalance=random.uniform(0.5, 1.5),
        )

    def respond(self, force: NDArray[np.float32], sample_rate: float) -> NDArray[np.float32]:
        """Turn the force that reaches each sensor, [sensors, time], into its acceleration."""
        from scipy import fft

        length = fft.next_fast_len(force.shape[1], real=True)
        hertz = fft.rfftfreq(length, 1 / sample_rate).astype(np.float32)
        accelerance = np.zeros((len(force), len(hertz)), np.complex64)
        for natural, damping, gains in zip(
            self.mode_hertz.tolist(), self.mode_damping.tolist(), self.mode_gains.T, strict=True
        ):
            ratio = hertz / natural
            mode = -(ratio**2) / (1 - ratio**2 + 2j * damping * ratio)
            accelerance += gains.astype(np.float32)[:, None] * mode[None]
        accelerance *= (1 + (hertz[None] / (_PASSBAND * sample_rate)) ** 16) ** -0.5
        return fft.irfft(fft.rfft(force, length) * accelerance, length)[:, : force.shape[1]]
