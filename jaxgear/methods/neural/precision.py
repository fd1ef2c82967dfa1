"""Which precision trains fastest on this machine."""

from pathlib import Path
from typing import Literal

import jax

_CPU_FEATURES = Path("/proc/cpuinfo")


def fastest_precision(encoder: str) -> Literal["float32", "bfloat16"]:
    """bfloat16 where the hardware multiplies it natively and the encoder gains from that."""
    device = jax.local_devices()[0]
    if device.platform == "cpu":
        native = _CPU_FEATURES.exists() and "avx512_bf16" in _CPU_FEATURES.read_text()
        # Winograd's convolution saves more on a CPU, and is too inexact in bfloat16.
        return "bfloat16" if native and encoder != "resnet18" else "float32"
    capability = str(getattr(device, "compute_capability", ""))
    from_ampere_on = capability[:1].isdigit() and float(capability) >= 8
    return "bfloat16" if from_ampere_on or device.platform == "tpu" else "float32"
