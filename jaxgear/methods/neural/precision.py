"""Which precision trains fastest on this machine."""

from pathlib import Path
from typing import Literal

import jax

Precision = Literal["float32", "tensorfloat32", "bfloat16"]
_CPU_FEATURES = Path("/proc/cpuinfo")


def fastest_precision(encoder: str) -> Precision:
    """bfloat16 where the hardware multiplies it natively, for the encoders known to bear it."""
    device = jax.local_devices()[0]
    if device.platform == "cpu":
        native = _CPU_FEATURES.exists() and "avx512_bf16" in _CPU_FEATURES.read_text()
        # Winograd's convolution saves more on a CPU, and is too inexact in bfloat16.
        return "bfloat16" if native and encoder != "resnet18" else "float32"
    capability = str(getattr(device, "compute_capability", ""))
    if not capability[:1].isdigit() or float(capability) < 8:
        return "float32"
    # A convolution in bfloat16 rounds its result too, which has not been tried on real data.
    return "tensorfloat32" if encoder == "resnet18" else "bfloat16"
