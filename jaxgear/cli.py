"""The ``jaxgear`` command. Each subcommand imports what it needs only when it runs."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

import jaxgear
from jaxgear.commands import diagnose, evaluate, export, fit, inspect
from jaxgear.commands.terminal import complain, showing_warnings
from jaxgear.errors import JaxgearError

COMMANDS = {
    "inspect": inspect,
    "fit": fit,
    "diagnose": diagnose,
    "evaluate": evaluate,
    "export": export,
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See `{self.prog} --help`.\n")


def _parse(words: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="jaxgear",
        description="Diagnose gearbox and bearing faults from vibration, across speeds and loads.",
        epilog="`jaxgear COMMAND --help` lists a command's options.",
    )
    parser.add_argument("--version", action="store_true", help="print the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, module in COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(command=module.run, usage_error=command.error)
    if words and words[0] in COMMANDS:
        # Only a parser without subcommands lets options stand between file names.
        return commands.choices[words[0]].parse_intermixed_args(words[1:])
    if parser.parse_args(words).version:
        print(f"jaxgear {jaxgear.__version__}")
    else:
        parser.print_help()
    parser.exit()


def main(words: Sequence[str] | None = None) -> int:
    """Run one command and give its exit status. Expected failures print one line."""
    arguments = _parse(sys.argv[1:] if words is None else words)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with showing_warnings():
            status = arguments.command(arguments)
        sys.stdout.flush()
        return status
    except JaxgearError as error:
        complain(str(error))
    except BrokenPipeError:
        complain("The output was closed before everything was written.")
    except OSError as error:
        place = error.filename or "Cannot write the output"
        complain(f"{place}: {error.strerror or error}.")
    except MemoryError:
        complain("Out of memory. Use fewer or shorter recordings.")
    except KeyboardInterrupt:
        complain("Interrupted.")
        return 130
    _drop_unwritable_output()
    return 1


def _drop_unwritable_output() -> None:
    """Keep Python from failing again, with a second message, when it flushes at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
