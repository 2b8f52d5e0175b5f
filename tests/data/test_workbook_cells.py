"""What a workbook's cells mean beyond their stored values, and the limits of a sheet."""

import re
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
import xlwt

import treerules
from treerules.data.excel import writing as excel
from treerules.data.excel import xlsx_scan as xlsx
from treerules.data.opening import open_table

RULES = treerules.parse("IF x>50 THEN high\nELSE low")
SHOWN = [
    (0.65, "0.00%", "65%"),
    (0.07, "0%", "7%"),
    (0.123456, "0.0%;[Red]-0.0%", "12.3456%"),
    (-1, '0.0%_);(0.0%);"-"', "-100%"),
    (0, "0%", "0%"),
    (1e-9, "0%", "0.0000001%"),
    (65, '0.00"%"', "65"),
    (65, r"0\%", "65"),
    (7, "000", "007"),
    ("n/a", "0%", "n/a"),
]


def save(path, cells):
    """The column x has these values and number formats."""
    is_old = path.suffix == ".xls"
    book = xlwt.Workbook() if is_old else xlsxwriter.Workbook(path)
    (book.add_sheet if is_old else book.add_worksheet)("empty")
    sheet = book.add_sheet("数据 & more") if is_old else book.add_worksheet("数据 & more")
    sheet.write(0, 0, "id"), sheet.write(0, 27, "x")
    for row, (value, pattern, *_) in enumerate(cells, 1):
        style = xlwt.easyxf(num_format_str=pattern) if is_old else book.add_format({"num_format": pattern})
        sheet.write(row, 0, row), sheet.write(row, 27, value, style)
    book.save(path) if is_old else book.close()
    return path


def texts(path):
    return (
        open_table(treerules.TableFile(path, all_rows=True, header=True), ["id", "x"]).whole().cells()["x"].to_pylist()
    )


def rewritten(path, edit):
    """With each sheet's XML as another program would write it."""
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(copy := path.with_stem("copy"), "w") as new:
        for name in old.namelist():
            new.writestr(name, edit(old.read(name).decode()) if "worksheets/" in name else old.read(name))
    return copy


@pytest.mark.parametrize("name", ["t.xlsx", "t.xls"])
def test_a_percentage_keeps_its_sign_and_every_digit(tmp_path, monkeypatch, name):
    monkeypatch.setattr(xlsx, "BLOCK_BYTES", 300)
    assert texts(save(tmp_path / name, SHOWN)) == [text for *_, text in SHOWN]


@pytest.mark.parametrize(
    "edit",
    [
        lambda xml: re.sub(r'<c (r="\w+") (s="\d+")', r"<c \2 \1", xml),
        lambda xml: re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x="),
        lambda xml: re.sub(r"(</c>|</row>|</v>)", r"\1\n  ", xml).replace('"', "'"),
    ],
)
def test_formats_are_found_however_the_xml_is_spelt(tmp_path, edit):
    assert texts(rewritten(save(tmp_path / "t.xlsx", SHOWN), edit)) == [text for *_, text in SHOWN]


def test_cells_with_no_addresses_are_refused_if_their_formats_matter(tmp_path):
    path = rewritten(save(tmp_path / "t.xlsx", SHOWN), lambda xml: re.sub(r'<c r="\w+"', "<c", xml))
    with pytest.raises(treerules.DataError, match="no addresses"):
        texts(path)


@pytest.mark.parametrize("name", ["t.xlsx", "t.xls"])
def test_a_percentage_means_what_the_rules_declare(tmp_path, name):
    path = save(tmp_path / name, [(0.65, "0.00%"), (0.071, "0%"), (0.0711, "0%")])
    for scale, cut in ((100, 7.1), (1, 0.071)):
        rules = treerules.parse(f"COLUMN x NUMBER PERCENT OF {scale}\nIF x>{cut} THEN high\nELSE low")
        assert rules.predict(path).tolist() == ["high", "low", "high"]
    with pytest.raises(treerules.DataError, match=r"row 2: '65%'.*PERCENT OF 100.*PERCENT OF 1 "):
        RULES.predict(path)


