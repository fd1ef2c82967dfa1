"""Show what a file holds: channels, rate, speed, clipping and dropouts."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxgear.commands import options, terminal

if TYPE_CHECKING:
    from jaxgear.data.inspection import ColumnSummary, FileSummary

PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a recording")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "--plot",
        type=Path,
        metavar="FILE.png",
        help="draw the waveform, spectrum, envelope spectrum and spectrogram",
    )
    options.add_overwrite(parser)
    options.add_reading(parser)


def run(arguments: argparse.Namespace) -> int:
    reading = options.reading(arguments)
    if isinstance(reading.get("rpm"), dict):
        arguments.usage_error("give --rpm as one number")
    if arguments.plot and arguments.plot.suffix.lower() not in PLOT_SUFFIXES:
        arguments.usage_error(f"the name after --plot must end in {', '.join(PLOT_SUFFIXES)}")

    import dataclasses
    import json

    from jaxgear.data.inspection import inspect_file
    from jaxgear.outputs import check_new_file

    if arguments.plot:
        check_new_file(arguments.plot, overwrite=arguments.overwrite)
    summary = inspect_file(arguments.file, **reading)
    if arguments.json:
        print(json.dumps(dataclasses.asdict(summary), indent=1))
    else:
        _print_summary(summary)
    if arguments.plot:
        _plot(summary, reading, arguments.plot)
    return 0


def _print_summary(summary: "FileSummary") -> None:
    facts = {
        "Sampling rate": summary.sample_rate and f"{summary.sample_rate:g} Hz",
        "Duration": summary.duration_s and f"{summary.duration_s:g} s",
        "Samples": summary.samples,
        "Stated speed": summary.rpm and f"{summary.rpm:g} rpm",
        "Measured speed": summary.measured_rpm and f"{summary.measured_rpm:.1f} rpm",
        "Tachometer pulses": summary.pulse_rate_hz and f"{summary.pulse_rate_hz:g} per second",
    }
    terminal.say(summary.path)
    for name, value in facts.items():
        if value:
            terminal.say(f"{name}: {value}")
    terminal.say()
    headings = ("Column", "Name", "Role", "RMS", "Peak", "Kurtosis", "Clipped", "Dropouts", "NaN")
    terminal.table(headings, map(_row, summary.columns))
    for note in summary.notes:
        terminal.say(f"Note: {note}")


def _row(column: "ColumnSummary") -> list[str]:
    name = "" if column.name == str(column.number) else column.name
    unit = f" [{column.unit}]" if column.unit and column.unit not in name else ""
    levels = (column.rms, column.peak, column.kurtosis)
    defects = (column.clipped, column.dropouts, column.missing)
    return [
        str(column.number),
        name + unit,
        column.role,
        *("" if value is None else f"{value:.4g}" for value in levels),
        *(str(count) if count or column.role == "vibration" else "" for count in defects),
    ]


def _plot(summary: "FileSummary", reading: dict[str, Any], path: Path) -> None:
    from jaxgear import atomic
    from jaxgear.data.readers import open_recording
    from jaxgear.outputs import writing
    from jaxgear.report import spectra, style

    signals = [column for column in summary.columns if column.role == "vibration"]
    together = [column.number for column in signals if column.samples == summary.samples]
    channels = reading.get("channels", together or None)
    recording = open_recording(summary.path, channels=channels, sample_rate=summary.sample_rate)
    title = terminal.printable(Path(summary.path).name)
    if (summary.samples or 0) > spectra.DRAWN_SAMPLES:
        title += f", first {spectra.DRAWN_SAMPLES / recording.sample_rate:.3g} s"
    figure = spectra.signal_figure(recording, title)
    with writing(path), atomic.replacing(path) as scratch:
        style.save(figure, scratch, path.suffix.lower()[1:])
