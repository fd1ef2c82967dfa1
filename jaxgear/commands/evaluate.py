"""Score a fitted run on labelled recordings."""

import argparse
from typing import TYPE_CHECKING

from jaxgear.commands import options, terminal

if TYPE_CHECKING:
    from jaxgear.evaluation import Evaluation


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_run(parser)
    options.add_manifest(parser, required=True)
    parser.add_argument("--json", action="store_true", help="print JSON")
    options.add_report(parser)
    options.add_reading(parser)


def run(arguments: argparse.Namespace) -> int:
    reading = options.reading(arguments)
    geometry = options.check_report(arguments)

    import json

    from jaxgear import api

    model = api.load(arguments.run)
    with terminal.progress() as progress:
        evaluation = model.evaluate(
            arguments.manifest, only=arguments.only, progress=progress, **reading
        )
    if arguments.json:
        print(json.dumps(evaluation.as_dict(), indent=1, allow_nan=False))
    else:
        _print_tables(evaluation)
    if arguments.report:
        model.write_report(
            arguments.report, evaluation, geometry=geometry, overwrite=arguments.overwrite
        )
    return 1 if evaluation.failures else 0


def _print_tables(evaluation: "Evaluation") -> None:
    from jaxgear.evaluation import RATES

    units = {"window": evaluation.per_window, "recording": evaluation.per_recording}
    terminal.table(
        ("", *RATES.values()),
        (
            (
                f"Per {unit} ({metrics.count})",
                *(terminal.percent(getattr(metrics, name)) for name in RATES),
            )
            for unit, metrics in units.items()
        ),
    )
    rows = zip(evaluation.classes, evaluation.per_window.confusion_matrix, strict=True)
    terminal.table(
        ("Windows of, diagnosed as", *evaluation.classes),
        ((name, *map(str, counts)) for name, counts in rows),
    )
    for item in evaluation.diagnoses:
        if item.label != item.true_label:
            terminal.say(f"{item.path}: labelled {item.true_label}, diagnosed {item.label}.")
        if item.unfamiliar:
            terminal.say(f"{item.path}: unfamiliar.")
