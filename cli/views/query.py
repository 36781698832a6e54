"""A query's rows."""

from collections.abc import Sequence
from numbers import Number

from cli.output import say, table

MOST_ALIGNED = 500


def show_rows(columns: list[str], rows: Sequence[tuple[object, ...]]) -> None:
    """A long result is tab-separated, since lining it up would take longer than the query."""
    cells = [["NULL" if value is None else str(value) for value in row] for row in rows]
    if len(rows) > MOST_ALIGNED:
        escapes = str.maketrans({"\t": "\\t", "\n": "\\n"})
        say("\n".join("\t".join(cell.translate(escapes) for cell in row) for row in [columns, *cells]))
    else:
        table(
            columns, cells, [index for index, value in enumerate(rows[0] if rows else ()) if isinstance(value, Number)]
        )
