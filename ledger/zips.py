"""Reading and editing the members of a ZIP file, such as a Word document or an Inspect log, within fixed bounds."""

import io
import sys
import zlib
from collections.abc import Callable
from functools import partial

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

__all__ = ["DAMAGE", "METHODS", "PastBounds", "edited", "opened", "unpacked", "zipfile"]

METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD)
"""The others can't be unpacked a bounded piece at a time."""
DAMAGE = (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, OSError, RuntimeError, ValueError, OverflowError)
MOST_MEMBERS = 1_000_000
MOST_MEMBER = 128 * 2**20
STEP = 4096
"""zipfile unpacks all the Zstandard input of one read at once, so small reads bound a member that lies."""


class PastBounds(Exception):
    """The message completes a sentence that starts with the archive's name."""


def opened(data: bytes, most: int) -> zipfile.ZipFile:
    """An archive that declares at most `most` bytes. Raises `PastBounds`, or one of `DAMAGE`."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    members = archive.infolist()
    if len(members) > MOST_MEMBERS or sum(member.file_size for member in members) > most:
        raise PastBounds(f"is past the limit of {MOST_MEMBERS:,} members or {most >> 20:,} MiB unpacked")
    for member in members:
        if member.file_size > MOST_MEMBER:
            raise PastBounds(f"holds {member.filename}, which is past the limit of {MOST_MEMBER >> 20} MiB unpacked")
        if member.compress_type not in METHODS:
            raise PastBounds(f"holds {member.filename}, which is compressed with neither Deflate nor Zstandard")
    return archive


def unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo | str) -> bytes:
    """Never more than the member declares."""
    with archive.open(member) as file:
        return b"".join(iter(partial(file.read, STEP), b""))


def edited(data: bytes, edit: Callable[[bytes], bytes], most: int) -> bytes:
    """The same bytes, unless `edit` changes a member. Of members that share a name, the last is then kept."""
    with opened(data, most) as archive:
        members = archive.infolist()
        changed = {member: new for member in members if (new := edit(old := unpacked(archive, member))) != old}
        if not changed:
            return data
        with zipfile.ZipFile(rewritten := io.BytesIO(), "w") as copy:
            for member in {member.filename: member for member in members}.values():
                copy.writestr(member, changed[member] if member in changed else unpacked(archive, member))
        return rewritten.getvalue()
