"""What every reader gives, or raises."""

from collections.abc import Iterable

from msgspec import Struct

MOST_CHARACTERS = 1_000_000


class Unreadable(Exception):
    """The message is the cause that the listing gives. It never quotes the file."""


class Reading(Struct, frozen=True):
    text: str = ""
    whole: bool = True
    """False if the text says that something was passed over."""
    image: bytes = b""
    media_type: str | None = None
    reader: str | None = None
    """The library that did the reading, and its version."""


class Gap(str):
    """A line that says what a reader passed over."""


def gathered(lines: Iterable[str]) -> Reading:
    """Readers are lazy, so this limit also ends their work."""
    kept, left, whole = [], MOST_CHARACTERS, True
    for line in lines:
        kept.append(line[:left])
        left -= len(line) + 1
        whole = whole and not isinstance(line, Gap)
        if left < 0:
            kept.append(f"[the rest was not read: past the limit of {MOST_CHARACTERS:,} characters]")
            whole = False
            break
    return Reading("\n".join(kept).encode(errors="replace").decode(), whole)
