"""The default method: spectra in Hz and in orders, and adaptation by matching clusters."""

from jaxgear.methods.speed_aware.method import SpeedAware

__all__ = ["SpeedAware"]