def test_percentages_are_written_back_as_numbers(tmp_path):
    treerules.parse("IF id>1 THEN a").save_decisions(save(tmp_path / "t.xlsx", SHOWN[:3]), tmp_path / "out.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["AB"][1:]
    assert [(cell.value, cell.number_format) for cell in cells] == [each[:2] for each in SHOWN[:3]]


@pytest.fixture
def formulas(tmp_path):
    frame = pd.DataFrame({"id": [1, 2, 3], "month": [10, 0, 2], "x": ["=B2*12", "=B3*12", "=B4*12"]})
    frame.to_excel(tmp_path / "t.xlsx", index=False, engine="xlsxwriter")
    return tmp_path / "t.xlsx"


def test_a_formula_s_placeholder_is_not_its_result(formulas):
    with pytest.raises(treerules.DataError, match=r"row 2: .*a formula with no result"):
        RULES.predict(formulas)
    assert treerules.parse("IF month>5 THEN a\nELSE b").predict(formulas).tolist() == list("abb")


def test_a_calculated_zero_or_empty_text_is_a_result(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.calc_on_load = False  # As a spreadsheet saves it.
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "x"]), sheet.write_column(1, 0, [1, 2, 3])
        for row, result in enumerate([120, 0, "none"], 1):
            sheet.write_formula(row, 1, "=A1", None, result)
    assert texts(rewritten(tmp_path / "t.xlsx", lambda xml: xml.replace("none", ""))) == ["120", "0", ""]


@pytest.mark.viewers
@pytest.mark.parametrize("suffix", ["xlsx", "xls"])
def test_workbooks_that_libreoffice_saved(tmp_path, suffix):
    book = openpyxl.Workbook()
    for row in (["id", "x"], [1, "=A2*12"], [2, "=A3-2"], [3, '=""'], [4, "=A5/8"]):
        book.active.append(row)
    book.active["B5"].number_format = "0%"
    book.save(tmp_path / "t.xlsx")
    command = [shutil.which("soffice"), f"-env:UserInstallation={tmp_path.as_uri()}/profile", "--convert-to", suffix]
    subprocess.run([*command, "--outdir", "saved", "t.xlsx"], cwd=tmp_path, check=True, capture_output=True)
    assert texts(tmp_path / "saved" / f"t.{suffix}") == ["12", "0", "", "50%"]


@pytest.mark.parametrize("far", ["BI1048576", "XFD1048576", "A1048576"])
def test_a_stray_cell_far_from_the_table_is_refused(tmp_path, far):
    book = openpyxl.Workbook()
    book.active.append(["id", "x"]), book.active.append([1, 60])
    book.active[far].number_format = "0%"
    book.save(path := tmp_path / "t.xlsx")
    assert RULES.predict(path).tolist() == ["high"]  # A format alone is no cell.
    book.active[far] = " "
    book.save(path)
    with pytest.raises(treerules.DataError, match="nearly empty, but has cells as far as row 1,048,576"):
        RULES.predict(path)


def test_a_sheet_past_the_size_of_a_plain_zip_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10_000)
    RULES.save_decisions(pd.DataFrame({"x": range(1000)}), tmp_path / "out.xlsx")
    assert RULES.predict(tmp_path / "out.xlsx").tolist() == ["low"] * 51 + ["high"] * 949


def test_too_many_rows_are_refused_before_a_workbook_is_begun(tmp_path, monkeypatch):
    pd.DataFrame({"x": range(excel.MOST_ROWS), "y": 0}).to_parquet(tmp_path / "t.parquet")
    monkeypatch.delattr(xlsxwriter, "Workbook")
    with pytest.raises(treerules.DataError, match="a sheet holds 1,048,576 rows"):
        RULES.save_decisions(tmp_path / "t.parquet", tmp_path / "out.xlsx")


def test_a_workbook_that_fails_leaves_no_rows_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(treerules.DataError, match="row 3, column 2: a workbook's cell holds"):
        RULES.save_decisions(pd.DataFrame({"x": [1, 2], "note": ["a", "a" * 40_000]}), tmp_path / "out.xlsx")
    assert not list(Path(tmp_path).iterdir())


def test_a_stray_cell_on_another_sheet_does_no_harm(cli, write):
    with xlsxwriter.Workbook("t.xlsx") as book:
        table, notes = book.add_worksheet(), book.add_worksheet()
        table.write_row(0, 0, ["id", "x"]), table.write_row(1, 0, [110101199003073000, 2])
        notes.write("A1", "x"), notes.write("Z65536", " ")
    write("a.rules", "IF x>1 THEN a\nELSE b")
    assert cli("predict", "a.rules", "t.xlsx").stdout.splitlines()[1] == "110101199003073000,2,a,#1,"
