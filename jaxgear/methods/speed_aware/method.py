"""The method's settings, and the steps of a fit."""

import dataclasses
import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxgear.data.recording import Recording
from jaxgear.errors import InputError
from jaxgear.methods.base import FitRequest
from jaxgear.methods.speed_aware.classifier import SpeedAwareClassifier
from jaxgear.methods.speed_aware.clusters import Floats
from jaxgear.methods.speed_aware.fitting import fit_head
from jaxgear.methods.speed_aware.layout import Extent, Layout, choose_layout
from jaxgear.methods.speed_aware.sample import draw_sample, source_conditions, spread_features
from jaxgear.methods.speed_aware.views import describe_views
from jaxgear.methods.speed_aware.weighting import weigh_views
from jaxgear.methods.speed_aware.windows import measure_extent, padded_size

_NOISE_WINDOWS = 8
_LOWEST_RATE = 100


@dataclass(frozen=True)
class SpeedAware:
    """See docs/default-method.md. The seed has no effect."""

    revolutions: int = 15
    """The longest window, where every recording has a tachometer or an rpm."""
    seconds: float = 0.5
    """The longest window, where some recording has neither."""
    equal_shares: bool = False
    """Promise that the target holds every class about equally. If not, faults are made up."""
    refine_rpm: bool = True
    """Correct a nominal rpm from the vibration. Unset it where the rpm is exact."""
    lowest_sample_rate: float = 0.0
    """A rate below those of training, in Hz, at which recordings are to be diagnosed."""

    def __post_init__(self) -> None:
        if not (isinstance(self.revolutions, int) and 4 <= self.revolutions <= 256):
            raise InputError(
                f"revolutions must be a whole number from 4 to 256, not {self.revolutions}."
            )
        if not (isinstance(self.seconds, int | float) and 0 < self.seconds < math.inf):
            raise InputError(f"seconds must be a positive number, not {self.seconds}.")
        if self.lowest_sample_rate and not _LOWEST_RATE <= self.lowest_sample_rate < math.inf:
            raise InputError(
                f"lowest_sample_rate must be at least {_LOWEST_RATE} Hz, not "
                f"{self.lowest_sample_rate:g}."
            )

    def fit(self, request: FitRequest) -> SpeedAwareClassifier:
        """Learn from the source recordings, adapting to the target ones if there are any."""
        if missing := set(request.classes) - {recording.label for recording in request.source}:
            raise InputError(f"No source recording is labelled {min(missing)}.")
        recordings = [*request.source, *request.target]
        extents = [measure_extent(recording) for recording in recordings]
        channels = len(recordings[0].channel_names)
        layout = choose_layout(
            extents, channels, self.revolutions, self.seconds, self.lowest_sample_rate
        )
        layout = dataclasses.replace(layout, refine_rpm=self.refine_rpm)
        sample = draw_sample(request, layout)
        views = describe_views(layout)
        weighting = weigh_views(sample, views)
        healthy = None if request.healthy is None else request.classes.index(request.healthy)
        noise = _white_noise(layout, extents[-1])
        head, adaptation = fit_head(
            sample, weighting, noise, healthy, equal_shares=self.equal_shares
        )
        notes = _describe_windows(layout, recordings) + weighting.describe(views)
        if adaptation is not None:
            notes += adaptation.describe(request.classes)
        domains = extents[: len(request.source)], extents[len(request.source) :] or extents
        exports = [_export_shape(layout, domain) for domain in domains]
        return SpeedAwareClassifier(layout, head, notes, source_conditions(request), exports)

    def restore(
        self, values: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
    ) -> SpeedAwareClassifier:
        """Rebuild a classifier from what its ``state`` gave."""
        return SpeedAwareClassifier.from_state(values, arrays)


def _export_shape(layout: Layout, extents: Sequence[Extent]) -> tuple[float, int]:
    """The commonest sampling rate and padded window size: an exported graph takes only one."""
    shapes = [
        (float(one.sample_rate), padded_size(_seconds(layout, one) * one.sample_rate))
        for one in extents
    ]
    return statistics.mode(shapes)


def _seconds(layout: Layout, extent: Extent) -> float:
    """A window's duration in this recording."""
    if layout.revolutions and extent.shaft_hz:
        return layout.revolutions / extent.shaft_hz
    return layout.seconds


def _white_noise(layout: Layout, like: Extent) -> Floats:
    """Its features, at a rate and speed for which the views are already compiled."""
    rpm = 60 * like.shaft_hz if layout.revolutions and like.shaft_hz else None
    shape = layout.channels, int(_NOISE_WINDOWS * _seconds(layout, like) * like.sample_rate)
    noise = np.random.default_rng(0).standard_normal(shape, np.float32)
    # A made-up tachometer spares the search for a speed that noise does not have.
    tacho = rpm and np.sin(np.arange(shape[1]) * (2 * np.pi * rpm / 60 / like.sample_rate))
    recording = Recording.from_array(noise, like.sample_rate, tacho=tacho, pulses_per_rev=rpm and 1)
    return spread_features(recording, layout, _NOISE_WINDOWS)[0]


def _describe_windows(layout: Layout, recordings: Sequence[Recording]) -> list[str]:
    tracked = sum(bool(recording.pulses_per_rev) for recording in recordings)
    band = f"up to {layout.highest_hz:.0f} Hz"
    if layout.revolutions:
        origins = ["a tachometer"] * (tracked > 0)
        nominal = "the nominal rpm" + ", refined from the vibration" * layout.refine_rpm
        origins += [nominal] * (tracked < len(recordings))
        return [
            f"A window is {layout.revolutions} revolutions, analysed in orders and {band}. "
            f"Speed comes from {' or '.join(origins)}."
        ]
    notes = [f"A window is {layout.seconds:.3g} s, analysed {band} without the shaft's speed."]
    without = [one.name for one in recordings if not (one.pulses_per_rev or one.rpm)]
    if not without:
        notes.append(
            "Orders were left out because the recordings hold too few revolutions. Record 10 or "
            "more to use them."
        )
    elif len(without) < len(recordings):
        notes.append(
            f"Orders were left out because {len(without)} recording(s) have no speed. Give every "
            "recording an rpm or a tachometer to use them."
        )
    return notes
