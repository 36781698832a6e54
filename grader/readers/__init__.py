"""Turning a captured file into something that the grader can be shown. A file's suffix picks its reader."""

from msgspec import structs

from grader.readers.process import read_apart
from grader.readers.reading import Reading, Unreadable
from ledger.secrets import scrub_text

KINDS = {
    "docx": "word",
    "xlsx": "excel",
    "xlsm": "excel",
    "pptx": "powerpoint",
    "pdf": "pdf",
    "ipynb": "notebook",
    **dict.fromkeys(("png", "jpg", "jpeg", "gif", "webp", "bmp", "tif", "tiff"), "image"),
}


def kind_of(path: str) -> str | None:
    """The module here that reads this file. None stands for plain text."""
    _, dot, suffix = path.rpartition(".")
    return KINDS.get(suffix.lower()) if dot else None


def read_file(path: str, data: bytes) -> Reading:
    """Raises `Unreadable`."""
    if data and (kind := kind_of(path)):
        reading = read_apart(kind, data)
        # Compression hid this text from the scrubbing of the capture.
        return structs.replace(reading, text=scrub_text(reading.text))
    if b"\0" in data[:8192]:
        raise Unreadable("binary, with no reader for its kind")
    return Reading(data.decode("utf-8-sig", errors="replace"))
