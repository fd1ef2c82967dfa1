"""A summary of any file: its columns, their statistics and their defects."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxgear.data.defects import SignalDefects
from jaxgear.data.readers.formats import open_file
from jaxgear.data.readers.roles import Role
from jaxgear.data.readers.survey import ColumnChoice, Survey
from jaxgear.data.readers.timing import TimeGaps
from jaxgear.data.recording import check_settings, to_float32
from jaxgear.data.statistics import ChannelStatistics
from jaxgear.errors import InputError


@dataclass(frozen=True)
class ColumnSummary:
    """One column of a file. None stands for what is unknown, or does not apply to its role."""

    number: int
    name: str
    role: Role
    unit: str
    samples: int | None = None
    sample_rate: float | None = None
    duration_s: float | None = None
    mean: float | None = None
    rms: float | None = None
    peak: float | None = None
    kurtosis: float | None = None
    missing: int = 0
    """Samples that are empty, NaN or infinite. The statistics leave them out."""
    clipped: int = 0
    """Samples on a rail."""
    dropouts: int = 0
    """Stretches of at least `DROPOUT_SAMPLES` equal samples."""
    dropout_samples: int = 0


@dataclass(frozen=True)
class FileSummary:
    """A file's columns. The rate, length and speed are those of its first vibration column."""

    path: str
    columns: tuple[ColumnSummary, ...]
    samples: int | None
    sample_rate: float | None
    duration_s: float | None
    rpm: float | None
    """As given, or as the file states it."""
    pulse_rate_hz: float | None
    measured_rpm: float | None
    """From the tachometer, where its pulses per revolution are known."""
    notes: tuple[str, ...]
    """What a diagnosis of this file would still need, and any gaps in its time column."""


def inspect_file(
    path: str | os.PathLike[str],
    *,
    channels: Any = None,
    sample_rate: float | None = None,
    rpm: float | None = None,
    tacho: ColumnChoice | None = None,
    pulses_per_rev: float | None = None,
) -> FileSummary:
    """Describe every column of a file. The options are `open_recording`'s, and none is needed."""
    name = os.fspath(path)
    check_settings(name, sample_rate=sample_rate, rpm=rpm, pulses_per_rev=pulses_per_rev)
    notes = []
    with open_file(Path(path)) as contents:
        survey = Survey(contents, Path(path).stem)
        pulses = survey.find_tachometer(tacho, wanted=len(survey.having("tachometer")) == 1)
        roles = ["tachometer" if n == pulses else role for n, role in enumerate(survey.roles)]
        try:
            main = survey.choose_channels(channels, pulses)[0]
        except InputError as error:
            if channels:
                raise
            notes.append(str(error))
            main = roles.index("vibration") if "vibration" in roles else 0
        rates: list[float | None] = []
        for index in range(len(roles)):
            try:
                rates.append(survey.sample_rate(index, sample_rate))
            except InputError as error:
                rates.append(None)
                notes += [str(error)] if index == main else []
        meters = {
            index: _Meter(counts_pulses=index == pulses)
            for index, role in enumerate(roles)
            if role not in ("time", "index", "other")
        }
        for index in survey.having("time"):
            finder = TimeGaps()
            if gaps := sum(len(finder.find(block[0])) for block in contents.read([index])):
                notes.append(f"time column {survey.names[index]} skips samples in {gaps} place(s)")
        for group in survey.groups_of_equal_length():
            indices = [index for index in group if index in meters]
            for block in contents.read(indices) if indices else ():
                for index, values in zip(indices, to_float32(block), strict=True):
                    meters[index].add(values)
        rpm = rpm or survey.rpm(main)

    columns = tuple(
        ColumnSummary(index, survey.names[index], role, survey.columns[index].unit, **measured)
        for index, role in enumerate(roles)
        for measured in [meters[index].results(role, rates[index]) if index in meters else {}]
    )
    pulse_rate = measured_rpm = None
    if pulses is not None and pulses in meters:
        pulse_rate = meters[pulses].pulse_rate(rates[pulses])
        pulses_per_rev = pulses_per_rev or survey.pulses_per_rev(pulses)
        if not pulses_per_rev:
            notes.append(f"give --pulses-per-rev to get the speed from tachometer column {pulses}")
        elif pulse_rate:
            measured_rpm = 60 * pulse_rate / pulses_per_rev
        elif rates[pulses]:
            notes.append(f"column {pulses} holds too few pulses to give the speed; check --tacho")
    first = columns[main]
    timing = (first.samples, rates[main], first.duration_s)
    return FileSummary(name, columns, *timing, rpm, pulse_rate, measured_rpm, tuple(notes))


class _Meter:
    """Everything that `inspect_file` measures on one column."""

    _PULSE_SPAN_SAMPLES = 1 << 21

    def __init__(self, counts_pulses: bool) -> None:
        self._statistics, self._defects = ChannelStatistics(), SignalDefects()
        self._counts_pulses = counts_pulses
        self._held: list[NDArray[np.float32]] = []
        self._periods = self._span = 0.0

    def add(self, values: NDArray[np.float32]) -> None:
        self._statistics.add(values[np.isfinite(values)])
        self._defects.add(values)
        if self._counts_pulses:
            self._held.append(np.nan_to_num(values, posinf=0, neginf=0))
            if sum(map(len, self._held)) >= self._PULSE_SPAN_SAMPLES:
                self._count_pulses()

    def pulse_rate(self, sample_rate: float | None) -> float | None:
        self._count_pulses()
        return sample_rate * self._periods / self._span if sample_rate and self._span else None

    def results(self, role: Role, sample_rate: float | None) -> dict[str, Any]:
        samples = self._statistics.count + self._defects.missing
        results: dict[str, Any] = {
            "samples": samples,
            "sample_rate": sample_rate,
            "duration_s": samples / sample_rate if sample_rate else None,
            "missing": self._defects.missing,
        }
        for name in ("mean", "rms", "peak", "kurtosis") if self._statistics.count else ():
            value = float(getattr(self._statistics, name)[0])
            results[name] = value if math.isfinite(value) else None
        if role in ("vibration", "constant"):
            results["clipped"] = self._defects.clipped
            results["dropouts"], results["dropout_samples"] = self._defects.dropouts
        return results

    def _count_pulses(self) -> None:
        from jaxgear.signal.tachometer import find_pulses

        times, counts = find_pulses(np.concatenate(self._held) if self._held else [])
        self._held = []
        if len(times) > 1:
            self._periods += float(counts[-1])
            self._span += float(times[-1] - times[0])
