"""`ledger verify`."""

import click

from cli.options import json_option, ledger_option, open_store


@click.command()
@json_option
@ledger_option
def verify(as_json: bool) -> None:
    """Check every chain, blob, rule and publication.

    Exits 1, naming the first bad event, if anything is wrong.

    \b
    Example:
      ledger verify
    """
    from cli.views.verification import show_verification
    from projections.verify import verify_ledger

    with open_store() as store:
        show_verification(verify_ledger(store), as_json)


COMMANDS = [verify]
