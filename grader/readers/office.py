"""What Word, Excel and PowerPoint files share: a zip of XML parts, and charts."""

from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import Any
from xml.etree.ElementTree import fromstring
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from grader.readers.reading import Unreadable

MOST_PARTS, MOST_MIB, MOST_TAGS, MOST_ROWS = 10_000, 128, 2_000_000, 2**20


def unpacked(data: bytes) -> BytesIO:
    """The same zip with no compression, so that no library can be led to inflate more than was counted here."""
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Unreadable("encrypted, or in the binary format of Office 2003")
    plain, tags = BytesIO(), 0
    with ZipFile(BytesIO(data)) as source, ZipFile(plain, "w") as target:
        members = {member.filename: member for member in source.infolist()}
        if len(members) > MOST_PARTS or sum(member.file_size for member in members.values()) > MOST_MIB << 20:
            raise Unreadable(f"it unpacks to more than {MOST_MIB} MiB or {MOST_PARTS:,} parts")
        for name, member in members.items():
            if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise Unreadable("compressed in a way that Office does not read")
            with source.open(member) as opened:
                part = opened.read(member.file_size)
            if name.endswith((".xml", ".rels")):
                if b"<!ENTITY" in part.replace(b"\0", b""):
                    raise Unreadable("it declares XML entities")
                # A sheet is held a row at a time, and every other part whole.
                held = part.split(b"row>", MOST_ROWS) if name.startswith("xl/worksheets/") else [part]
                tags += max(piece.count(b"<") for piece in held)
            target.writestr(name, part)
    if tags > MOST_TAGS:
        raise Unreadable(f"it has more than {MOST_TAGS:,} XML tags")
    return plain


def local_name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def table_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(' '.join(cell.split()) for cell in cells)} |"


def chart(xml: bytes) -> Iterator[str]:
    """Its kinds and titles, then each series: the cells that it refers to, and the values that it holds."""
    root = fromstring(xml)
    kinds = [name for plot in root.iterfind(".//{*}plotArea/*") if (name := local_name(plot)).endswith("Chart")]
    yield f"[chart: {', '.join(kinds)}] {_words(root.find('{*}chart/{*}title'))}".rstrip()
    for title in root.iterfind(".//{*}plotArea/*/{*}title"):
        yield f"[axis] {_words(title)}"
    for series in root.iterfind(".//{*}ser"):
        labels, values = (
            {
                point.get("idx"): point.findtext("{*}v")
                for tag in tags
                for point in series.iterfind(f"{{*}}{tag}//{{*}}pt")
            }
            for tags in (("cat", "xVal"), ("val", "yVal"))
        )
        points = ", ".join(f"{labels[at]} = {value}" if at in labels else str(value) for at, value in values.items())
        cells = ", ".join(reference.text or "" for reference in series.iterfind(".//{*}f"))
        yield f"[series] {_words(series.find('{*}tx'))}: {points}" + (f" [from {cells}]" if cells else "")


def _words(element: Any) -> str:
    return "" if element is None else "".join(e.text or "" for e in element.iter() if local_name(e) in ("t", "v"))
