"""Learn from labelled recordings, and adapt to a condition that has no labels."""

import argparse
from pathlib import Path

from jaxgear import methods
from jaxgear.commands import options, terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "manifest",
        type=Path,
        metavar="MANIFEST",
        help="table of recordings, or a folder of condition/label/files",
    )
    parser.add_argument(
        "--source",
        nargs="+",
        action="extend",
        metavar="CONDITION",
        help="conditions whose labels are learned (default: all but the target)",
    )
    parser.add_argument(
        "--target", metavar="CONDITION", help="condition to adapt to; its labels are ignored"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="RUN", help="folder to write")
    parser.add_argument(
        "--method",
        default=methods.DEFAULT_METHOD,
        metavar="NAME",
        help=f"{', '.join(methods.METHODS)} or {methods.SOURCE_ONLY} (default: %(default)s)",
    )
    parser.add_argument(
        "--healthy", metavar="LABEL", help="the fault-free class (default: healthy or normal)"
    )
    parser.add_argument(
        "--use-target-labels",
        action="store_true",
        help="learn from the labelled target recordings too, as one more source",
    )
    parser.add_argument(
        "--set",
        type=options.assignment,
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME=VALUE",
        help="change a setting of the method",
    )
    parser.add_argument("--seed", type=int, default=0, help="random seed (default: %(default)s)")
    options.add_report(parser)
    options.add_reading(parser)


def run(arguments: argparse.Namespace) -> int:
    reading = options.reading(arguments)
    geometry = options.check_report(arguments)
    if arguments.report and arguments.report.resolve() == arguments.out.resolve():
        arguments.usage_error("--report and --out need different names")

    from jaxgear import api, runs
    from jaxgear.commands import results
    from jaxgear.diagnosis import verdict

    runs.check_destination(arguments.out, overwrite=arguments.overwrite)
    with terminal.progress() as progress:
        model = api.fit(
            arguments.manifest,
            source=arguments.source,
            target=arguments.target,
            method=arguments.method,
            healthy=arguments.healthy,
            use_target_labels=arguments.use_target_labels,
            settings={name.replace("-", "_"): value for name, value in arguments.set},
            seed=arguments.seed,
            geometry=geometry,
            progress=progress,
            **reading,
        )
    model.save(arguments.out, overwrite=arguments.overwrite)

    terminal.say(f"Fitted {model.method} to the classes {', '.join(model.classes)}.")
    for note in model.notes:
        terminal.say(f"- {note}")
    if model.scores:
        scores = (f"{name.replace('_', ' ')} {value:.3f}" for name, value in model.scores.items())
        terminal.say(f"Label-free scores on the target: {', '.join(scores)}.")
    if model.target_diagnoses:
        terminal.say()
        results.print_table(model.target_diagnoses, model.classes)
        terminal.say(verdict(model.target_diagnoses, model.healthy))
    terminal.say(f"Saved the run in {arguments.out}.")
    if arguments.report:
        model.write_report(arguments.report, overwrite=arguments.overwrite)
    return 0
