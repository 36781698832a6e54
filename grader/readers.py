"""Turning a captured file into something that the grader can be shown."""

from ledger.contents import Shown


class Unreadable(Exception):
    """The message completes the file's line in the listing."""


def read_file(path: str, data: bytes) -> Shown:
    if b"\0" in data[:8192]:
        raise Unreadable("binary, unavailable as text")
    return Shown(path, data.decode("utf-8-sig", errors="replace"))
