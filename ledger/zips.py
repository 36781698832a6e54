"""Editing the members of a ZIP file, such as a Word document or an Inspect log, within fixed bounds."""

import io
import sys
import zlib
from collections.abc import Callable

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

__all__ = ["DAMAGE", "METHODS", "edited", "zipfile"]

METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD)
"""The others can't be unpacked a bounded piece at a time."""
DAMAGE = (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, OSError, RuntimeError, ValueError, OverflowError)
MOST_MEMBER = 128 * 2**20
MOST_GROWTH = 100


def edited(data: bytes, edit: Callable[[bytes], bytes]) -> bytes:
    """The same bytes, unless `edit` changes a member. So too for an archive that is damaged or past the bounds."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
            if sum(member.file_size for member in members) > MOST_GROWTH * len(data) or any(
                member.file_size > MOST_MEMBER or member.compress_type not in METHODS for member in members
            ):
                return data

            def read(member: zipfile.ZipInfo) -> bytes:
                with archive.open(member) as file:
                    return file.read(member.file_size)

            changed = {n: new for n, member in enumerate(members) if (new := edit(old := read(member))) != old}
            if not changed:
                return data
            rewritten = io.BytesIO()
            with zipfile.ZipFile(rewritten, "w") as copy:
                for number, member in enumerate(members):
                    copy.writestr(member, changed[number] if number in changed else read(member))
            return rewritten.getvalue()
    except DAMAGE:
        return data
