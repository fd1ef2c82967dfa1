import numpy as np
import pytest

from jaxgear.data.defects import SignalDefects, Silences
from tests.data.pieces import NOISE, fed


@pytest.mark.parametrize(
    "signal", [NOISE[0], np.round(5 * NOISE[0]), np.sin(np.arange(20_000) * np.pi / 16)]
)
def test_sound_signals_have_no_defects(signal):
    defects = fed(SignalDefects(), signal.astype(np.float32))
    assert (defects.clipped, defects.dropouts, defects.missing) == (0, (0, 0), 0)


@pytest.mark.parametrize("seed", range(5))
def test_defects_are_counted_across_blocks(seed):
    signal = np.clip(NOISE[0], -2, 2.5).astype(np.float32)
    signal[3000:9000], signal[-40:], signal[100:103], signal[200:300] = 0, 0.25, np.nan, 2.5
    defects = fed(SignalDefects(), signal, seed)
    assert defects.clipped == np.isin(signal, [-2, 2.5]).sum()
    assert (defects.dropouts, defects.missing) == ((2, 6040), 3)


@pytest.mark.parametrize("seed", range(5))
def test_silent_windows_are_those_in_which_a_channel_is_constant(seed):
    signal = np.round(3 * NOISE)
    signal[0, :450], signal[0, 3000:9000], signal[1, 8000:12_001], signal[1, -700:] = 0, 1, 50, 2
    silences = fed(Silences(), signal, seed)
    for starts in np.split(np.arange(seed % 2, 19_900, 100.0)[:198], 3):
        expected = [not np.ptp(signal[:, int(at) : int(at) + 100], axis=1).all() for at in starts]
        assert silences.cover(starts, starts + 100).tolist() == expected
