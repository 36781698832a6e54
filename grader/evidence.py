"""Choosing what the grader sees: a pure function of a capture, a task and a policy.

Any change to what this or `judge.judge_request` gives for the same inputs needs a new `PACKER`.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from grader.naming import namer
from grader.noise import noise_finder
from grader.readers import Unreadable, read_file
from ledger.blobs import ReadBlob
from ledger.contents import Entry, Evidence, Shown, Tree
from ledger.plan import Check, Policy, Tier

PACKER = 1
SMALLEST_EXCERPT = 400
MOST_FILES = 300


@dataclass(slots=True)
class _Item:
    entry: Entry
    tier: Tier
    change: str
    by_check: bool
    noise: str | None
    status: str = "not shown"


def pack(
    prompt: str, checks: Sequence[Check], answer: str, start: Tree, final: Tree, policy: Policy, read: ReadBlob
) -> Evidence:
    items = _ranked(prompt, checks, start, final, policy)
    files: list[Shown] = []
    left = policy.budget
    for tier in dict.fromkeys(policy.order):
        in_tier = [item for item in items if item.tier == tier and item.entry.blob]
        # What a check names comes before what only the task names.
        for group in ([i for i in in_tier if i.by_check], [i for i in in_tier if not i.by_check]):
            if group:
                allowance = min(left, policy.noise_budget) if tier == "noise" else left
                shown = _share(group[:MOST_FILES], allowance, None if tier == "named" else policy.file_budget, read)
                files += shown
                left -= sum(len(each.text) for each in shown)
    kept = {entry.path for entry in final.entries}
    removed = [entry.path for entry in start.entries if entry.path not in kept and entry.kind != "folder"]
    return Evidence(
        excerpt(Shown("answer", answer), policy.answer_budget),
        _listing(items, removed, final.unlisted, policy.listing_lines),
        tuple(files),
        tuple(i.entry.path for i in items if i.by_check and i.entry.kind == "file" and i.status != "shown"),
    )


def _ranked(prompt: str, checks: Sequence[Check], start: Tree, final: Tree, policy: Policy) -> list[_Item]:
    # An oracle's wording never changes the judge's request.
    texts = [check.text for check in checks if check.run is None] or [check.text for check in checks]
    by_checks, by_task, noise_root = namer("\n".join(texts)), namer(prompt), noise_finder(policy.noise)
    before = {entry.path: entry for entry in start.entries}
    items = []
    for entry in final.entries:
        noise, old = noise_root(entry.path), before.get(entry.path)
        strict = (noise is not None and noise.endswith("/")) or (entry.from_skill and "/" in entry.path)
        by_check = by_checks(entry.path, strict)
        if entry.from_skill and not by_check:
            continue
        change = "new" if old is None else "unchanged" if old == entry else "changed"
        tier: Tier = "unchanged" if change == "unchanged" else "changed"
        if by_check or by_task(entry.path, strict):
            tier = "named"
        elif noise:
            tier = "noise"
        items.append(_Item(entry, tier, change, by_check, noise))
    return items


def _share(group: list[_Item], allowance: int, most: int | None, read: ReadBlob) -> list[Shown]:
    """Small files are shown whole, and the large ones split what is left."""
    shown = []
    by_size = sorted(group, key=lambda item: item.entry.size)
    for done, item in enumerate(by_size):
        room = min(allowance, max(allowance // (len(by_size) - done), SMALLEST_EXCERPT), most or allowance)
        if room < min(SMALLEST_EXCERPT, item.entry.size):
            continue
        assert item.entry.blob
        try:
            whole = read_file(item.entry.path, read(item.entry.blob))
        except Unreadable as cause:
            item.status = str(cause)
            continue
        if len(whole.text) > room < SMALLEST_EXCERPT:
            continue
        part = excerpt(whole, room)
        item.status = "excerpt shown" if part.cut_at else "shown"
        allowance -= len(part.text)
        shown.append(part)
    return sorted(shown, key=lambda each: each.path)


def excerpt(whole: Shown, room: int) -> Shown:
    """The start and the end, around a line that says how much is missing."""
    text = whole.text
    if len(text) <= room:
        return whole
    keep = max(room - 60, 0)
    head, tail = text[: keep * 2 // 3], text[len(text) - keep // 3 :]
    cut = text[len(head) : len(text) - len(tail)]
    marked = f"{head}\n[... excerpt: {len(cut):,} characters left out ...]\n{tail}"
    return Shown(whole.path, marked, head.count("\n") + 2, cut.count("\n"))


def _listing(items: list[_Item], removed: list[str], unlisted: int, most: int) -> str:
    folded = Counter(
        i.noise for i in items if i.tier == "noise" and i.status == "not shown" and i.noise != i.entry.path
    )
    listed = [i for i in items if not (i.tier == "noise" and i.status == "not shown" and i.noise in folded)]
    listed.sort(key=lambda item: ("named", "changed", "unchanged", "noise").index(item.tier))
    lines = [_line(item) for item in listed[:most]]
    lines += [f"{printable(str(folder))} ({count:,} more files, not shown)" for folder, count in folded.most_common(20)]
    lines += [f"{printable(path)} (a starting file, now removed)" for path in removed[:most]]
    if more := len(listed[most:]) + len(removed[most:]) + unlisted + sum(n for _, n in folded.most_common()[20:]):
        lines.append(f"... and {more:,} more paths, not listed")
    else:
        lines.append("There are no other files." if items else "The workspace has no files.")
    return "\n".join(lines)


def _line(item: _Item) -> str:
    entry, path = item.entry, printable(item.entry.path)
    if entry.kind == "folder":
        return f"{path}/ (empty folder, {item.change})"
    if entry.kind == "link" and not entry.from_skill:
        return f"{path} (link to {printable(entry.target or '')}, {item.change}, not followed)"
    if entry.kind != "file":
        return f"{path} (not a regular file, {item.change})"
    status = f"unavailable: {entry.omitted}" if entry.omitted else item.status
    return f"{path} ({entry.size:,} bytes, {'executable, ' * entry.executable}{item.change}, {status})"


def printable(path: str) -> str:
    """A name can't start a line of its own in the listing."""
    return path if path.isprintable() else repr(path)
