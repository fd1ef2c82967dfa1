"""One text file in a ZIP archive, unpacked as it is read."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from jaxgear.data.readers.contents import MAX_STREAMED_BYTES, Contents, check_size
from jaxgear.data.readers.formats import FORMATS, is_clutter
from jaxgear.data.readers.text import TextContents
from jaxgear.errors import InputError


@contextmanager
def open_contents(path: Path) -> Iterator[Contents]:
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if _is_text(member.filename)]
        if len(members) != 1:
            raise InputError(
                f"the archive holds {len(members)} text files, and must hold one; "
                "unpack it and give the recordings themselves"
            )
        (member,) = members
        if member.flag_bits & 1:
            raise InputError("the archive has a password; unpack it and give the recording itself")
        check_size(member.file_size, path.stat().st_size, MAX_STREAMED_BYTES)
        yield TextContents(lambda: archive.open(member))


def _is_text(name: str) -> bool:
    path = PurePosixPath(name)
    # pandas names the member of "signal.zip" just "signal".
    known = path.suffix.lower() in (*FORMATS["text"], "")
    return known and not name.endswith("/") and not any(map(is_clutter, path.parts))
