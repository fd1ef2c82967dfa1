"""Turns what a user passes (manifests, paths, arrays, recordings) into one kind of list."""

import dataclasses
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from jaxgear.data.manifest import Entry, name_key, read_manifest
from jaxgear.data.recording import Recording
from jaxgear.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]
Item: TypeAlias = Entry | Recording
"""A recording that is listed but, if it is a file, not yet opened."""
Signal: TypeAlias = PathLike | Item | ArrayLike
Data: TypeAlias = PathLike | Iterable[Signal] | Mapping[Any, Any]
"""A manifest or folder, several recordings, or ``{condition: {label: recordings}}``."""


class Reading(TypedDict, total=False):
    """How to read the recordings that do not say so themselves."""

    sample_rate: float | None
    rpm: float | Mapping[str, float] | None
    channels: Sequence[str | int] | str | int | None
    tacho: str | int | ArrayLike | None
    pulses_per_rev: float | None
    condition: str | None


def listed(data: Data, reading: Reading) -> list[Item]:
    """List the recordings in ``data``, with one spelling for each condition and label."""
    if unknown := sorted(set(reading) - set(Reading.__annotations__)):
        known = ", ".join(Reading.__annotations__)
        raise TypeError(f"Unknown option {unknown[0]!r}. The reading options are: {known}.")
    options: dict[str, Any] = {name: v for name, v in reading.items() if v is not None}
    speeds = options.pop("rpm") if isinstance(options.get("rpm"), Mapping) else {}
    items: list[Item]
    if isinstance(data, str | os.PathLike):
        items = list(read_manifest(data, **options))
    else:
        items = [
            _item(signal, f"array {number}", options | names)
            for number, (signal, names) in enumerate(_leaves(data, ("condition", "label")))
        ]
    if not items:
        raise InputError("No recordings were given.")
    items = _with_one_spelling(_with_one_spelling(items, "condition"), "label")
    speeds = {find_condition(name, items): rpm for name, rpm in speeds.items()}
    return [_filled(item, rpm=speeds.get(item.condition)) for item in items]


def name_of(item: Item) -> str:
    return str(item.path) if isinstance(item, Entry) else item.name


def match(name: object, known: Iterable[str | None]) -> str | None:
    """Find the known spelling of a condition or label."""
    if name is None:
        return None
    return next(
        (other for other in known if other and name_key(other) == name_key(str(name))), None
    )


def find_condition(name: object, items: Sequence[Item]) -> str:
    """Give the spelling that ``items`` use for a condition, or say which ones they have."""
    known = list(dict.fromkeys(item.condition for item in items if item.condition))
    if found := match(name, known):
        return found
    remedy = f"Choose among: {', '.join(known)}" if known else "Give each recording a condition"
    raise InputError(f"No recording has the condition {str(name)!r}. {remedy}.")


def find_conditions(names: Any, items: Sequence[Item]) -> tuple[str, ...]:
    """Like ``find_condition``, for one name or several."""
    several = isinstance(names, Iterable) and not isinstance(names, str)
    found = (find_condition(name, items) for name in (names if several else [names]))
    return tuple(dict.fromkeys(found))


def _leaves(data: Any, levels: Sequence[str]) -> Iterator[tuple[Any, dict[str, Any]]]:
    if isinstance(data, Mapping) and levels:
        for key, branch in data.items():
            for signal, names in _leaves(branch, levels[1:]):
                yield signal, names | {levels[0]: key}
    elif isinstance(data, str | os.PathLike | Entry | Recording) or hasattr(data, "__array__"):
        yield data, {}
    else:
        yield from ((signal, {}) for signal in data)


def _item(signal: Any, name: str, options: dict[str, Any]) -> Item:
    if isinstance(signal, str | os.PathLike):
        return Entry(Path(signal), **options)
    if isinstance(signal, Entry):
        return _filled(signal, **options)
    if isinstance(signal, Recording):
        return _filled(signal, **{key: options.get(key) for key in ("condition", "label", "rpm")})
    return _from_array(signal, name, **options)


def _from_array(
    signal: Any,
    name: str,
    sample_rate: Any = None,
    channels: Any = None,
    tacho: Any = None,
    **options: Any,
) -> Recording:
    tacho_row = tacho if isinstance(tacho, int | str) else None
    if channels is not None or tacho_row is not None:
        rows = np.atleast_2d(signal)
        rows = rows.T if len(rows) > rows.shape[1] else rows
        try:
            if tacho_row is not None:
                tacho = rows[int(tacho_row)]
            if channels is None:
                signal = np.delete(rows, int(tacho_row or 0), axis=0)
            else:
                chosen = channels.split() if isinstance(channels, str) else np.ravel(channels)
                signal = rows[[int(channel) for channel in chosen]]
        except (IndexError, ValueError):
            raise InputError(
                f"{name}: choose its channels and tacho by number, from 0 to {len(rows) - 1}."
            ) from None
    return Recording.from_array(signal, sample_rate, name=name, tacho=tacho, **options)


def _filled(item: Item, **values: Any) -> Item:
    gaps = {name: value for name, value in values.items() if getattr(item, name) is None}
    return dataclasses.replace(item, **gaps)


def _with_one_spelling(items: Sequence[Item], field: str) -> list[Item]:
    spellings: dict[str, str] = {}
    respelled = []
    for item in items:
        value = getattr(item, field)
        text = "" if value is None else str(value).strip()
        change: dict[str, Any] = {field: spellings.setdefault(name_key(text), text) or None}
        respelled.append(dataclasses.replace(item, **change))
    return respelled
