"""Universal File Format: the time responses among its data sets 58 and 58b, loaded whole."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyuff

from jaxgear.data.readers.contents import MAX_LOADED_BYTES, Contents, check_size
from jaxgear.errors import InputError

_GENERAL, _TIME_RESPONSE = 0, 1
_UNKNOWN_AXIS, _TIME_AXIS = 0, 17


@contextmanager
def open_contents(path: Path) -> Iterator[Contents]:
    size = path.stat().st_size
    check_size(size, size, MAX_LOADED_BYTES // 4)  # pyuff needs several times the file's size.
    file = pyuff.UFF(str(path))
    functions = [file.read_sets(int(n)) for n in np.flatnonzero(file.get_set_types() == 58)]
    responses = [function for function in functions if _is_time_response(function)]
    if not responses:
        raise InputError("it holds no time response (data set 58); export the time signals again")
    titles = Counter(response["id1"] for response in responses)
    contents = Contents()
    for index, response in enumerate(responses):
        name, values = response["id1"].strip(), response["data"]
        if titles[response["id1"]] > 1 or name.upper() in ("", "NONE"):
            name = f"node{response['rsp_node']}_{response['rsp_dir']}.{index}"
        if len(values) < response["num_pts"]:
            raise InputError(f"{name} is cut short; export or copy the file again")
        # The last line of values may be padded with zeros.
        values = values[: response["num_pts"]]
        contents.add_array(name, values, response.get("ordinate_axis_units_lab", ""))
        unit = response.get("abscissa_axis_units_lab", "").replace("NONE", "").strip()
        if response["abscissa_spacing"]:
            contents.add_fact(f"{name}.dt ({unit or 's'})", response["abscissa_inc"])
        else:
            contents.add_array(f"{name}.time", response["x"][: len(values)], unit or "s")
    yield contents


def _is_time_response(function: dict[str, Any]) -> bool:
    axis = function.get("abscissa_spec_data_type", _UNKNOWN_AXIS)
    kind = function["func_type"]
    return kind == _TIME_RESPONSE or (kind == _GENERAL and axis in (_UNKNOWN_AXIS, _TIME_AXIS))
