"""Parquet as Spark, Hive and others write it, and Parquet from text."""

import datetime
import struct
import subprocess
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import treerules

RULES = "IF x>1 THEN a\nELSE b"


def int96_file(nanoseconds, *times):
    """The first time has these nanoseconds more, which Arrow could not write outside its own range."""
    table = pa.table({"x": range(len(times)), "at": pa.array(times, pa.timestamp("us"))})
    options = {"compression": "none", "use_dictionary": False, "store_schema": False}
    pq.write_table(table, "t.parquet", use_deprecated_int96_timestamps=True, **options)
    noon, data = 12 * 3600 * 10**9, Path("t.parquet").read_bytes()
    Path("t.parquet").write_bytes(data.replace(struct.pack("<q", noon), struct.pack("<q", noon + nanoseconds), 1))


@pytest.mark.parametrize(
    ("year", "nanoseconds", "kind", "text"),
    [
        (9999, 0, pa.timestamp("us"), "9999-12-31 12:00:00.000000"),
        (1, 0, pa.timestamp("us"), "0001-12-31 12:00:00.000000"),
        (2026, 7, pa.timestamp("ns"), "2026-12-31 12:00:00.000000007"),
        (1960, 1007, pa.timestamp("ns"), "1960-12-31 12:00:00.000001007"),
        (9999, 999_999_999, pa.string(), "9999-12-31 12:00:00.999999999"),
    ],
)
def test_int96_times_are_unchanged(cli, write, year, nanoseconds, kind, text):
    int96_file(nanoseconds, time := datetime.datetime(year, 12, 31, 12), None)
    for output in ("o.parquet", "o.csv", "o.xlsx"):
        cli("predict", write("a.rules", RULES), "t.parquet", "-o", output)
    written = pq.read_table("o.parquet")["at"]
    assert written.type == kind and written.cast(pa.string()).to_pylist() == [text, None]
    assert Path("o.csv").read_text().splitlines()[1:] == [f"0,{text},b,ELSE,", "1,,b,ELSE,"]
    in_excel = text if nanoseconds else time if year > 1900 else str(time)
    assert openpyxl.load_workbook("o.xlsx").active["B2"].value == in_excel


@pytest.mark.parametrize(
    ("kind", "encoding"),
    [
        (pa.string_view(), None),
        (pa.large_string(), None),
        (pa.binary(), None),
        (pa.binary_view(), None),
        (pa.dictionary(pa.int32(), pa.binary()), None),
        (pa.binary(), "gbk"),
        (pa.string(), "gbk"),
    ],
)
def test_text_however_it_is_stored(cli, write, kind, encoding):
    cities = pa.array([each and each.encode(encoding or "utf-8") for each in ["北京", "上海", None] * 20])
    pq.write_table(pa.table({"city": cities.cast(kind, safe=False), "y": [1, 0, 0] * 20}), "t.parquet")
    options = ["--encoding", encoding] if encoding else []
    cli("train", "t.parquet", "--target", "y", "-o", "a.rules", *options)
    cli("predict", "a.rules", "t.parquet", "-o", "o.csv", *options)
    assert [line.split(",")[:3] for line in Path("o.csv").read_text().splitlines()[1:4]] == [
        ["北京", "1", "1"],
        ["上海", "0", "0"],
        ["", "0", "0"],
    ]
    table = treerules.TableFile("t.parquet", encoding=encoding)
    treerules.load("a.rules").diff(treerules.parse("IF city=北京 THEN 0\nELSE 0"), table, output="o.parquet")
    assert pq.read_table("o.parquet")["city"].cast(pa.binary()).to_pylist() == [cities[0].as_py()] * 20
    if encoding:
        assert "column 'city'" in cli("predict", "a.rules", "t.parquet", status=2).stderr


def test_a_single_is_the_decimal_that_it_prints_as(cli, write):
    pq.write_table(pa.table({"x": pa.array([0.3, 0.30000004, None], pa.float32())}), "t.parquet")
    write("a.rules", "IF x IS MISSING THEN blank\nIF x<=0.3 THEN low\nELSE high")
    for output in ("o.csv", "o.xlsx", "o.parquet"):
        cli("predict", "a.rules", "t.parquet", "-o", output)
        assert treerules.load("a.rules").predict(output).tolist() == ["low", "high", "blank"]


@pytest.fixture
def spark_folder(tmp_path):
    parts = {
        "month=3/branch=007/part-00000.snappy.parquet": [1, 2],
        "month=3/branch=007/part-00001.snappy.parquet": [],
        "month=3/branch=北京%2F1/part-00000.snappy.parquet": [3],
        "month=__HIVE_DEFAULT_PARTITION__/branch=007/000000_0": [4],
    }
    for name, numbers in parts.items():
        (path := tmp_path / "t" / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"x": pa.array(numbers, pa.int32())}), path)
        path.with_name(f".{path.name}.crc").write_text("crc")
    (tmp_path / "t" / "_SUCCESS").touch()
    return tmp_path / "t"


