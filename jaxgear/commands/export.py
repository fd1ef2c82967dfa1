"""Write a fitted run as ONNX or StableHLO, to use it without jaxgear."""

import argparse
from pathlib import Path

from jaxgear.commands import options, terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_run(parser)
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="FILE",
        help="ONNX if it ends in .onnx, else StableHLO",
    )
    parser.add_argument("--condition", help="condition to export for (default: the target)")
    parser.add_argument(
        "--rpm",
        type=options.positive_number,
        help="speed to size windows for (default: the condition's)",
    )
    options.add_overwrite(parser)


def run(arguments: argparse.Namespace) -> int:
    from jaxgear import api

    model = api.load(arguments.run)
    model.export(
        arguments.out,
        condition=arguments.condition,
        rpm=arguments.rpm,
        overwrite=arguments.overwrite,
    )
    terminal.say(f"Wrote {arguments.out}.")
    return 0
