"""Removes credentials from bytes before they are hashed, since a chain can't forget afterwards.

A replacement holds no quote or backslash and a match never splits an escape, so JSON stays JSON.
"""

import os
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import IO

from ahocorasick_rs import BytesAhoCorasick, MatchKind

MARK = b"[secret removed]"
VARIABLES = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "CLOUDSDK_AUTH_ACCESS_TOKEN",
)
SHORTEST_KEY = 8
MOST_GROWTH = 100
"""A ZIP file that would unpack to more than this many times its size is not opened."""

# A pattern is tried only where its literal stands, and one pass finds all the literals.
_SHAPES = {
    (b"sk-ant-", b"sk-proj-", b"sk-svcacct-"): rb"sk-(?:ant-[a-z]{3,8}[0-9]{2}|proj|svcacct)-[A-Za-z0-9_-]{20,}",
    (b"k_live_",): rb"[sr]k_live_[A-Za-z0-9]{24,}",
    (b"AKIA",): rb"AKIA(?![A-Z0-9]{9}EXAMPLE)[A-Z0-9]{16}(?![A-Za-z0-9+/])",
    (b"AIza",): rb"AIza[A-Za-z0-9_-]{35}(?![A-Za-z0-9+/_-])",
    (b"ghp_", b"gho_", b"ghu_", b"ghs_", b"ghr_"): rb"gh[pousr]_[A-Za-z0-9]{36,}",
    (b"github_pat_",): rb"github_pat_[A-Za-z0-9_]{60,}",
    (b"xoxa-", b"xoxb-", b"xoxp-", b"xoxr-", b"xoxs-"): rb"xox[abprs]-[0-9]{6,}-[A-Za-z0-9-]{16,}",
    (b"PRIVATE KEY-----",): rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[A-Za-z0-9+/=\s]|\\+[nr]){64,}+"
                            rb"(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?",
}  # fmt: skip
_SEARCHED_AT_ONCE, _OVERLAP = 2**20, 8192
_ZIP = b"PK\x03\x04"


@lru_cache(maxsize=4)
def _finder(keys: tuple[str, ...]) -> tuple[BytesAhoCorasick, list[bytes]]:
    """Finds literals, and gives the pattern for each. The process's own keys come first."""
    own = [os.fsencode(key) for key in map(str.strip, keys) if len(key) >= SHORTEST_KEY]
    patterns = [(key, re.escape(key)) for key in own]
    patterns += [(literal, pattern) for literals, pattern in _SHAPES.items() for literal in literals]
    finder = BytesAhoCorasick([literal for literal, _ in patterns], MatchKind.LeftmostLongest)
    return finder, [pattern for _, pattern in patterns]


class Scrubber:
    """Knows this process's own keys, as well as the shapes of other people's. It looks inside ZIP files too."""

    def __init__(self) -> None:
        self._finder, self._patterns = _finder(tuple([os.environ.get(name, "") for name in VARIABLES]))
        self._clean_archive = b""
        self.removed = 0

    def __call__(self, data: bytes) -> bytes:
        if data is self._clean_archive:
            return data
        if data.startswith(_ZIP):
            from ledger.zips import DAMAGE, PastBounds

            with suppress(PastBounds, *DAMAGE):
                return self.archive(data, MOST_GROWTH * len(data))
        return self._plain(data)

    def archive(self, data: bytes, most: int) -> bytes:
        """A ZIP file that unpacks to at most `most` bytes. Raises what `ledger.zips` does."""
        from ledger.zips import edited

        self._clean_archive = self._plain(edited(data, self._plain, most))
        return self._clean_archive

    def leaves_alone(self, file: IO[bytes]) -> bool:
        """Whether a file is sure to need no scrubbing. It is read in overlapping pieces."""
        trial = Scrubber()
        for start in range(0, file.seek(0, os.SEEK_END), _SEARCHED_AT_ONCE):
            file.seek(start)
            piece = file.read(_SEARCHED_AT_ONCE + _OVERLAP)
            if (start == 0 and piece.startswith(_ZIP)) or trial._plain(piece) != piece:
                return False
        return True

    def _plain(self, data: bytes) -> bytes:
        find = self._finder.find_matches_as_indexes
        if len(data) <= _SEARCHED_AT_ONCE:
            if not (matches := find(data)):
                return data
            found = {match[0] for match in matches}
        else:  # In overlapping pieces, so that a file of nothing but literals can't fill the memory with matches.
            starts = range(0, len(data), _SEARCHED_AT_ONCE)
            found = {m[0] for start in starts for m in find(data[start : start + _SEARCHED_AT_ONCE + _OVERLAP])}
        for pattern in dict.fromkeys(self._patterns[index] for index in sorted(found)):
            data, count = re.subn(pattern, MARK, data)
            self.removed += count
        return data


def scrub_text(text: str) -> str:
    return Scrubber()(text.encode(errors="replace")).decode()


def publishable(text: str, *folders: Path) -> str:
    """A message fit for an event: no credential, and none of this machine's folders."""
    known = [(folder, ".") for folder in (*folders, Path.cwd())] + [(Path.home(), "~")]
    for folder, short in known:
        if folder.parent != folder:
            text = re.sub(rf"(?<![\w.~]){re.escape(str(folder))}(?![\w-])", short, text)
    return scrub_text(text)
