"""Opens new files the way the training files were opened, and says what that assumed."""

import dataclasses
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from jaxgear.data.manifest import Entry
from jaxgear.data.readers.formats import open_file
from jaxgear.data.readers.survey import Survey
from jaxgear.data.recording import Recording
from jaxgear.errors import InputError
from jaxgear.inputs import Item, match

STEADY_SPEED_RATIO = 1.03


@dataclass(frozen=True)
class Habits:
    """The reading options that the training recordings agreed on. The others are None."""

    channel_count: int
    channel_names: list[str] | None
    channels: list[str] | None
    tacho: str | None
    pulses_per_rev: float | None
    sample_rate: float | None
    rpm: dict[str, float]
    """The nominal speed of each condition that had just one."""


def learn_habits(items: Sequence[Item], recordings: Sequence[Recording]) -> Habits:
    """Note what ``items``, which were opened as ``recordings``, have in common."""
    entries = [item for item in items if isinstance(item, Entry)]
    names = _shared(list(recording.channel_names) for recording in recordings)
    speeds: dict[str, list[float]] = {}
    for recording in recordings:
        if recording.rpm and recording.condition:
            speeds.setdefault(recording.condition, []).append(float(recording.rpm))
    rate = _shared(float(recording.sample_rate) for recording in recordings)
    return Habits(
        channel_count=len(recordings[0].channel_names),
        channel_names=names if names and not any(map(str.isdecimal, names)) else None,
        channels=_shared(_words(entry.channels) for entry in entries if entry.channels is not None),
        tacho=_shared(str(entry.tacho) for entry in entries if entry.tacho is not None),
        pulses_per_rev=_shared(float(r.pulses_per_rev) for r in recordings if r.pulses_per_rev),
        sample_rate=rate if any(entry.sample_rate for entry in entries) else None,
        rpm={
            condition: statistics.median(values)
            for condition, values in speeds.items()
            if max(values) <= STEADY_SPEED_RATIO * min(values)
        },
    )


def _shared(values: Iterable[Any]) -> Any:
    first, *others = [*values] or [None]
    return first if all(other == first for other in others) else None


def _words(channels: Any) -> list[str]:
    return [str(channels)] if isinstance(channels, str | int) else [str(c) for c in channels]


def open_item(item: Item) -> Recording:
    return item.open() if isinstance(item, Entry) else item


def open_like_training(
    item: Item, habits: Habits, usual_condition: str | None
) -> tuple[Recording, list[str]]:
    """Fill in what neither ``item`` nor its file says. Each guess that matters gets a warning."""
    warnings: list[str] = []
    recording = open_item(_completed(item, habits, warnings) if isinstance(item, Entry) else item)
    if len(recording.channel_names) != habits.channel_count:
        raise InputError(
            f"{recording.name}: the model was trained on {habits.channel_count} channel(s), but "
            f"{len(recording.channel_names)} were read. Choose the same sensors with --channels."
        )
    condition = match(recording.condition or usual_condition, habits.rpm)
    if condition and recording.rpm is None and recording.pulses_per_rev is None:
        recording = dataclasses.replace(recording, rpm=habits.rpm[condition])
        warnings.append(
            f"No speed is given, so {recording.rpm:g} rpm is assumed, as in condition "
            f"{condition}. Give --rpm if that is wrong."
        )
    return recording, warnings


def _completed(entry: Entry, habits: Habits, warnings: list[str]) -> Entry:
    with open_file(entry.path) as contents:
        survey = Survey(contents, entry.path.stem)
        entry = _with_tachometer(entry, habits, survey, warnings)
        pulses = survey.find_tachometer(entry.tacho, wanted=entry.pulses_per_rev is not None)
        if entry.channels is None:
            channels = _usual_channels(habits, survey, pulses, warnings)
            entry = dataclasses.replace(entry, channels=channels)
        first = survey.choose_channels(entry.channels, pulses)[0]
        says_rate = entry.sample_rate or _works(lambda: survey.sample_rate(first, None))
    if habits.sample_rate and not says_rate:
        entry = dataclasses.replace(entry, sample_rate=habits.sample_rate)
        warnings.append(
            f"No sampling rate is given, so {habits.sample_rate:g} Hz is assumed, as in training. "
            "Give --sample-rate if that is wrong."
        )
    return entry


def _with_tachometer(entry: Entry, habits: Habits, survey: Survey, warnings: list[str]) -> Entry:
    tacho = entry.tacho
    if tacho is None and (habits.tacho or habits.pulses_per_rev):
        found = survey.having("tachometer")
        usual = None
        if habits.tacho and _works(lambda: survey.find_tachometer(habits.tacho, wanted=True)):
            usual = survey.find_tachometer(habits.tacho, wanted=True)
        if usual in found:
            tacho = usual
        elif len(found) == 1:
            tacho = found[0]
        elif usual is not None and entry.rpm is None:
            tacho = usual
            warnings.append(
                f"Column {usual} is read as the tachometer, as in training, but does not look "
                "like one. Give --tacho or --rpm if that is wrong."
            )
    if tacho is None or entry.pulses_per_rev:
        return dataclasses.replace(entry, tacho=tacho)
    stated = survey.pulses_per_rev(survey.find(str(tacho).strip(), "--tacho"))
    return dataclasses.replace(entry, tacho=tacho, pulses_per_rev=stated or habits.pulses_per_rev)


def _usual_channels(
    habits: Habits, survey: Survey, pulses: int | None, warnings: list[str]
) -> list[str] | None:
    """Prefer the training channels' names, which survive a change of column order."""
    if habits.channel_names and _works(
        lambda: survey.choose_channels(habits.channel_names, pulses)
    ):
        return habits.channel_names
    channels = habits.channels
    if channels and _works(lambda: survey.choose_channels(channels, pulses)):
        read = [survey.names[index] for index in survey.choose_channels(channels, pulses)]
        if habits.channel_names and not all(map(str.isdecimal, read)):
            warnings.append(
                f"Read the channels {', '.join(read)} where training had "
                f"{', '.join(habits.channel_names)}. Give --channels if that is wrong."
            )
        return channels
    signals = [index for index in survey.having("vibration") if index != pulses]
    if len(signals) != habits.channel_count:
        return None
    if channels or len(signals) > 1:
        read = [survey.names[index] for index in signals]
        warnings.append(
            f"The columns differ from training's, so {', '.join(read)} is read as vibration. "
            "Give --channels if that is wrong."
        )
    return [str(index) for index in signals]


def _works(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except InputError:
        return False
    return True
