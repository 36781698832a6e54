"""The leaderboard's own files. Each cell links into its study's export, which lies in a folder beside them."""

from collections.abc import Collection, Iterator

import msgspec

from projections.export import addresses
from projections.export.escaping import slug
from projections.export.templating import render, stylesheet
from projections.leaderboard import Leaderboard, saving

LEADERBOARD = "skill-ledger leaderboard"


def study_folder(study: str) -> str:
    return f"studies/{slug(study)}"


def rendered(board: Leaderboard, drafts: Collection[str], omitted: int) -> Iterator[tuple[str, bytes]]:
    """`omitted` counts the ledger's studies that are not on the board."""
    yield "leaderboard.json", msgspec.json.format(msgspec.json.encode(board)) + b"\n"
    yield "style.css", stylesheet()
    links = {"folder": study_folder, "addresses": addresses}
    yield "index.html", render("leaderboard.html", board=board, drafts=drafts, omitted=omitted, saving=saving, **links)
