"""National Instruments TDMS, read one stored chunk at a time."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from nptdms import TdmsChannel, TdmsFile
from nptdms.log import log_manager

from jaxgear.data.readers.contents import Column, Contents
from jaxgear.errors import InputError

# npTDMS prints its own warnings about damaged files, which are reported here as errors.
log_manager.set_level(logging.ERROR)


@contextmanager
def open_contents(path: Path) -> Iterator[Contents]:
    with path.open("rb") as stream, TdmsFile.open(stream) as file:
        status = file.file_status
        channel_statuses = (status.channel_statuses or {}).values()
        if any(channel.read_length < channel.expected_length for channel in channel_statuses):
            raise InputError("it is cut short; copy it again once the recording has ended")
        contents = Contents()
        owners = {"": file}
        for group in file.groups():
            owners[f"{group.name}."] = group
            for channel in group.channels():
                name = f"{group.name}.{channel.name}"
                owners[f"{name}."] = channel
                kind = channel.dtype.kind
                if len(channel) == 1:
                    contents.add_fact(name, channel[0])
                elif len(channel) and kind in "biufM":
                    unit = str(channel.properties.get("unit_string", ""))
                    column = Column(name, len(channel), unit, clock=kind == "M")
                    contents.add_column(column, partial(_chunks, channel))
        for prefix, owner in owners.items():
            for key, value in owner.properties.items():
                contents.add_fact(prefix + key, value)
        yield contents


def _chunks(channel: TdmsChannel) -> Iterator[Any]:
    return (chunk[:] for chunk in channel.data_chunks())
