"""Figures of one recording: its signal, and the spectral lines that drove its diagnosis."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from jaxgear import signal
from jaxgear.data.recording import Recording
from jaxgear.data.windows import SampleBuffer
from jaxgear.methods.base import Evidence
from jaxgear.report.style import colour, label_axes, panels

DRAWN_SAMPLES = 2**19
DRAWN_CHANNELS = 4
DRAWN_POINTS = 1500
ENVELOPE_LIMIT_HZ = 1000
HARMONICS = 4
ORDER_TOLERANCE = 0.01
EVIDENCE_PANELS = 3
NAMED_LINES = 5
_RANK_STYLE: dict[str, Any] = {
    "ha": "center",
    "fontsize": "small",
    "bbox": {"boxstyle": "circle,pad=0.15", "facecolor": "white", "linewidth": 0.5},
}


class Line(NamedTuple):
    """A spectral line that spoke for a diagnosis, and the machine's orders that lie on it."""

    evidence: Evidence
    bin: int
    names: tuple[str, ...]

    @property
    def place(self) -> str:
        position = self.evidence.positions[self.bin]
        return f"order {position:.2f}" if self.evidence.unit == "order" else f"{position:.0f} Hz"


def strongest_lines(evidence: Sequence[Evidence], geometry: Mapping[str, float]) -> list[Line]:
    """Find the peaks of contribution over all spectra, strongest first."""
    peaks = []
    for item in evidence:
        padded = np.pad(item.contribution, 1)
        middle = padded[1:-1]
        is_peak = (middle > 0) & (middle > padded[:-2]) & (middle >= padded[2:])
        peaks += [(float(middle[index]), item, int(index)) for index in np.flatnonzero(is_peak)]
    peaks.sort(key=lambda peak: -peak[0])
    return [
        Line(item, index, _order_names(item, index, geometry))
        for _, item, index in peaks[:NAMED_LINES]
    ]


def _order_names(item: Evidence, index: int, geometry: Mapping[str, float]) -> tuple[str, ...]:
    if item.unit != "order" or len(item.positions) < 2:
        return ()
    position = item.positions[index]
    tolerance = max(0.6 * np.gradient(item.positions)[index], ORDER_TOLERANCE * position)
    for harmonic in range(1, HARMONICS + 1):
        prefix = f"{harmonic} \N{MULTIPLICATION SIGN} " if harmonic > 1 else ""
        near = [
            prefix + name
            for name, order in geometry.items()
            if abs(harmonic * order - position) <= tolerance
        ]
        if near:
            return tuple(near)
    return ()


def evidence_figure(lines: Sequence[Line], ink: str) -> Figure:
    """Draw the spectra that hold the strongest lines, over each bin's share of the evidence."""
    shown = list({id(line.evidence): line.evidence for line in lines}.values())[:EVIDENCE_PANELS]
    figure, grid = panels(len(shown), "", size=(10, 1.9))
    strongest = lines[0].evidence.contribution[lines[0].bin]
    for axes, item in zip(grid, shown, strict=True):
        axes.plot(item.positions, item.spectrum, color="0.35", lw=0.6)
        heights = item.contribution / strongest
        drawn = heights > 0.05
        axes.vlines(
            item.positions[drawn],
            0,
            0.85 * heights[drawn],
            transform=axes.get_xaxis_transform(),
            color=ink,
            lw=2,
            alpha=0.75,
        )
        for rank, line in enumerate(lines, start=1):
            if line.evidence is item:
                place = item.positions[line.bin], 0.85 * heights[line.bin] + 0.05
                axes.text(*place, str(rank), transform=axes.get_xaxis_transform(), **_RANK_STYLE)
        axes.margins(x=0.005)
        unit = "Shaft order" if item.unit == "order" else "Frequency (Hz)"
        label_axes(axes, unit, "Level", item.title)
    return figure


def signal_figure(recording: Recording, title: str, *, in_time: bool = True) -> Figure:
    """Draw the start of each channel: spectrum, envelope spectrum, waveform and spectrogram."""
    samples = SampleBuffer(recording).peek(DRAWN_SAMPLES).signal[:DRAWN_CHANNELS]
    rate, columns = recording.sample_rate, 4 if in_time else 2
    figure, grid = panels(columns * len(samples), title, columns=2, size=(5, 2.3))
    for row, (name, channel) in enumerate(zip(recording.channel_names, samples, strict=False)):
        *timed, plain, demodulated = grid[row * columns :][:columns]
        frequencies, amplitudes = map(np.asarray, signal.amplitude_spectrum(channel, rate))
        _draw_band(plain, frequencies, amplitudes)
        label_axes(plain, "Frequency (Hz)", "Amplitude", f"Spectrum, channel {name}")
        frequencies, amplitudes = map(np.asarray, signal.envelope_spectrum(channel, rate))
        low = frequencies <= ENVELOPE_LIMIT_HZ
        _draw_band(demodulated, frequencies[low], amplitudes[low])
        label_axes(demodulated, "Frequency (Hz)", "Amplitude", f"Envelope spectrum, channel {name}")
        if timed:
            _draw_band(timed[0], np.arange(len(channel)) / rate, channel)
            label_axes(timed[0], "Time (s)", "File's units", f"Waveform, channel {name}")
            _draw_spectrogram(timed[1], channel, rate)
            label_axes(timed[1], "Time (s)", "Frequency (Hz)", f"Spectrogram, channel {name}")
    return figure


def _draw_band(axes: Axes, x: NDArray[np.floating], y: NDArray[np.floating]) -> None:
    """Draw the least and greatest value of each stretch, so that thinning loses no peak."""
    starts = np.arange(0, len(x), max(1, len(x) // DRAWN_POINTS))
    extremes = np.stack([np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts)], axis=1)
    axes.plot(x[starts].repeat(2), extremes.ravel(), color=colour(0), lw=0.6)
    axes.margins(x=0.005)


def _draw_spectrogram(axes: Axes, channel: NDArray[np.float32], rate: float) -> None:
    length = min(512, len(channel))
    magnitudes = np.abs(signal.stft(channel - channel.mean(), length, max(1, length // 2)))
    decibels = 20 * np.log10(magnitudes + np.finfo(np.float32).tiny)
    extent = (0, len(channel) / rate, 0, rate / 2)
    floor = decibels.max() - 60
    axes.imshow(decibels, origin="lower", aspect="auto", extent=extent, cmap="magma", vmin=floor)
