import numpy as np
import pytest

from jaxgear import Recording
from jaxgear.methods.base import Evidence
from jaxgear.report import spectra


def test_the_strongest_peaks_are_named_by_order_and_harmonic():
    positions, contribution = np.arange(400) / 10, np.zeros(400)
    contribution[[159, 160, 320, 77, 200]] = [2.5, 3, 2, 1, -9]
    evidence = [
        Evidence("", unit, positions, positions, contribution * weight)
        for unit, weight in (("order", 1), ("Hz", 0.2))
    ]
    lines = spectra.strongest_lines(evidence, {"mesh": 16.0})
    assert [(line.place, line.names) for line in lines[:4]] == [
        ("order 16.00", ("mesh",)),
        ("order 32.00", ("2 \N{MULTIPLICATION SIGN} mesh",)),
        ("order 7.70", ()),
        ("16 Hz", ()),
    ]


def test_thinned_spectra_keep_the_carrier_and_its_modulation():
    time = np.arange(2**16) / 8192
    samples = 2 * (1 + 0.5 * np.sin(2 * np.pi * 37 * time)) * np.sin(2 * np.pi * 2001 * time)
    figure = spectra.signal_figure(Recording.from_array(samples, 8192), "", in_time=False)
    for axes, (hertz, amplitude) in zip(figure.axes, [(2001, 2), (37, 1)], strict=True):
        x, y = axes.lines[0].get_data()
        assert x[y.argmax()] == pytest.approx(hertz, abs=3)
        assert y.max() == pytest.approx(amplitude, rel=0.01)
