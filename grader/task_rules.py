"""What code can tell about a task's checks. Written tasks must obey; a user's own get a note."""

import re
from collections.abc import Iterator, Sequence

from ledger.words import counted

FEWEST, MOST = 3, 5

_PROCESS = re.compile(
    r"\b(?:first|then) (?:form|read|r[au]n|check|inspect|ask|consider|look)\w*"
    r"|\bbefore (?:writing|editing|making|running|answering|starting|fixing|changing|implementing)\b"
    r"|\b(?:agent|assistant|model) (?:followed|used|ran|read|loaded|called|invoked|consulted|considered)\b"
    r"|\buse[sd]? the \w+ tool\b",
    re.IGNORECASE,
)


def names_skill(text: str, skill: str) -> bool:
    """A one-word name such as `pdf` is also an ordinary word, so it counts only beside "skill"."""
    name = re.escape(skill)
    patterns = [rf"\b{name}`? skill\b", r"\b(?:us(?:es?|ed|ing)|follow\w*|load\w*|invok\w*|per) (?:the|this) skill\b"]
    if "-" in skill:
        patterns.append(rf"(?<![\w./-]){name}(?![\w/-]|\.\w)")
    return bool(re.search("|".join(patterns), text, re.IGNORECASE))


def faults(checks: Sequence[str], skill: str) -> Iterator[str]:
    if not FEWEST <= len(checks) <= MOST:
        yield f"it has {counted(len(checks), 'check')}, not {FEWEST} to {MOST}"
    for number, text in enumerate(checks, 1):
        if not text.strip() or text in checks[: number - 1]:
            yield f"check {number} is empty or repeated"
        if skill and names_skill(text, skill):
            yield f"check {number} names the skill"


def doubts(checks: Sequence[str], skill: str) -> Iterator[str]:
    """The faults, and what only a reader can settle."""
    yield from faults(checks, skill)
    for number, text in enumerate(checks, 1):
        if _PROCESS.search(text):
            yield f"check {number} may be about process, which the grader can't see"
