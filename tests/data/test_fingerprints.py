import numpy as np

from jaxgear.data.fingerprints import Fingerprint
from tests.data.pieces import NOISE, fed


def test_fingerprint_survives_blocks_units_and_rounding():
    copies = [NOISE, NOISE, 9.81 * NOISE + 1, np.round(NOISE, 6)]
    assert (
        len({fed(Fingerprint(), copy, seed).hexdigest() for seed, copy in enumerate(copies)}) == 1
    )


def test_fingerprint_tells_recordings_apart():
    other_end = np.concatenate([NOISE[:, :-2000], NOISE[::-1, -2000:]], axis=1)
    impacts = NOISE + 9 * (np.arange(20_000) % 7000 == 6999)
    signals = [NOISE, NOISE[:1], NOISE[1:], NOISE[:, :-1], other_end, impacts]
    assert len({fed(Fingerprint(), signal).hexdigest() for signal in signals}) == len(signals)
