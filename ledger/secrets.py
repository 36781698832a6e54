"""Removes credentials from bytes before they are hashed, since a chain can't forget afterwards.

A replacement holds no quote or backslash and a match never splits an escape, so JSON stays JSON.
"""

import os
import re
from pathlib import Path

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

# Each pattern sits behind a literal, because searching for a literal is many times quicker.
_PATTERNS = tuple(
    (literal, re.compile(pattern))
    for literal, pattern in (
        (b"sk-", rb"sk-(?:ant-[a-z]{3,8}[0-9]{2}|proj|svcacct)-[A-Za-z0-9_-]{20,}"),
        (b"_live_", rb"[sr]k_live_[A-Za-z0-9]{24,}"),
        (b"AKIA", rb"AKIA(?![A-Z0-9]{9}EXAMPLE)[A-Z0-9]{16}(?![A-Za-z0-9+/])"),
        (b"AIza", rb"AIza[A-Za-z0-9_-]{35}(?![A-Za-z0-9+/_-])"),
        (b"gh", rb"gh[pousr]_[A-Za-z0-9]{36,}"),
        (b"github_pat_", rb"github_pat_[A-Za-z0-9_]{60,}"),
        (b"xox", rb"xox[abprs]-[0-9]{6,}-[A-Za-z0-9-]{16,}"),
        (b"PRIVATE KEY-----", rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[A-Za-z0-9+/=\s]|\\+[nr]){64,}+"
                              rb"(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?"),
    )
)  # fmt: skip


class Scrubber:
    """Knows this process's own keys, as well as the shapes of other people's."""

    def __init__(self) -> None:
        values = (os.environ.get(name, "").strip() for name in VARIABLES)
        self._keys = [os.fsencode(value) for value in values if len(value) >= SHORTEST_KEY]
        self.removed = 0

    def __call__(self, data: bytes) -> bytes:
        for key in self._keys:
            if key in data:
                self.removed += data.count(key)
                data = data.replace(key, MARK)
        for literal, pattern in _PATTERNS:
            if literal in data:
                data, count = pattern.subn(MARK, data)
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
