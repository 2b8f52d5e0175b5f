"""A document as a Word file. Its looks are named styles, so that a house template can replace them."""

import io
from collections.abc import Sequence
from datetime import datetime, time
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Emu, Mm, Pt, RGBColor

from treerules.backends.diagram import has_fonts
from treerules.backends.prose import Item
from treerules.messages import _, notices
from treerules.report.blocks import (
    PAGE_HEIGHT,
    PAGE_WIDTH,
    Block,
    Cell,
    Heading,
    Paragraph,
    Picture,
    Provision,
    Report,
    TableBlock,
)

PIXEL = 9525  # In Word's units.
A4 = Mm(210), Mm(297)
LONGEST_PROPERTY = 255
MOST_KEPT_TOGETHER = 12  # Lines of a rule, or rows of a table.
INK, FAINT, NAVY, RULED = "1F2933", "5F6B7A", "1B3A5C", "B8C1CC"

# Size, colour, whether it is bold, the space before and after, and the shading.
_STYLES = {
    "Normal": (10, INK, False, 0, 5, None),
    "Title": (20, NAVY, True, 0, 2, None),
    "Subtitle": (11, FAINT, False, 0, 8, None),
    "Heading 1": (13, NAVY, True, 12, 5, None),
    "Heading 2": (11, NAVY, True, 9, 3, None),
    "Caption": (8.5, FAINT, False, 2, 8, None),
    "Footer": (8, FAINT, False, 0, 0, None),
    "Rule": (10, INK, False, 5, 1, None),
    "Note": (8.5, FAINT, False, 2, 4, None),
    "Pass": (10, "14532D", False, 2, 5, "E3F4E8"),
    "Warning": (10, "7C2D12", False, 2, 5, "FFEDD5"),
    "Failure": (10, "991B1B", True, 2, 5, "FDE2E2"),
    "Table Plain": (9, INK, False, 1.5, 1.5, None),
    "Table Label": (9, INK, True, 1.5, 1.5, None),
    "Table Figure": (9, INK, False, 1.5, 1.5, None),
    "Table Code": (8, INK, False, 1.5, 1.5, None),
    "Table Blank": (9, "8A6100", False, 1.5, 1.5, None),
}
_BULLETS = ("List Bullet", "List Bullet 2", "List Bullet 3")
_FILLS = {"heading": "E9EEF4", "blank": "FFF8DC"}


def to_word(document: Report) -> bytes:
    if not has_fonts():
        notices.warning(_('the pictures in Word are given as text; to draw them: pip install ".[fonts]"'))
    writer = _Writer(document)
    for block in document.blocks:
        writer.add(block)
    content = io.BytesIO()
    writer.docx.save(content)
    return content.getvalue()