def test_a_spark_folder_is_one_table(cli, write, spark_folder):
    cli(
        "predict",
        write("a.rules", 'IF month IS MISSING OR month>3 OR branch!="007" THEN 1\nELSE 0'),
        "t",
        "-o",
        "o.parquet",
    )
    assert pq.read_table("o.parquet").select(range(4)).to_pydict() == {
        "x": [1, 2, 3, 4],
        "month": [3, 3, 3, None],
        "branch": ["007", "007", "北京/1", "007"],
        "decision": [0, 0, 1, 1],
    }
    assert treerules.load("a.rules").predict("t").tolist() == [0, 0, 1, 1]
    assert treerules.load("a.rules").evaluate("t").overall.rows[0] == 4
    assert cli("build", "t", "--target", "branch", "-o", "out").exit_code == 0


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("_delta_log/0.json", "{}", "include deleted rows"),
        ("_temporary/0", "", "has not finished"),
        ("old/a.parquet", "", "is not one table"),
        ("part-00001.csv", "x\n1\n", "only Parquet files are read together"),
        ("month=4/branch=1/a.parquet", {"y": [1]}, "only one has the column 'x'"),
        ("month=4/branch=1/a.parquet", {"x": ["1"]}, "differ in a column's type"),
    ],
)
def test_a_folder_that_is_not_one_table_is_refused(spark_folder, name, content, said):
    (path := spark_folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content) if isinstance(content, str) else pq.write_table(pa.table(content), path)
    with pytest.raises(treerules.DataError, match=said):
        treerules.parse(RULES).predict(spark_folder)


def test_a_folder_of_one_csv_part_is_that_file(tmp_path, write):
    write("part-00000.csv", "x\n1\n2\n"), write("_SUCCESS", "")
    assert treerules.parse(RULES).predict(tmp_path).tolist() == ["b", "a"]


@pytest.mark.parametrize(
    ("cells", "written"),
    [
        (["1.10", "2.5"], ["1.10", "2.5"]),
        (["1E5", "2"], ["1E5", "2"]),
        (["1e5", "2"], ["1e5", "2"]),
        ([".5", "5."], [".5", "5."]),
        (["-0", "1"], ["-0", "1"]),
        (["0x1F", "1"], ["0x1F", "1"]),
        ([" 5", "１"], [" 5", "１"]),
        (["65%", "7.5%"], ["65%", "7.5%"]),
        (["NA", ""], ["NA", ""]),
        (["0.1234567890123456789", "1"], ["0.1234567890123456789", "1"]),
        (["9007199254740993", "1"], ["9007199254740993", "1"]),
        (["tRUE", "FALSE"], ["tRUE", "FALSE"]),
        (["-9999", "", "12"], [-9999, None, 12]),
        (["1.1", "2", "1e-05", "0.30000000000000004", "12345678901.5"], [1.1, 2.0, 1e-05, 0.1 + 0.2, 12345678901.5]),
        (["1.0", "NA"], [1.0, None]),
        (["True", "False", ""], [True, False, None]),
    ],
)
def test_an_unread_column_is_typed_only_if_no_cell_changes(cli, write, cells, written):
    write("t.csv", "x,other\n" + "".join(f"{row},{cell}\n" for row, cell in enumerate(cells)))
    cli("predict", write("a.rules", RULES), "t.csv", "-o", "o.parquet", "--missing", "-9999")
    assert repr(pq.read_table("o.parquet")["other"].to_pylist()) == repr(written)


def test_what_the_rules_read_is_decided_the_same_from_parquet(cli, write):
    rules = "COLUMN rate NUMBER PERCENT OF 1\nCOLUMN job TEXT\nCOLUMN note NUMBER\nCOLUMN x NUMBER\n"
    rules += "IF job IS MISSING OR job=学生 THEN a\nIF note IS MISSING THEN b\n"
    write("a.rules", rules + "IF rate>0.5 AND x>1000 THEN c\nELSE d")
    write("t.csv", "job;note;rate;x;other\nNULL;1;1%;0,5;1.234\n 学生;1;1%;1;2\nz;NA;1%;1;3\nz;1;65,5%;1.234;4\n")
    cli("predict", "a.rules", "t.csv", "-o", "o.parquet")
    written = pq.read_table("o.parquet").to_pydict()
    assert treerules.load("a.rules").predict("o.parquet").tolist() == written["decision"] == list("aabc")
    assert [written[name][-1] for name in ("rate", "x")] == ["65,5%", 1234] and written["other"][0] == "1.234"
    treerules.parse("IF note IS MISSING THEN b").save_decisions("t.csv", "o.parquet")
    assert pq.read_table("o.parquet")["note"].to_pylist() == [1, 1, None, 1]


def test_an_index_of_consecutive_ids_is_kept(cli, write):
    pd.DataFrame({"x": [0, 2]}, pd.RangeIndex(1001, 1003, name="appid")).to_parquet("t.parquet")
    write("a.rules", "IF appid>1001 THEN a\nELSE b")
    cli("predict", "a.rules", "t.parquet", "-o", "out.parquet")
    assert pq.read_table("out.parquet").select(["appid", "decision"]).to_pydict() == {
        "appid": [1001, 1002],
        "decision": ["b", "a"],
    }
    assert treerules.load("a.rules").evaluate("t.parquet").rules["rows"].tolist() == [1, 1]


def test_a_small_float32_column_is_read_without_loading_numba():
    program = (
        "import sys, numpy; from treerules.data.opening import open_table;"
        "open_table({'x': numpy.float32([0.3])}).inferred(['x'], {}); sys.exit('numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
