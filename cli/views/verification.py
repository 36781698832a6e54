"""The result of verifying a ledger."""

import sys

from cli.output import paragraph, print_json, say
from projections.verify import Verification


def show_verification(result: Verification, as_json: bool) -> None:
    """Exits 1 if anything failed."""
    if as_json:
        print_json(result)
    for study in () if as_json else result.studies:
        say(f"{study.study}: verified", "green", bold=True)
        say(
            f"  {study.head.seq:,} events, {study.blobs:,} blobs, "
            f"{study.redacted} redacted, {study.publications} publications"
        )
        say(f"  head {study.head.hash}")
    for failure in result.failures:
        paragraph(f"Failed: {failure}", "red", err=True)
    if not result.ok:
        sys.exit(1)
