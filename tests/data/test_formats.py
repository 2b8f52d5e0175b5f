"""Workbooks and Parquet, read and written."""

import datetime
import gzip
import os
import subprocess
import sys
import zipfile
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlwt

import treerules

ROWS = [["城市", "收入", "批准"], ["北京", 100, "否"], ["上海", 200.5, "否"], ["北京", 300, "是"], ["北京", 400, "是"]]
FRAME = pd.DataFrame(ROWS[1:], columns=ROWS[0])
RULES = treerules.parse("IF 收入>250 AND 城市=北京 THEN 是\nELSE 否")
DECISIONS = ["否", "否", "是", "是"]


@pytest.fixture
def book(tmp_path):
    def save(edit=lambda sheet: None, **sheets):
        workbook = openpyxl.Workbook()
        workbook.remove(workbook.active)
        for title, rows in (sheets or {"data": ROWS}).items():
            sheet = workbook.create_sheet(title)
            for row in rows:
                sheet.append(row)
        edit(sheet)
        workbook.save(tmp_path / "t.xlsx")
        return tmp_path / "t.xlsx"

    return save


def old_workbook(path):
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("data")
    for row, cells in enumerate(ROWS):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    workbook.save(path)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("t.xlsx", lambda path: FRAME.to_excel(path, startrow=2, startcol=1, index=False)),
        ("t.xls", old_workbook),
        ("text.xls", lambda path: FRAME.to_csv(path, sep="\t", encoding="gbk", index=False)),
        ("packed", lambda path: FRAME.to_csv(path, index=False, compression="bz2")),
        ("t.parquet.gz", lambda path: FRAME.to_parquet(path, compression="gzip")),
        ("t.parquet", lambda path: FRAME.set_axis([9, 3, 7, 1]).to_parquet(path)),
        ("t.parquet", lambda path: FRAME.astype({"城市": "category"}).to_parquet(path)),
        ("t.parquet", lambda path: FRAME.assign(收入=[Decimal(str(each)) for each in FRAME.收入]).to_parquet(path)),
    ],
)
def test_every_format_gives_the_same_rules_and_decisions(tmp_path, name, save):
    save(tmp_path / name)
    assert treerules.train(tmp_path / name, "批准") == treerules.train(FRAME, "批准")
    assert RULES.predict(tmp_path / name).tolist() == DECISIONS
    assert RULES.evaluate(tmp_path / name, target="批准").overall.accuracy[0] == 1


def test_the_sheet_is_the_one_with_the_columns(book):
    path = book(说明=[["字段", "含义"], ["城市", "…"], ["收入", "…"], ["批准", "…"], ["", "完"]], 数据=ROWS)
    assert RULES.predict(path).tolist() == DECISIONS
    assert treerules.train(path, "批准") == treerules.train(FRAME, "批准")


def test_two_likely_sheets_need_a_choice(book):
    path = book(一月=ROWS[:3], 二月=ROWS)
    with pytest.raises(treerules.OptionError, match="'一月', '二月' could each be the table"):
        RULES.predict(path)
    assert [len(RULES.predict(treerules.TableFile(path, sheet=each))) for each in ("一月", 2)] == [2, 4]
    with pytest.raises(treerules.OptionError, match="has no sheet '三月'"):
        RULES.predict(treerules.TableFile(path, sheet="三月"))


def test_a_cell_merged_down_a_column_is_each_row_s(book):
    assert RULES.predict(book(lambda sheet: sheet.merge_cells("A4:A5"))).tolist() == DECISIONS


@pytest.mark.parametrize(("cell", "said"), [("#DIV/0!", "'#DIV/0!'"), ("=B2*3", "a formula with no result")])
def test_a_cell_with_no_value_is_not_a_blank(book, cell, said):
    with pytest.raises(treerules.DataError, match=f"row 4: .*{said}"):
        RULES.predict(book(lambda sheet: sheet.cell(4, 2, cell)))


def test_codes_are_read_as_they_are_shown(book):
    def pad(sheet):
        sheet["A2"].number_format = "000"

    rules = treerules.parse(
        'COLUMN code TEXT\nCOLUMN n NUMBER\nIF code IN ("007", "110101199003071234") AND n IS MISSING THEN a\nELSE b'
    )
    path = book(pad, data=[["code", "n"], [7, "#N/A"], [7, None], ["110101199003071234", "NA"]])
    assert rules.predict(path).tolist() == list("aba")


