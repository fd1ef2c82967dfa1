"""Decides which recordings a fit learns from, and which labels it may see."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from jaxgear.errors import InputError
from jaxgear.inputs import Item, find_condition, find_conditions, match

HEALTHY_NAMES = ("healthy", "normal")


@dataclass(frozen=True)
class Selection:
    """Labelled and unlabelled training recordings. The latter's labels are already removed."""

    labelled: list[Item]
    unlabelled: list[Item]
    sources: tuple[str, ...]
    target: str | None
    classes: tuple[str, ...]
    healthy: str | None
    notes: list[str]


def select(
    items: Sequence[Item], source: Any, target: Any, healthy: Any, *, use_target_labels: bool
) -> Selection:
    """Split ``items`` by condition. Without ``source``, all but the target are sources."""
    target = None if target is None else find_condition(target, items)
    in_target = [item for item in items if target and item.condition == target]
    if source is None:
        in_source = [item for item in items if not target or item.condition != target]
        sources = tuple(dict.fromkeys(i.condition for i in in_source if i.condition and i.label))
    else:
        sources = find_conditions(source, items)
        in_source = [item for item in items if item.condition in sources]
    if target in sources:
        raise InputError(f"{target} is both a source and the target. Choose two conditions.")
    labelled = [item for item in in_source if item.label]
    for condition in sources:
        if not any(item.condition == condition for item in labelled):
            raise InputError(f"The source condition {condition} has no labelled recording.")

    notes = []
    if skipped := len(in_source) - len(labelled):
        notes.append(f"Left out {skipped} source recording(s) without a label.")
    known = [item for item in in_target if item.label]
    if use_target_labels:
        if not known:
            raise InputError("--use-target-labels needs a --target with labelled recordings.")
        labelled += known
        in_target = [item for item in in_target if not item.label]
        notes.append(f"Learned from {len(known)} labelled target recording(s), as requested.")
    elif known:
        notes.append(f"Ignored the labels of {len(known)} target recording(s).")
    unlabelled = [dataclasses.replace(item, label=None) for item in in_target]

    classes = tuple(sorted({str(item.label) for item in labelled}, key=str.casefold))
    if len(classes) < 2:
        found = f"only one class, {classes[0]}" if classes else "no labels"
        raise InputError(f"The source recordings have {found}. Label at least two classes.")
    healthy = _healthy_class(healthy, classes)
    if healthy is None:
        notes.append(
            "No class is called healthy or normal. Name the fault-free one with --healthy."
        )
    return Selection(labelled, unlabelled, sources, target, classes, healthy, notes)


def _healthy_class(name: Any, classes: Sequence[str]) -> str | None:
    if name is not None:
        if found := match(name, classes):
            return found
        raise InputError(f"No class is called {name!r}. Choose among: {', '.join(classes)}.")
    usual = [found for word in HEALTHY_NAMES if (found := match(word, classes))]
    if len(usual) > 1:
        raise InputError(
            f"Both {usual[0]} and {usual[1]} look fault-free. Give them one label, or choose "
            "with --healthy."
        )
    return usual[0] if usual else None
