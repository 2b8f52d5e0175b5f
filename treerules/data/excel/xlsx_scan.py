"""What an .xlsx file says of its cells beyond their values: number formats, formulas with no result, and extent.

The fast reader gives only values, and openpyxl takes ten times as long. So the sheet's XML is searched for just these.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from zipfile import BadZipFile, ZipFile

from defusedxml.ElementTree import fromstring

from treerules.data.table import error_at
from treerules.messages import _

BLOCK_BYTES, LONGEST_ROW_BYTES = 2**22, 2**26
_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}
_ADDRESS = rb"""[^>]*?\br=["']([A-Z]+)(\d+)"""

CellAddress = tuple[int, int]  # Its row and column, from 0.


@dataclass
class SheetScan:
    formats: dict[CellAddress, str] = field(default_factory=dict)  # Only those that change what a number means.
    uncalculated: list[CellAddress] = field(default_factory=list)
    filled: int = 0
    rows: int = 0
    columns: int = 0


@cache
def is_percent(pattern: str) -> bool:
    """A sign that is quoted or escaped is only a label, and does not multiply by 100."""
    return "%" in re.sub(r'"[^"]*"|\[[^]]*]|[\\_*].', "", pattern)


def changes_meaning(pattern: str) -> bool:
    """Whether a number format changes what is shown, as 0.65 to 65%, or 7 to 007."""
    return is_percent(pattern) or bool(re.fullmatch("00+", pattern))


def scan_xlsx(archive: ZipFile, title: str, name: str) -> SheetScan:
    parts = {each.replace("\\", "/").lower(): each for each in archive.namelist()}
    book, links = (fromstring(archive.read(parts[each])) for each in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels"))
    sheet = next(each for each in book.iterfind("{*}sheets/{*}sheet") if each.get("name") == title)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    styles = _styles(fromstring(archive.read(parts["xl/styles.xml"]))) if "xl/styles.xml" in parts else {}
    # A program that cannot calculate stores 0 for each formula, and asks the spreadsheet to calculate on opening.
    asks = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))

    if (part := "xl/" + target.lower().removeprefix("/").removeprefix("xl/")) not in parts:
        raise BadZipFile(_("it lacks {part}", part=part))

    scan = SheetScan()
    for block in _blocks(archive, parts[part]):
        _measure(block, scan)
        if styles:
            styled = rb"""<c(?=[^>]*\ss=["'](%b)["'])(?:%b|\s)""" % (b"|".join(styles), _ADDRESS)
            for style, column, row in re.findall(styled, block):
                scan.formats[_cell(column, row, name)] = styles[style]
        scan.uncalculated += [_cell(*address, name) for address in _uncalculated(block, asks)]
    return scan


def _styles(stylesheet: Any) -> dict[bytes, str]:
    """The number formats that matter, by the number with which a cell names its style."""
    custom = {each.get("numFmtId"): each.get("formatCode", "") for each in stylesheet.iterfind("{*}numFmts/{*}numFmt")}
    formats = _BUILT_IN_FORMATS | custom
    patterns = (formats.get(each.get("numFmtId"), "") for each in stylesheet.iterfind("{*}cellXfs/{*}xf"))
    return {b"%d" % number: pattern for number, pattern in enumerate(patterns) if changes_meaning(pattern)}


def _blocks(archive: ZipFile, part: str) -> Iterator[bytes]:
    """Whole rows, without the prefix that a few programs give every tag, as in <x:c>."""
    with archive.open(part) as stream:
        block = stream.read(BLOCK_BYTES)
        prefix = root[1] if (root := re.search(rb"<(\w+:)worksheet\s", block[:1000])) else b""
        while block:
            following = stream.read(BLOCK_BYTES)
            rows, _end_tag, rest = block.rpartition(b"</%brow>" % prefix) if following else (block, b"", b"")
            if len(rest) > LONGEST_ROW_BYTES:
                raise BadZipFile(_("a row takes more than {limit:,} bytes", limit=LONGEST_ROW_BYTES))
            yield rows.replace(b"<" + prefix, b"<").replace(b"</" + prefix, b"</") if prefix else rows
            block = rest + following


def _measure(block: bytes, scan: SheetScan) -> None:
    """Extends the scan's count and extent of filled cells. Cells that only have a style do not count."""
    filled = rb"""<c [^>]*?r=["']([A-Z]+)%b[^>]*+(?<!/)>(?!</)"""
    if columns := re.findall(filled % b"", block):
        last: Any = re.match(rb"(?s).*" + filled % rb"(\d+)", block)
        scan.filled += len(columns)
        scan.rows = max(scan.rows, int(last[2]))
        scan.columns = max(scan.columns, *map(_column_number, set(columns)))


def _uncalculated(block: bytes, has_placeholders: bool) -> Iterator[tuple[bytes, bytes]]:
    """The addresses of formulas with no result. In a calculated workbook, empty text is a result."""
    result = rb"<v ?/>|<v>(?:0(?:\.0)?)?</v>" if has_placeholders else rb"<v ?/>|<v></v>"
    for match in re.finditer(rb"<f(?:\s[^>]*)?(?:/>|(?<!/)>[^<]*</f>)\s*(?:%b)?\s*</c>" % result, block):
        tag = block[block.rfind(b"<c", 0, match.start()) : match.start()]
        if has_placeholders or not re.search(rb"""\st=["']str""", tag):
            address = re.match(_ADDRESS, tag)
            yield (address[1], address[2]) if address else (b"", b"")


def _cell(column: bytes, row: bytes, name: str) -> CellAddress:
    if not row:
        raise error_at(name, _("its cells have no addresses; open the workbook in a spreadsheet, and save it"))
    return int(row) - 1, _column_number(column) - 1


@cache
def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
