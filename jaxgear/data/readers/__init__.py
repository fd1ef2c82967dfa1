"""Open a recording in any known file format."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from jaxgear.data.readers.formats import SUFFIXES, open_file
from jaxgear.data.readers.survey import ColumnChoice, Survey
from jaxgear.data.readers.timing import TimeGaps
from jaxgear.data.recording import Block, Recording, check_settings, checked_blocks, to_float32
from jaxgear.errors import InputError

__all__ = ["SUFFIXES", "list_columns", "open_recording"]


def list_columns(path: str | os.PathLike[str]) -> list[str]:
    """The names of a file's columns, in the order of their numbers."""
    with open_file(Path(path)) as contents:
        return Survey(contents, Path(path).stem).names


def open_recording(
    path: str | os.PathLike[str],
    *,
    channels: Sequence[ColumnChoice] | ColumnChoice | None = None,
    sample_rate: float | None = None,
    rpm: float | None = None,
    tacho: ColumnChoice | None = None,
    pulses_per_rev: float | None = None,
    condition: str | None = None,
    label: str | None = None,
) -> Recording:
    """Look at the start of a file, and return a recording that reads it when asked.

    Args:
        path: A file whose suffix is in `SUFFIXES`.
        channels: Names or numbers from 0. Needed if several columns could be vibration.
        sample_rate: In Hz. Needed if the file does not say, and must agree with it if it does.
        rpm: The shaft speed. Replaces the file's.
        tacho: The tachometer's column. Needed unless it is the file's only pulse train.
        pulses_per_rev: Without it a tachometer is not used.
        condition: The operating condition that the recording belongs to.
        label: Its class, if known.

    Raises:
        InputError: If the file cannot be used. Its ``blocks()`` raise it too, for damaged,
            missing, empty or constant data.
    """
    file, name = Path(path), os.fspath(path)
    check_settings(name, sample_rate=sample_rate, rpm=rpm, pulses_per_rev=pulses_per_rev)
    with open_file(file) as contents:
        survey = Survey(contents, file.stem)
        pulse_column = survey.find_tachometer(tacho, wanted=pulses_per_rev is not None)
        chosen = survey.choose_channels(channels, pulse_column)
        columns = chosen if pulse_column is None else [*chosen, pulse_column]
        survey.check_aligned(columns)
        rate = survey.sample_rate(chosen[0], sample_rate)
        times = None if sample_rate else survey.rate_giving_times(chosen[0])
        rpm = rpm or survey.rpm(chosen[0])
        if pulse_column is not None:
            pulses_per_rev = pulses_per_rev or survey.pulses_per_rev(pulse_column)
            if pulses_per_rev is None:
                raise InputError(
                    "the tachometer gives no speed without its pulses per revolution; "
                    "give --pulses-per-rev or the manifest's pulses_per_rev column"
                )
        elif pulses_per_rev is not None and rpm is None:
            raise InputError(
                "pulses per revolution are given, but no column looks like a tachometer; "
                "name it with --tacho, or give the speed with --rpm"
            )
        else:
            pulses_per_rev = None
    check_settings(name, sample_rate=rate)
    names = tuple(survey.names[index] for index in chosen)
    location = file.absolute()

    def read() -> Iterator[Block]:
        with open_file(file if file.absolute() == location else location) as contents:
            gaps = TimeGaps()
            for block in contents.read(columns if times is None else [*columns, times]):
                if times is not None and len(found := gaps.find(block[-1])):
                    raise InputError(
                        f"its time column has gaps, the first after {found[0]:.10g}; cut the file "
                        f"there, or give --sample-rate {rate:g} to read on as if it had none"
                    )
                values = to_float32(block[: len(columns)])
                yield Block(values[: len(chosen)], None if pulse_column is None else values[-1])

    def blocks() -> Iterator[Block]:
        return checked_blocks(read(), name, names, rate)

    return Recording(name, rate, names, blocks, condition, label, rpm, pulses_per_rev)
