"""Diagnose recordings with a fitted run."""

import argparse
from collections.abc import Iterator

from jaxgear.commands import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_run(parser)
    parser.add_argument("files", nargs="*", default=[], metavar="FILE", help="recordings")
    options.add_manifest(parser, required=False)
    parser.add_argument(
        "--condition", help="condition of recordings that name none (default: the target)"
    )
    layout = parser.add_mutually_exclusive_group()
    layout.add_argument("--json", action="store_true", help="print JSON, one object a recording")
    layout.add_argument("--csv", action="store_true", help="print CSV, one row a window")
    parser.add_argument(
        "--no-windows", action="store_true", help="leave the windows out of the JSON or CSV"
    )
    options.add_report(parser)
    options.add_reading(parser)


def run(arguments: argparse.Namespace) -> int:
    if bool(arguments.files) == bool(arguments.manifest):
        arguments.usage_error("give either recordings or --manifest")
    reading = options.reading(arguments)
    geometry = options.check_report(arguments)

    from jaxgear import api
    from jaxgear.commands import results, terminal
    from jaxgear.diagnosis import Diagnosis, Failure, verdict

    model = api.load(arguments.run)
    pending = model.diagnose_all(
        arguments.manifest or arguments.files,
        only=arguments.only,
        condition=arguments.condition,
        **reading,
    )
    as_table = not (arguments.json or arguments.csv)
    diagnoses: list[Diagnosis] = []
    failures: list[Failure] = []

    def tallied() -> Iterator[Diagnosis | Failure]:
        for result in pending:
            if isinstance(result, Failure):
                failures.append(result)
            elif as_table or arguments.report:
                diagnoses.append(result)
            yield result

    if arguments.json:
        results.print_json(tallied(), windows=not arguments.no_windows)
    elif arguments.csv:
        results.print_csv(tallied(), model.classes, windows=not arguments.no_windows)
    else:
        results.print_table((r for r in tallied() if isinstance(r, Diagnosis)), model.classes)
        if diagnoses:
            terminal.say(verdict(diagnoses, model.healthy, len(failures)))
    if arguments.report:
        model.write_report(
            arguments.report,
            [*diagnoses, *failures],
            geometry=geometry,
            overwrite=arguments.overwrite,
        )
    return 1 if failures else 0
