"""Looking a quote up in the evidence. Only spacing may differ."""

import re
from typing import Literal, NamedTuple

from ledger.contents import Evidence, Shown


class Place(NamedTuple):
    source: Literal["answer", "listing", "file"]
    path: str | None
    line: int


def locate(quote: str, evidence: Evidence, check: str = "") -> Place | None:
    """Where the quote stands. A file that the check mentions is tried first."""
    words = quote.split()
    if not words:
        return None
    files = [(Place("file", shown.path, 0), shown) for shown in evidence.files]
    files.sort(key=lambda pair: pair[1].path.rpartition("/")[2] not in check)
    others = [(Place("answer", None, 0), evidence.answer), (Place("listing", None, 0), Shown("", evidence.listing))]
    about_a_file = bool(files) and files[0][1].path.rpartition("/")[2] in check
    for place, shown in files + others if about_a_file else others + files:
        offset = _find(quote.strip(), words, shown.text)
        if offset >= 0:
            line = shown.text.count("\n", 0, offset) + 1
            if line == shown.cut_at:
                continue  # Our own note of the cut is no evidence.
            return place._replace(line=line + shown.cut_lines - 2 if 0 < shown.cut_at < line else line)
    return None


def _find(quote: str, words: list[str], text: str) -> int:
    offset = text.find(quote)
    if offset < 0 and len(words) > 1 and " ".join(words) in " ".join(text.split()):
        match = re.search(r"\s+".join(map(re.escape, words)), text)
        return match.start() if match else -1
    return offset
