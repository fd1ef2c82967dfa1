"""A first look at an open file: what each column is, and what that settles. For all formats."""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from jaxgear.data import quantities
from jaxgear.data.quantities import split_unit, squeezed, words
from jaxgear.data.readers import timing
from jaxgear.data.readers.contents import Contents
from jaxgear.data.readers.roles import Role, find_role
from jaxgear.data.recording import MAX_CHANNELS
from jaxgear.errors import InputError

ColumnChoice = str | int

START_SAMPLES = 1 << 16
_SHORT_LIST_SAMPLES = 64
_LISTED_COLUMNS = 12
_CWRU_PREFIX = re.compile(r"X(\d+)_", re.IGNORECASE)


class Survey:
    def __init__(self, contents: Contents, file_stem: str) -> None:
        self._contents, self._file_stem = contents, file_stem
        self.columns = [
            replace(column, unit=column.unit or split_unit(column.name)[1])
            for column in contents.columns
        ]
        if not any(column.numeric and column.length != 0 for column in self.columns):
            raise InputError(
                "it holds no samples; save the signal as a vector of real numbers, or as a matrix "
                f"of up to {MAX_CHANNELS} channels"
            )
        if len(self.columns) > MAX_CHANNELS:
            raise InputError(
                f"it holds {len(self.columns):,} columns, past the limit of {MAX_CHANNELS}; "
                "save the channels that are needed on their own"
            )
        self.names = [column.name or str(index) for index, column in enumerate(self.columns)]
        self.starts = self._read_starts()
        longest = max(map(len, self.starts))
        self.roles: list[Role] = [
            "other" if len(start) < min(_SHORT_LIST_SAMPLES, longest) else find_role(column, start)
            for column, start in zip(self.columns, self.starts, strict=True)
        ]
        # Tables have no place for single values, so they repeat them down a column.
        self._facts = {
            self.names[index]: float(np.nanmax(self.starts[index]))
            for index in self.having("constant")
        } | contents.facts

    def having(self, role: Role) -> list[int]:
        return [index for index, found in enumerate(self.roles) if found == role]

    def groups_of_equal_length(self) -> list[list[int]]:
        groups: dict[int | None, list[int]] = {}
        for index, column in enumerate(self.columns):
            if column.numeric:
                groups.setdefault(column.length, []).append(index)
        return list(groups.values())

    def choose_channels(
        self, channels: Sequence[ColumnChoice] | ColumnChoice | None, tacho: int | None
    ) -> list[int]:
        choices = self._split_choices(channels)
        vibration = [index for index in self.having("vibration") if index != tacho]
        if not choices:
            # A column that starts flat may come alive later; reading it to the end tells.
            return [self._only_candidate(vibration or self.having("constant"))]
        chosen = [self.find(choice, "--channels") for choice in choices]
        for choice, index in zip(choices, chosen, strict=True):
            role = "tachometer" if index == tacho else self.roles[index]
            # A guess from a column's shape or name yields to a user who clearly means it.
            meant = index != tacho and (not vibration or not choice.isdecimal())
            if role not in ("vibration", "constant") and not (
                meant and role not in ("time", "index") and self.columns[index].numeric
            ):
                raise InputError(
                    f"column {self._describe(index, role)} is not vibration; "
                    f"choose with --channels among {self._list()}"
                )
        if len(set(chosen)) < len(chosen):
            raise InputError("--channels names one column twice; name each once")
        return chosen

    def find_tachometer(self, tacho: ColumnChoice | None, wanted: bool) -> int | None:
        """The column named, or else the only pulse train if one is ``wanted``."""
        if tacho is not None:
            index = self.find(str(tacho).strip(), "--tacho")
            if self.roles[index] in ("time", "index", "speed") or not self.columns[index].numeric:
                raise InputError(
                    f"column {self._describe(index)} holds no pulses; choose with --tacho among "
                    f"{self._list()}, or give the speed with --rpm"
                )
            return index
        found = self.having("tachometer")
        if wanted and len(found) > 1:
            raise InputError(
                f"several columns could be the tachometer: {self._list(found)}; "
                "choose with --tacho or the manifest's tacho column"
            )
        stated = len(found) == 1 and self.pulses_per_rev(found[0])
        return found[0] if found and (wanted or stated) else None

    def find(self, choice: str, option: str) -> int:
        """A column by its number from 0, its name, or whole words of its name."""
        if choice.isdecimal():
            found = [int(choice)] if int(choice) < len(self.names) else []
        else:
            found = self._matching(choice) or self._matching(_CWRU_PREFIX.sub("", choice))
        if len(found) > 1:  # Some CWRU files also hold the variables of another file.
            found = [index for index in found if self._is_numbered_like_file(index)] or found
        if len(found) != 1:
            problem = "several columns match" if found else "there is no column"
            raise InputError(
                f"{problem} {choice!r}; choose with {option} among {self._list(found)}"
            )
        return found[0]

    def check_aligned(self, indices: Sequence[int]) -> None:
        """Columns read together must share a length and a rate."""
        lengths = {self.columns[index].length for index in indices}
        rates = {
            timing.stated_rate(*self._facts_about(index))
            or timing.implied_rate(*self._facts_about(index))
            for index in indices
        }
        if len(lengths) > 1 or len(rates - {None}) > 1:
            names = ", ".join(self.names[index] for index in indices)
            raise InputError(
                f"{names} differ in {'length' if len(lengths) > 1 else 'sampling rate'}; "
                "choose columns that were recorded together with --channels and --tacho"
            )

    def sample_rate(self, channel: int, given: float | None) -> float:
        """The rate of a column. A given rate must agree with what the file says for certain."""
        rates, doubt = {}, "the file does not state it"
        if stated := timing.stated_rate(*self._facts_about(channel)):
            rates["the file states"] = stated
        for index in self._times_of(channel):
            try:
                rate = timing.rate_from_times(self.columns[index], self.starts[index])
            except ValueError as reason:
                doubt = f"time column {self.names[index]} {reason}"
            else:
                rates[f"time column {self.names[index]} gives"] = rate
                break
        said = " and ".join(f"{source} {rate:g} Hz" for source, rate in rates.items())
        if given is not None:
            if rates and not any(_agree(given, rate) for rate in rates.values()):
                raise InputError(
                    f"the sampling rate is given as {given:g} Hz, but {said}; "
                    "correct or leave out --sample-rate or the manifest's sample_rate"
                )
            return float(given)
        found = list(rates.values())
        if found and _agree(found[0], found[-1]):
            return found[0]
        if not found and (implied := timing.implied_rate(*self._facts_about(channel))):
            return implied
        raise InputError(
            f"the sampling rate is unknown, as {said or doubt}; "
            "give it in Hz with --sample-rate, Python's sample_rate= or a manifest column"
        )

    def rate_giving_times(self, channel: int) -> int | None:
        """The column of numeric times on which alone the channel's rate rests, if there is one."""
        if timing.stated_rate(*self._facts_about(channel)):
            return None
        for index in self._times_of(channel):
            with contextlib.suppress(ValueError):
                timing.rate_from_times(self.columns[index], self.starts[index])
                # Parsing every clock time would take many times as long as the diagnosis.
                return None if self.columns[index].clock else index
        return None

    def rpm(self, channel: int) -> float | None:
        """The speed that the file states, or else the mean of its one speed column."""
        if stated := timing.stated_rpm(*self._facts_about(channel)):
            return stated
        speeds = [index for index in self.having("speed") if index != channel]
        if len(speeds) != 1:
            return None
        (index,) = speeds
        said = (squeezed(self.columns[index].unit), *words(self.names[index]))
        scale = next((quantities.RPM[word] for word in said if word in quantities.RPM), None)
        if scale is None:
            return None
        total, count = 0.0, 0
        for block in self._contents.read([index]):
            known = block[np.isfinite(block)]
            total, count = total + float(known.sum()), count + known.size
        return round(abs(total) / count * scale, 6) if total else None

    def pulses_per_rev(self, tacho: int) -> float | None:
        return timing.stated_pulses_per_rev(*self._facts_about(tacho))

    def _facts_about(self, index: int) -> tuple[timing.Facts, str]:
        """The facts that are not another signal's own, and the name to look them up by."""
        others = tuple(
            f"{name}."
            for name, role in zip(self.names, self.roles, strict=True)
            if role != "time" and not f"{self.names[index]}.".startswith(f"{name}.")
        )
        facts = {key: value for key, value in self._facts.items() if not key.startswith(others)}
        return facts, self.names[index]

    def _read_starts(self) -> list[NDArray[np.float64]]:
        starts = [np.empty(0)] * len(self.columns)
        for indices in self.groups_of_equal_length():
            blocks, count = [np.empty((len(indices), 0))], 0
            for block in self._contents.read(indices):
                blocks.append(block[:, : START_SAMPLES - count].copy())
                if (count := count + block.shape[1]) >= START_SAMPLES:
                    break
            for index, start in zip(indices, np.concatenate(blocks, axis=1), strict=True):
                starts[index] = start
        return starts

    def _times_of(self, channel: int) -> list[int]:
        """Time columns as long as the channel, those stored nearest to it first."""
        length, own_words = self.columns[channel].length, set(words(self.names[channel]))
        times = [index for index in self.having("time") if self.columns[index].length == length]
        return sorted(times, key=lambda index: -len(own_words & set(words(self.names[index]))))

    def _only_candidate(self, candidates: list[int]) -> int:
        if len(candidates) == 1:
            return candidates[0]
        if not candidates:
            raise InputError(
                f"no column looks like vibration: {self._list()}; export the sensor's signal, "
                "or choose with --channels"
            )
        if self.roles[candidates[0]] == "constant":
            raise InputError(
                f"its signals start out constant: {self._list()}; check the sensors, "
                "or choose with --channels"
            )
        example = _CWRU_PREFIX.sub("", self.names[candidates[0]])
        raise InputError(
            f"several columns could be the vibration signal: {self._list()}; choose one or more "
            f"with --channels or the manifest's channels column, such as --channels "
            f"{example if re.fullmatch(r'[A-Za-z0-9_.]+', example) else candidates[0]}"
        )

    def _split_choices(self, channels: Sequence[ColumnChoice] | ColumnChoice | None) -> list[str]:
        """Spaces and commas separate choices, except within a name that the file has."""
        if channels is None:
            return []
        given = [channels] if isinstance(channels, str | int | np.integer) else channels
        parts = re.findall(r"[^\s,;\"]+", " ".join(map(str, given)))
        choices = []
        while parts:
            runs = (" ".join(parts[:count]) for count in range(len(parts), 1, -1))
            named = (run for run in runs if re.search(r"[^\d ]", run) and self._matching(run))
            choices.append(next(named, parts[0]))
            del parts[: len(choices[-1].split())]
        return choices

    def _matching(self, choice: str) -> list[int]:
        """The columns that match best: exactly, or but for case and unit, or in part."""
        phrase = " ".join(words(choice))
        tests = (
            lambda name: name == choice,
            lambda name: words(name) == words(choice),
            lambda name: words(split_unit(name)[0]) == words(choice),
            lambda name: f" {' '.join(words(name))}".endswith(f" {phrase}"),
            lambda name: f" {phrase} " in f" {' '.join(words(name))} ",
        )
        for test in tests if phrase else tests[:1]:
            if found := [index for index, name in enumerate(self.names) if test(name)]:
                return found
        return []

    def _is_numbered_like_file(self, index: int) -> bool:
        prefix = _CWRU_PREFIX.match(self.names[index])
        return bool(prefix and prefix[1].lstrip("0") == self._file_stem.lstrip("0"))

    def _describe(self, index: int, role: Role | None = None) -> str:
        role = role or self.roles[index]
        name = " ".join(self.columns[index].name.split())[:40]
        return f"{index}{f'={name}' if name else ''}{'' if role == 'vibration' else f' ({role})'}"

    def _list(self, indices: Sequence[int] = ()) -> str:
        indices = indices or range(len(self.columns))
        listed = ", ".join(self._describe(index) for index in indices[:_LISTED_COLUMNS])
        more = len(indices) - _LISTED_COLUMNS
        return f"{listed} and {more} more" if more > 0 else listed


def _agree(first: float, second: float) -> bool:
    return abs(first - second) <= timing.RATE_TOLERANCE * second
