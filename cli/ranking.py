"""Commands for ranking."""

import click

COMMANDS: list[click.Command] = []
