import numpy as np
import pytest

from jaxgear.data.readers import open_recording
from jaxgear.errors import InputError


@pytest.fixture
def signal():
    """Multiples of 1/256, which every format and eight decimals hold exactly."""
    return np.round(np.random.default_rng(0).normal(0, 0.15, 3000) * 256) / 256


@pytest.fixture
def pulses(signal):
    noise = np.random.default_rng(1).normal(0, 0.02, len(signal))
    return np.round((5.0 * (np.arange(len(signal)) % 40 < 20) + noise) * 256) / 256


@pytest.fixture
def refusal():
    """The message for a file that cannot be read, checked to be one line that names it."""

    def message(path, **options):
        with pytest.raises(InputError) as caught:
            open_recording(path, **options).load()
        text = str(caught.value)
        assert text.startswith(f"{path}: ")
        assert "\n" not in text
        return text

    return message
