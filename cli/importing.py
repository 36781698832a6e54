"""Commands for importing."""

import click

COMMANDS: list[click.Command] = []
