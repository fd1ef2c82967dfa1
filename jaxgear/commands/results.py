"""Diagnoses as a table, as JSON and as CSV. Windows are written as they are read back."""

import csv
import json
import string
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from jaxgear.commands import terminal
from jaxgear.diagnosis import UNFAMILIAR_NOVELTY, Diagnosis, Failure

TIMELINE_WIDTH = 16
_FORMULA_STARTS = ("=", "+", "-", "@")
_SUMMARY_COLUMNS = ("path", "label", "confidence", "unfamiliar", "error")
_DETAIL_COLUMNS = ("novelty", "duration_s", "rpm", "channels", "rms", "peak", "kurtosis")


def print_table(diagnoses: Iterable[Diagnosis], classes: Sequence[str]) -> None:
    keys = [string.ascii_letters.swapcase()[index % 52] for index in range(len(classes))]
    rows = []
    for item in diagnoses:
        cells = item.windows.thinned(TIMELINE_WIDTH)
        best = cells["probabilities"].argmax(axis=1)
        marks = [
            "?" if cell["novelty"] > UNFAMILIAR_NOVELTY else keys[i]
            for cell, i in zip(cells, best, strict=True)
        ]
        finding = f"unfamiliar (nearest: {item.label})" if item.unfamiliar else item.label
        agreeing = f"{item.votes[item.label]}/{item.counted_windows}"
        confidence = terminal.percent(item.confidence)
        rows.append((item.path, finding, confidence, agreeing, "".join(marks)))
    if rows:
        terminal.table(("Recording", "Diagnosis", "Confidence", "Windows", "Timeline"), rows)
        legend = ", ".join(f"{key} {name}" for key, name in zip(keys, classes, strict=True))
        terminal.say(f"Timeline: {legend}, ? unfamiliar")


def print_json(results: Iterable[Diagnosis | Failure], *, windows: bool) -> None:
    write = sys.stdout.write
    write("[")
    for position, result in enumerate(results):
        write(",\n" if position else "\n")
        summary = json.dumps(result.summary(), allow_nan=False)
        if not windows:
            write(summary)
            continue
        write(summary.removesuffix("}") + ', "windows": [')
        for index, window in enumerate(result.windows):
            write((",\n  " if index else "\n  ") + json.dumps(window._asdict()))
        write("]}")
    write("\n]\n")


def print_csv(
    results: Iterable[Diagnosis | Failure], classes: Sequence[str], *, windows: bool
) -> None:
    writer = csv.writer(sys.stdout)
    window_columns = ("start_s", "end_s", "window_label", "novelty", *(f"p_{c}" for c in classes))
    detail_columns = (*_DETAIL_COLUMNS, "warnings")
    columns = (*_SUMMARY_COLUMNS, *(window_columns if windows else detail_columns))
    writer.writerow(map(_cell, columns))
    for result in results:
        summary = result.summary()
        if not windows or isinstance(result, Failure):
            writer.writerow(_cell(summary.get(name)) for name in columns)
            continue
        shared = [_cell(summary.get(name)) for name in _SUMMARY_COLUMNS]
        labels = {name: _cell(name) for name in classes}
        writer.writerows(
            (*shared, start_s, end_s, labels[label], novelty, *probabilities.values())
            for start_s, end_s, label, probabilities, novelty in result.windows
        )


def _cell(value: Any) -> Any:
    """Make a value safe to open in a spreadsheet, which runs text that starts like a formula."""
    if isinstance(value, list):
        value = " ".join(map(str, value))
    if not isinstance(value, str):
        return value
    # A spreadsheet set to split at semicolons starts a new cell after each of them.
    pieces = terminal.printable(value).split(";")
    starts = (piece.lstrip(' "').startswith(_FORMULA_STARTS) for piece in pieces)
    return ";".join("'" * start + piece for start, piece in zip(starts, pieces, strict=True))