def test_a_workbook_s_cells_are_written_back_as_they_were(book, tmp_path):
    extra = [["day", "code", "flag", "note"], *[[datetime.datetime(2026, 1, 5, 9, 30), "123", True, "x"]] * 4]
    rows = [own + more for own, more in zip(ROWS, extra, strict=True)]

    def add_text(sheet):
        sheet["G2"], rows[1][-1] = "=1+1", "=1+1"
        sheet["G2"].data_type = "s"

    path = book(add_text, data=rows)
    RULES.save_decisions(path, tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [list(row[:7]) for row in sheet.values] == rows and sheet["G2"].data_type == "s"
    assert [row[7] for row in sheet.values] == ["decision", *DECISIONS]
    RULES.save_decisions(path, tmp_path / "out.csv")
    assert "北京,100,否,2026-01-05 09:30:00,123,TRUE,'=1+1,否,ELSE,\n" in (tmp_path / "out.csv").read_text("utf-8")


def test_cells_that_show_the_same_keep_their_own_types(book, tmp_path):
    marks = [7, "7", True, "TRUE", "2026-01-05", datetime.datetime(2026, 1, 5), "7", 7]
    marks += [datetime.time(9, 30), "09:30:00", datetime.timedelta(hours=30)]
    rows = [["北京", income, mark] for income in (100, 300) for mark in marks]
    path, output = (
        book(data=[["申请表"], [], ["城市", "收入", "标记"], *rows[:3], [], *rows[3:]]),
        tmp_path / "out.xlsx",
    )

    def written():
        return [list(row[:3]) for row in openpyxl.load_workbook(output).active.values][1:]

    RULES.save_decisions(path, output)
    assert written() == rows
    RULES.diff(treerules.parse("IF 收入>350 THEN 是\nELSE 否"), path, output=output)
    assert written() == rows[len(marks) :]


@pytest.mark.parametrize("others", [["3.500"], [12.5, 300], ["n.a."]])
def test_a_point_in_a_text_cell_may_group_thousands(book, others):
    rules = treerules.parse("IF x>250 THEN big\nELSE small")
    path = book(data=[["id", "x"], *enumerate(["12.000", *others])])
    with pytest.raises(treerules.DataError, match=r"row 2: '12\.000' in column 'x' is not clearly one number"):
        rules.predict(treerules.TableFile(path, missing=["n.a."]))
    for decimal, decision in ((",", "big"), (".", "small")):
        assert rules.predict(treerules.TableFile(path, decimal=decimal, missing=["n.a."]))[0] == decision


@pytest.mark.parametrize("cells", [[1.234, 300], ["1.234", "300.5"], [1.234, "300"]])
def test_a_point_that_cannot_group_thousands_is_decimal(book, cells):
    path = book(data=[["id", "x"], *enumerate(cells)])
    assert treerules.parse("IF x>250 THEN big\nELSE small").predict(path).tolist() == ["small", "big"]


def test_a_csv_s_codes_stay_text_in_a_workbook(cli, write):
    write("a.rules", "IF x>1 THEN 1"), write("t.csv", "x,id,card\n2.5,007,110101199003071234\n1.50,=A1,12\n")
    cli("predict", "a.rules", "t.csv", "-o", "out.xlsx")
    assert list(openpyxl.load_workbook("out.xlsx").active.values)[1:] == [
        (2.5, "007", "110101199003071234", 1, "#1", None),
        ("1.50", "=A1", 12, 1, "#1", None),
    ]


def test_parquet_keeps_its_types(cli, write):
    table = pa.table({"x": [1, None], "id": [110101199003071234, None], "Decision": [[1], []], "ok": [True, None]})
    pq.write_table(table, "t.parquet")
    cli(
        "predict",
        write("a.rules", 'IF x>0 AND ok=TRUE AND id="110101199003071234" THEN 1'),
        "t.parquet",
        "-o",
        "out.parquet",
    )
    written = pq.read_table("out.parquet")
    assert written.select(range(4)) == table and written["new_decision"].to_pylist() == [1, None]
    assert "write .parquet instead" in cli("predict", "a.rules", "t.parquet", "-o", "out.csv", status=2).stderr
    assert not Path("out.csv").exists()


def test_numbers_are_read_as_the_spreadsheet_shows_them(book):
    path = book(data=[["x", "y"], [1.234, 1], [1100 / 1000 * 100 - 10, 1], ["1.500,5", 1]])
    rules = treerules.parse("IF x>100 THEN a\nELSE b")
    assert rules.predict(treerules.TableFile(path, decimal=",")).tolist() == list("bba")


def test_merged_headings_and_applicants(book):
    def merge(sheet):
        for cells in ("A1:A2", "C1:C2", "A3:A4", "B3:B4", "C3:C4"):
            sheet.merge_cells(cells)

    path = book(merge, data=[["城市", "财务", "批准"], [None, "收入", None], ROWS[1], [], *ROWS[2:]])
    assert treerules.train(path, "批准") == treerules.train(FRAME, "批准")
    assert RULES.predict(path).tolist() == DECISIONS


def test_a_frame_s_index_and_months_are_written_as_they_show(tmp_path):
    frame = pd.DataFrame(
        {"x": pd.array([100.1], "float32"), "month": pd.period_range("2020-01", periods=1, freq="M")},
        pd.Index(["A7"], name="id"),
    )
    treerules.parse("IF x>1 THEN a").save_decisions(frame, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1] == "A7,100.1,2020-01,a,#1,"


def archive(path, name):
    with zipfile.ZipFile(path, "w") as file:
        file.writestr(name, "x\n1\n")


@pytest.mark.parametrize(
    ("save", "said"),
    [
        (lambda path: FRAME.to_json(path), "this is JSON; convert it"),
        (lambda path: FRAME.to_json(path, orient="records", indent=2), "this is JSON; convert it"),
        (lambda path: FRAME.to_pickle(path), "this is a pickle"),
        (lambda path: FRAME.to_csv(path, compression="xz"), "an archive; unpack it"),
        (lambda path: FRAME.to_csv(path, compression="tar"), "an archive; unpack it"),
        (lambda path: archive(path, "t.csv"), "a ZIP archive, and no workbook; unpack it"),
        (lambda path: archive(path, "content.xml"), "OpenDocument file; .* save it as .xlsx"),
        (lambda path: archive(path, "xl/workbook.bin"), "an .xlsb workbook; .* save it as .xlsx"),
        (lambda path: archive(path, "xl/workbook.xml"), "damaged"),
        (lambda path: path.write_bytes(gzip.compress(b"X\n\0\0\0\3")), "this is R data"),
        (lambda path: path.write_bytes(gzip.compress(FRAME.to_parquet())), "Parquet, packed with gzip; unpack it"),
    ],
)
def test_other_formats_are_named_with_the_way_to_convert_them(tmp_path, save, said):
    save(tmp_path / "t")
    with pytest.raises(treerules.DataError, match=said):
        RULES.predict(tmp_path / "t")


@pytest.mark.parametrize(("table", "status"), [("x\n1\n", 0), ("x\noops\n", 2), ("PAR1\x15", 2)])
def test_the_copy_of_standard_input_is_removed(write, tmp_path, table, status):
    (folder := tmp_path / "temporary").mkdir()
    command = [sys.executable, "-m", "treerules", "predict", write("a.rules", "IF x>0 THEN a"), "-"]
    done = subprocess.run(command, input=table.encode(), capture_output=True, env=os.environ | {"TMPDIR": str(folder)})
    assert done.returncode == status and not list(folder.iterdir())


@pytest.mark.parametrize(("code", "advice"), [("x=-1", None), ("-1", None), ("y=-1", "MISSING (-1)"), ("z=-1", None)])
def test_a_code_that_the_rules_lack_gets_a_notice(cli, write, code, advice):
    (
        write("a.rules", "COLUMN x NUMBER MISSING (-1)\nCOLUMN y NUMBER\nIF x>0 AND y>0 THEN a\nELSE b"),
        write("t.csv", "x,y,z\n-1,-1,-1\n"),
    )
    said = cli("predict", "a.rules", "t.csv", "--missing", code).stderr
    assert f"only after {advice}" in said if advice else "exported code" not in said
