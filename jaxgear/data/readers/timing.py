"""The sampling rate and the shaft speed, from what a file states and from its time column."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from jaxgear.data import quantities
from jaxgear.data.quantities import USUAL_RATES, parse_quantity, split_unit, squeezed, words
from jaxgear.data.readers.contents import Column
from jaxgear.data.readers.roles import time_unit

Facts = Mapping[str, float | str]

RATE_TOLERANCE = 0.01
_SIX_DIGITS = 6e-6


@dataclass(frozen=True)
class _Quantity:
    names: str
    """A pattern for the last words of a fact's name, written as one word."""
    units: quantities.Units
    usual: tuple[float, float]
    needs_unit: bool = False


_RATE = _Quantity(
    "fs|sr|srate|fsamp(le)?|abtastrate|sampl(e|ing)(rate|freq|frequency)|sampledat|samplespersecond",
    quantities.HERTZ,
    USUAL_RATES,
)
_BARE_RATE = _Quantity("rate", quantities.HERTZ, USUAL_RATES)
_INTERVAL = _Quantity(
    "dt|deltat|deltax|wfincrement|xincrement|timestep|interval|sampl(e|ing)period",
    quantities.SECONDS,
    (0, 1),
)
_RPM = _Quantity("rpm|drehzahl", quantities.RPM, quantities.USUAL_RPM)
_SPEED = _Quantity("speed|shaftrate", quantities.RPM, quantities.USUAL_RPM, needs_unit=True)
_PULSES = _Quantity("ppr|pulsesperrev(olution)?", {}, (0, 1e5))


def stated_rate(facts: Facts, channel: str) -> float | None:
    return _look_up(facts, channel, _RATE)


def implied_rate(facts: Facts, channel: str) -> float | None:
    """A rate from a sampling interval, which may be rounded, or from a plain ``rate``."""
    interval = _look_up(facts, channel, _INTERVAL)
    rate = _simplest_rate(1 / interval, _SIX_DIGITS) if interval else None
    rates = (rate, _look_up(facts, channel, _BARE_RATE))
    return next((rate for rate in rates if rate and _is_usual(rate)), None)


def stated_rpm(facts: Facts, channel: str) -> float | None:
    if {"bearing.sr", "bearing.rate"} <= facts.keys():  # MFPT's "rate" is the shaft's, in Hz.
        facts = {"speed (Hz)": facts["bearing.rate"]}
    return _look_up(facts, channel, _RPM) or _look_up(facts, channel, _SPEED)


def stated_pulses_per_rev(facts: Facts, tachometer: str) -> float | None:
    return _look_up(facts, tachometer, _PULSES)


def rate_from_times(column: Column, times: NDArray[np.float64]) -> float:
    """Fit a line to rounded times. A ValueError says why they give no rate."""
    positions = np.flatnonzero(np.isfinite(times))
    times = times[positions]
    if column.clock:
        times = np.unwrap(times, period=3600)
    steps = np.diff(times)
    steps = steps[steps > 0]
    if len(steps) < 2:
        raise ValueError("is too coarse to give it")
    elapsed, offsets = times - times.mean(), positions - positions.mean()
    step = float(np.sum(offsets * elapsed) / np.sum(offsets**2))
    scatter = float(np.abs(elapsed - step * offsets).max())
    # Times printed to so many significant digits grow coarser toward the end.
    if step <= 0 or scatter > 1.5 * max(np.median(steps), np.median(steps[-9:])):
        raise ValueError("has gaps or uneven steps")
    rounding = 2 * scatter / (step * len(times))
    uncertainty = max(4 * rounding / math.sqrt(len(times)), 2 * rounding**2, 1e-7)
    if uncertainty > RATE_TOLERANCE:
        raise ValueError("is too coarse to give it")
    unit = time_unit(column)
    rate = _simplest_rate(1 / (step * (unit or 1)), uncertainty)
    if unit is None and not _is_usual(rate):
        raise ValueError(f"steps by {step:.4g} and names no unit")
    return rate


class TimeGaps:
    """Finds long steps among even ones. A long step beside one of zero is only rounding."""

    def __init__(self) -> None:
        self._tail = np.empty(0)

    def find(self, times: NDArray[np.float64]) -> NDArray[np.float64]:
        """Take in the next times, and give those after which samples are missing."""
        times = np.append(self._tail, times[np.isfinite(times)])
        self._tail = times[-3:]
        steps = np.diff(times)
        before, step, after = steps[:-2], steps[1:-1], steps[2:]
        gaps = (np.minimum(before, after) > 0) & (step > 2.5 * np.maximum(before, after))
        return times[1:-2][gaps]


def _is_usual(rate: float) -> bool:
    return USUAL_RATES[0] < rate <= USUAL_RATES[1]


def _simplest_rate(rate: float, tolerance: float) -> float:
    """Undo rounding: the nearby rate, or the rate of the nearby interval, with fewest digits."""
    for digits in range(1, 10):
        # Rates are far more often round than intervals, so they get a start of two digits.
        for candidate in (
            float(f"{rate:.{digits}g}"),
            1 / float(f"{1 / rate:.{max(digits - 2, 1)}g}"),
        ):
            if abs(candidate - rate) <= tolerance * rate:
                return round(candidate, 9)
    return rate


def _look_up(facts: Facts, channel: str, quantity: _Quantity) -> float | None:
    """The value stored closest to ``channel``, or else the one that all others agree on."""
    own_words = words(channel)
    found: dict[int, set[float]] = {}
    for key, stored in facts.items():
        name, unit = split_unit(key)
        parts = words(name)
        if not unit and len(parts) > 1 and parts[-1] in quantity.units:
            unit = parts[-1]
        endings = [parts, parts[:-1]] if parts[-1:] == (unit,) else [parts]
        starts = (
            start
            for ending in endings
            for start in range(len(ending))
            if re.fullmatch(quantity.names, "".join(ending[start:]))
        )
        start = next(starts, None)
        if start is not None and (value := _value(stored, unit, quantity)):
            closeness = start if parts[:start] == own_words[:start] else -1
            found.setdefault(closeness, set()).add(value)
    values = found[max(found)] if found else set()
    return values.pop() if len(values) == 1 else None


def _value(stored: float | str, unit: str, quantity: _Quantity) -> float | None:
    if quantity.needs_unit and not unit and not re.search(r"[a-z]\s*$", str(stored), re.IGNORECASE):
        return None
    if isinstance(stored, str):
        try:
            value = parse_quantity(stored, quantity.units, quantity.usual, unit)
        except ValueError:
            return None
    else:
        value = stored * (quantity.units.get(squeezed(unit), 0) if unit else 1)
    return float(value) if math.isfinite(value) and value > 0 else None
