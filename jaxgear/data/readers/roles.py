"""Tell vibration from the time, index, tachometer and speed columns stored beside it."""

import re
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from jaxgear.data.quantities import SECONDS, split_unit, squeezed, words
from jaxgear.data.readers.contents import Column

Role = Literal["vibration", "time", "index", "tachometer", "speed", "constant", "other"]

_TIME_NAMES = {"t", "time", "times", "timestamp", "timestamps", "datetime", "zeit", "temps"}
_INDEX_NAMES = {"index", "idx", "row", "counter"}
_TACHO_WORDS = {"tach", "tacho", "tachometer", "keyphasor", "encoder", "pulse", "pulses", "trigger"}
_SPEED_WORDS = {"rpm", "speed", "drehzahl"}
_SENSOR_WORDS = {"acc", "accel", "acceleration", "accelerometer", "vib", "vibration", "g"}
_PROCESS_WORDS = {"temp", "temperature", "torque"}
_MAY_BE_TIME = re.compile(
    r"time|zeit|tiempo|tempo|elapsed|^(t|ts|x|xvalue|col|column|var|arr)?\d*$"
)
_MIN_SAMPLES_FOR_SHAPE = 8


def find_role(column: Column, start: NDArray[np.float64]) -> Role:
    """Judge a column by its name and by ``start``, its first samples."""
    if not column.numeric:
        return "other"
    if column.clock:
        return "time"
    values = start[np.isfinite(start)]
    own_name = split_unit(column.name)[0].rpartition(".")[2]
    said = {*words(own_name), *words(column.unit)}
    if said & _SENSOR_WORDS:
        said -= _SPEED_WORDS | _TACHO_WORDS | _PROCESS_WORDS
    # "normal_1800rpm" names a signal after its speed.
    says_speed = bool(said & _SPEED_WORDS) and not re.search(r"\d{3}", own_name)
    if says_speed and _is_steady(values):
        return "speed"
    if _is_pulse_train(values):
        return "tachometer"
    if says_speed and values.min() >= 0:
        return "speed"
    if said & _TACHO_WORDS:
        return "tachometer"
    if squeezed(own_name) in _INDEX_NAMES or (_counts(values) and time_unit(column) is None):
        return "index"
    if squeezed(own_name) in _TIME_NAMES:
        return "time"
    if said & _PROCESS_WORDS:
        return "other"
    if values.size and not np.ptp(values):
        return "constant"
    if not _is_ramp(values):
        return "vibration"
    # An angle or a warming sensor rises steadily too, and must not set the sampling rate.
    may_be_time = not squeezed(column.unit) and _MAY_BE_TIME.search(squeezed(own_name))
    return "time" if may_be_time or time_unit(column) else "other"


def time_unit(column: Column) -> float | None:
    """Seconds per unit of a time column, where its heading says."""
    if column.clock:
        return 1.0
    return SECONDS.get(squeezed(column.unit) or "".join(words(column.name)[-1:]))


def _is_steady(values: NDArray[np.float64]) -> bool:
    """A speed is, unlike the vibration in a column called ``high speed shaft``."""
    return not values.size or bool(np.ptp(values) <= 0.5 * abs(values.mean()))


def _counts(values: NDArray[np.float64]) -> bool:
    """Steps of one, apart from a counter's wrapping around."""
    return len(values) >= _MIN_SAMPLES_FOR_SHAPE and bool(np.mean(np.diff(values) == 1) > 0.9)


def _is_ramp(values: NDArray[np.float64]) -> bool:
    if len(values) < _MIN_SAMPLES_FOR_SHAPE:
        return False
    steps = np.diff(values)
    rises, falls = np.sum(steps > 0), np.sum(steps < 0)
    off_line = np.abs(values - np.linspace(values[0], values[-1], len(values)))
    # A time column may start again, or jitter; a slow wave falls as often as it rises.
    return bool(falls <= 0.01 * rises or off_line.max() < 0.002 * np.ptp(values))


def _is_pulse_train(values: NDArray[np.float64]) -> bool:
    """Whether the values switch between two levels, where vibration swings around one."""
    if len(values) < _MIN_SAMPLES_FOR_SHAPE or not np.ptp(values):
        return False
    high = values > (values.min() + values.max()) / 2
    if high.all() or not high.any():
        return False
    levels = np.median(values[~high]), np.median(values[high])
    distance = np.abs(values - np.where(high, levels[1], levels[0])) / (levels[1] - levels[0])
    switches = np.count_nonzero(np.diff(high))
    if switches < 2:
        return False
    if not distance.any():
        return True
    # Impacts in noise also have two levels, but do not stay on the rarer one.
    rare = high if high.mean() < 0.5 else ~high
    return bool(
        switches >= 4
        and np.mean(distance < 0.15) > 0.9
        and np.mean(distance[rare] < 0.1) > 0.6
        and (rare.sum() >= switches or np.median(distance) < 0.002)
    )
