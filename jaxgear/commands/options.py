"""Options that several commands share."""

import argparse
import math
from fractions import Fraction
from pathlib import Path
from typing import Any


def positive_number(text: str) -> float:
    """Parse a number such as 51200 or 200000/3."""
    try:
        value = float(Fraction(text)) if "/" in text else float(text)
    except (ValueError, ZeroDivisionError):
        value = math.nan
    if not 0 < value < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number")
    return value


def assignment(text: str) -> tuple[str, str]:
    """Split ``name=value``."""
    name, equals, value = text.rpartition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"write {text!r} as name=value")
    return name, value


def _speed(text: str) -> tuple[str | None, float]:
    condition, _, rpm = text.rpartition("=")
    return condition or None, positive_number(rpm)


def add_reading(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading files")
    group.add_argument("--sample-rate", type=positive_number, metavar="HZ", help="sampling rate")
    group.add_argument(
        "--channels",
        nargs="+",
        action="extend",
        metavar="CHANNEL",
        help="vibration channels: names, or column numbers from 0",
    )
    group.add_argument(
        "--rpm",
        type=_speed,
        action="append",
        metavar="[CONDITION=]RPM",
        help="nominal shaft speed; repeat it to give one per condition",
    )
    group.add_argument("--tacho", metavar="CHANNEL", help="tachometer channel")
    group.add_argument(
        "--pulses-per-rev", type=positive_number, metavar="N", help="tachometer pulses per turn"
    )


def reading(arguments: argparse.Namespace) -> dict[str, Any]:
    """Give the reading options that were set, under their names in the Python API."""
    speeds = dict(arguments.rpm or ())
    if None in speeds and len(speeds) > 1:
        arguments.usage_error("give --rpm once for all recordings, or once per condition")
    values = {
        "sample_rate": arguments.sample_rate,
        "channels": arguments.channels,
        "rpm": speeds.get(None, speeds or None),
        "tacho": arguments.tacho,
        "pulses_per_rev": arguments.pulses_per_rev,
    }
    return {name: value for name, value in values.items() if value is not None}


def add_run(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="folder written by `jaxgear fit`")


def add_manifest(parser: argparse.ArgumentParser, *, required: bool) -> None:
    parser.add_argument(
        "--manifest",
        type=Path,
        required=required,
        help="table of recordings, or a folder of condition/label/files",
    )
    parser.add_argument(
        "--only",
        nargs="+",
        action="extend",
        metavar="CONDITION",
        help="take only the manifest's rows of these conditions",
    )


def add_overwrite(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace existing output")


def add_report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="also write a report")
    parser.add_argument(
        "--geometry",
        type=Path,
        metavar="FILE.toml",
        help="gear and bearing geometry, which names the orders in reports",
    )
    add_overwrite(parser)


def check_report(arguments: argparse.Namespace) -> dict[str, float] | None:
    """Refuse bad report options before any work is done, and give the geometry's orders."""
    from jaxgear import signal
    from jaxgear.outputs import check_new_file

    if arguments.report:
        check_new_file(arguments.report, overwrite=arguments.overwrite)
    return signal.read_geometry(arguments.geometry) if arguments.geometry else None
