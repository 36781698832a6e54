"""Every file of an export that follows from its events, one at a time."""

from collections.abc import Iterator

from projections.export import data
from projections.export.sheet import Sheet


def rendered(sheet: Sheet) -> Iterator[tuple[str, bytes]]:
    yield data.FIGURES, data.figures_json(sheet)
    yield from data.tables(sheet)