class _Writer:
    def __init__(self, document: Report) -> None:
        self.docx: Any = docx.Document()
        self.last: Any = None
        self.style_ids = _define_styles(self.docx.styles, document.lang)
        properties = self.docx.core_properties
        properties.title, properties.author, properties.comments = document.title[:LONGEST_PROPERTY], "", ""
        properties.created = properties.modified = datetime.combine(document.day, time())
        properties.last_modified_by = ""
        self._set_page(document.footer)
        # python-docx searches the whole body for its end on every addition, so blocks go before a mark instead.
        self.end = self.docx.add_paragraph()
        self.end.paragraph_format.space_after, self.end.paragraph_format.line_spacing = Pt(0), Pt(1)
        self._paragraph(document.title, "Title")
        self._paragraph(document.subtitle, "Subtitle")

    def add(self, block: Block) -> None:
        match block:
            case Heading(text, level, new_page):
                self._paragraph(text, f"Heading {level}").paragraph_format.page_break_before = new_page
            case Paragraph(text, tone):
                self._paragraph(text, "Normal" if tone == "plain" else tone.title())
            case Provision(item, note):
                lines = [self._paragraph(item.text, "Rule"), *self._bullets(item.items, 0)]
                lines += [self._paragraph(note.text, note.tone.title())] if note else []
                for line in lines[: min(len(lines) - 1, MOST_KEPT_TOGETHER)]:
                    line.paragraph_format.keep_with_next = True
            case TableBlock():
                self.last.paragraph_format.keep_with_next = True
                self._table(block)
            case Picture(caption=caption, lines=lines) if not has_fonts():
                self._paragraph("\n".join(lines), "Table Code").paragraph_format.keep_with_next = True
                self._paragraph(caption, "Caption")
            case Picture(drawing, caption, lines):
                paragraph = self._paragraph("", "Normal")
                paragraph.paragraph_format.keep_with_next, paragraph.paragraph_format.line_spacing = True, 1
                scale = min(1, PAGE_WIDTH / drawing.width, PAGE_HEIGHT / drawing.height)
                picture = paragraph.add_run().add_picture(
                    io.BytesIO(drawing.to_png()), int(drawing.width * scale * PIXEL)
                )
                picture._inline.attrib.update(dict.fromkeys(["distL", "distR"], "0"))
                picture._inline.docPr.set("descr", "\n".join(lines))
                self._paragraph(caption, "Caption")

    def _paragraph(self, text: str, style: str) -> Any:
        self.last = self.end.insert_paragraph_before(text)
        self.last._p.style = self.style_ids[style]
        return self.last

    def _bullets(self, items: Sequence[Item], depth: int) -> list[Any]:
        paragraphs = []
        for item in items:
            paragraphs.append(self._paragraph(item.text, _BULLETS[min(depth, len(_BULLETS) - 1)]))
            if depth >= len(_BULLETS):
                paragraphs[-1].paragraph_format.left_indent = Pt(18 * (depth + 1))
            paragraphs += self._bullets(item.items, depth + 1)
        return paragraphs

    def _table(self, block: TableBlock) -> None:
        rows = [block.headings, *block.rows] if block.headings else block.rows
        table = self.docx.add_table(len(rows), len(block.widths))
        self.end._p.addprevious(table._tbl)
        borders = _element("tblBorders")
        sides = ["top", "bottom", "insideH", "insideV"] if block.roomy else ["top", "bottom", "insideH"]
        borders.extend(_element(each, val="single", sz="4", color=RULED) for each in sides)
        table._tbl.tblPr.insert_element_before(borders, "w:tblLayout", "w:tblLook")
        table.autofit = False
        widths = [Emu(int(PAGE_WIDTH * PIXEL * each / sum(block.widths))) for each in block.widths]
        for column, width in zip(table.columns, widths, strict=True):
            column.width = width
        for number, (row, cells) in enumerate(zip(table.rows, rows, strict=True)):
            is_heading = cells is block.headings
            row._tr.get_or_add_trPr().extend(map(_element, ["cantSplit", "tblHeader"] if is_heading else ["cantSplit"]))
            if block.roomy and not is_heading:
                row.height = Mm(14)
            is_last = number + 1 == len(rows)
            keeps_next = bool(block.note) if is_last else is_heading or len(rows) <= MOST_KEPT_TOGETHER
            for place, cell, width in zip(row.cells, cells, widths, strict=True):
                place.width = width
                self._fill(place, cell, is_heading, keeps_next)
                if block.roomy:
                    place.vertical_alignment = WD_CELL_VERTICAL_ALIGNMENT.CENTER
        below = self._paragraph(block.note, "Note").paragraph_format
        below.line_spacing = None if block.note else Pt(1)

    def _fill(self, place: Any, cell: Cell, is_heading: bool, keeps_next: bool) -> None:
        [paragraph] = place.paragraphs
        paragraph._p.style = self.style_ids[f"Table {cell.style.title()}"]
        paragraph.add_run(cell.text).bold = is_heading or None
        paragraph.paragraph_format.keep_with_next = keeps_next or None
        if fill := _FILLS.get("heading" if is_heading else cell.style):
            place._tc.get_or_add_tcPr().append(_shading(fill))

    def _set_page(self, footer: str) -> None:
        [section] = self.docx.sections
        section.page_width, section.page_height = A4
        section.left_margin = section.right_margin = Emu((A4[0] - PAGE_WIDTH * PIXEL) // 2)
        section.top_margin, section.bottom_margin, section.footer_distance = Mm(18), Mm(20), Mm(10)
        stops = self.docx.styles["Footer"].paragraph_format.tab_stops
        stops.clear_all()
        stops.add_tab_stop(Emu(PAGE_WIDTH * PIXEL), WD_TAB_ALIGNMENT.RIGHT)
        [paragraph] = section.footer.paragraphs
        for text, code in (f"{footer}\t", "PAGE"), (" / ", "NUMPAGES"):
            paragraph.add_run(text)
            paragraph._p.append(field := _element("fldSimple", instr=code))
            field.append(paragraph.add_run("1")._r)


def _define_styles(styles: Any, lang: str) -> dict[str, str]:
    """Returns each style's id by its name."""
    for name, (size, colour, bold, before, after, fill) in _STYLES.items():
        if name not in styles:
            styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = styles["Normal"]
        style = styles[name]
        style.element._remove_rPr()  # This removes the theme's fonts.
        style.font.size, style.font.color.rgb, style.font.bold = Pt(size), RGBColor.from_string(colour), bold
        style.font.name = "Courier New" if name == "Table Code" else "Arial"
        style.element.rPr.rFonts.set(qn("w:eastAsia"), "Microsoft YaHei")
        if lang == "zh":  # Quotation marks are then the wide ones.
            style.element.rPr.rFonts.set(qn("w:hint"), "eastAsia")
        style.element.rPr.append(_element("lang", val="en-GB", eastAsia="zh-CN"))
        if fill:
            style.element.get_or_add_pPr().append(_shading(fill))
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(before), Pt(after), Pt(round(1.4 * size))
    styles["Table Figure"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    for name in _BULLETS:
        styles[name].paragraph_format.space_after = Pt(0)
    return {name: styles[name].style_id for name in (*_STYLES, *_BULLETS)}


def _shading(fill: str) -> Any:
    return _element("shd", val="clear", color="auto", fill=fill)


def _element(tag: str, **attributes: str) -> Any:
    return OxmlElement(f"w:{tag}", {qn(f"w:{name}"): value for name, value in attributes.items()})
