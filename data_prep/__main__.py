"""Download the files that one task of a public data set needs."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import tyro
from rich import progress as bars
from rich.console import Console

from data_prep.download import PUBLISHERS, fetch, files_for, is_whole
from jaxgear.data.datasets import Variant, find
from jaxgear.errors import JaxgearError


@dataclass(frozen=True)
class Options:
    """Download and verify the files that one task needs. Whole files already there are kept."""

    dataset: tyro.conf.Positional[Literal["wt", "cwru"]]
    out: Path
    """The data set's folder, to give to an experiment as --data."""
    task: str | None = None
    """Such as A_to_B for wt or 3_to_0 for cwru, which are the defaults."""
    source_installation: Literal[1, 2] = 1
    """wt: the assembly of the gearbox that the source was recorded on."""
    target_installation: Literal[1, 2] = 1
    """wt: the assembly of the gearbox that the target was recorded on."""
    url: str | None = None
    """A mirror of the publisher's folder."""


class _Bar:
    """Shows pooch's progress calls on one row of a rich display."""

    def __init__(self, display: bars.Progress, row: bars.TaskID) -> None:
        self._display, self._row = display, row
        self.total = 0

    def update(self, count: int) -> None:
        self._display.update(self._row, total=self.total or None, advance=count)

    def reset(self) -> None:
        self._display.reset(self._row)

    def close(self) -> None:
        self._display.remove_task(self._row)


def download(options: Options) -> None:
    """Fetch what is missing or damaged, one file at a time."""
    task = options.task or find(options.dataset).default_task
    variant = Variant(
        source_installation=options.source_installation,
        target_installation=options.target_installation,
    )
    publisher = PUBLISHERS[options.dataset]
    publisher = publisher._replace(url=options.url or publisher.url)
    files = files_for(options.dataset, task, variant)
    megabytes = sum(file.size or 0 for file in files) / 1e6
    print(f"{options.dataset} {task} needs {len(files)} files, about {megabytes:,.0f} MB.")
    columns = bars.BarColumn(), bars.DownloadColumn(), bars.TimeRemainingColumn()
    console = Console(stderr=True)
    with bars.Progress("{task.description}", *columns, console=console, transient=True) as display:
        for number, file in enumerate(files, start=1):
            title = f"{number}/{len(files)} {file.path}"
            if is_whole(publisher, file, options.out / file.path):
                print(f"{title}: already here", flush=True)
                continue
            bar = _Bar(display, display.add_task(title, total=file.size))
            fetch(publisher, file, options.out, bar)
            checked = "checksum verified" if file.sha256 else "read in full; no checksum is known"
            print(f"{title}: downloaded, {checked}", flush=True)
    print(f"Ready. Give an experiment --task {task} --data {options.out}")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and give its exit status."""
    options = tyro.cli(Options, args=arguments, prog="python -m data_prep")
    try:
        download(options)
    except JaxgearError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        print(f"Error: cannot write to {options.out} ({error.strerror}).", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Stopped. Run the same command to carry on.", file=sys.stderr)
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
