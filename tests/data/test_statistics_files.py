"""The files of SAS, SPSS, Stata and Weka."""

import datetime
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import treerules
from treerules.data.opening import open_table

FRAME = pd.DataFrame(
    {
        "city": ["北京", "上海", "北京", "广州", "北京", None] * 10,
        "income": [100, 200, 300, 400, None, 500] * 10,
        "bad": [1, 1, 0, 1, 1, 0] * 10,
    }
)


def arff(frame, path):
    head = "% loans\n@RELATION t\n@attribute city {北京,上海,广州}\n"
    head += "@attribute income numeric\n@attribute bad {0,1}\n@data\n"
    Path(path).write_text(head + frame.to_csv(index=False, header=False, na_rep="?"), "utf-8")


WRITERS = {
    "sas7bdat": pyreadstat.write_sas7bdat,
    "xpt": pyreadstat.write_xport,
    "sav": pyreadstat.write_sav,
    "zsav": lambda frame, path: pyreadstat.write_sav(frame, path, compress=True),
    "dta": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
    "arff": arff,
    "feather": pd.DataFrame.to_feather,
    "orc": pd.DataFrame.to_orc,
}
READERS = {"o.csv": pd.read_csv, "o.xlsx": partial(pd.read_excel, engine="openpyxl"), "o.parquet": pd.read_parquet}


def learned(path, target="bad", **options):
    return treerules.train(path, target, **options).policy.main.rules


@pytest.mark.parametrize("suffix", WRITERS)
def test_each_gives_what_its_csv_gives(cli, suffix):
    WRITERS[suffix](FRAME, path := f"t.{suffix}")
    FRAME.astype({"income": "Int64"}).to_csv("t.csv", index=False)
    assert learned(path) == learned("t.csv")
    cli("train", path, "--target", "bad", "-o", "a.rules")
    assert treerules.load("a.rules").evaluate(path).overall.accuracy[0] == 1
    for output, read in READERS.items():
        cli("predict", "a.rules", path, "-o", output)
        pd.testing.assert_frame_equal(read(output)[list(FRAME)], FRAME, check_dtype=False)
        assert read(output).decision.tolist() == FRAME.bad.tolist()


def test_sas_needs_no_extra(reference_data, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    sas, text = reference_data / "credit" / "hmeq.sas7bdat", tmp_path / "t.csv"
    pd.read_sas(sas, encoding="ascii").to_csv(text, index=False, float_format="%.17g")
    assert learned(sas, "BAD") == learned(text, "BAD")


def test_a_missing_extra_is_named(cli, monkeypatch):
    pyreadstat.write_sav(FRAME, "t.sav")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    assert 'pip install "treerules[stats]"' in cli("train", "t.sav", "--target", "bad", status=2).stderr


def test_weka_s_file(faults):
    rules = treerules.train(faults / "tiny.arff", "y")
    assert rules.predict(pd.DataFrame({"income": [1500, 8500]})).tolist() == ["bad", "ok"]


def test_each_kind_of_weka_attribute(write):
    head = "@relation r\r\n@attribute 'x' integer\r\n@attribute 'the job' {a,'b, c'}\r\n@attribute n string\r\n"
    head += "@attribute day date 'yyyy-MM-dd'\r\n@attribute own {TRUE,FALSE}\r\n@attribute grade {1,2}\r\n@data\r\n"
    table = open_table(write("t", head + "1,a,007,2026-01-05,TRUE,2\r\n% note\r\n1.5, 'b, c', ?, ?, ?, ?\r\n"))
    assert [list(row.values()) for row in table.whole().cells().to_pylist()] == [
        [1, "a", "007", "2026-01-05", True, 2],
        [1.5, "b, c", None, None, None, None],
    ]
    assert table.categorical == ["grade"] and table.names[:2] == ["x", "the job"]
    with pytest.raises(treerules.DataError, match="line 9: 1,000,a"):
        open_table(write("t", head + "1,000,a,007,2026-01-05,TRUE,2"))


@pytest.mark.parametrize(
    ("suffix", "declared", "option"),
    [("sas7bdat", 125, None), ("sas7bdat", 62, "gbk"), ("xpt", None, "gbk"), ("dta", None, "gbk"), ("dta", None, None)],
)
def test_gbk_with_padding_and_a_character_cut_in_half(tmp_path, suffix, declared, option):
    path, frame = tmp_path / f"t.{suffix}", pd.DataFrame({"NNNNNNNN": ["A" * 14, "B" * 14, "C" * 14, ""]})
    frame.to_stata(path, write_index=False) if suffix == "dta" else WRITERS[suffix](frame, path)
    data = bytearray(path.read_bytes().replace(b"NNNNNNNN", "申请城市".encode("gbk")))
    data = data.replace(b"A" * 14, "北京市".encode("gbk").ljust(14)).replace(b"B" * 14, "上海市浦东新区".encode("gbk"))
    data = data.replace(b"C" * 14, " 广州市天河区人民".encode("gbk")[:14] if option or declared else b" " * 14)
    if declared:
        data[70] = declared
    path.write_bytes(data)
    rules = treerules.parse("IF 申请城市 IS MISSING THEN c\nIF 申请城市 IN (北京市, 广州市天河区) THEN a\nELSE b")
    decisions = "abac" if option or declared else "abcc"
    assert rules.predict(treerules.TableFile(path, encoding=option)).tolist() == list(decisions)


@pytest.mark.parametrize("write_file", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_value_labels_are_categories_and_codes_are_numbers(tmp_path, write_file):
    frame = pd.DataFrame({"job": [1, 2, 3] * 20, "income": [0, 5, 9, 9] * 15, "bad": [0, 1, 0] * 20})
    labels = {"job": {1: "职员", 2: "学生", 3: "退休"}, "income": {0: "none"}}
    write_file(frame, path := tmp_path / "t", variable_value_labels=labels)
    assert "job=学生" in treerules.train(path, "bad").to_text()
    assert "学生" not in treerules.train(path, "bad", numeric=["job"]).to_text()
    for condition in ("job=学生", "job=2"):
        rules = treerules.parse(f"IF {condition} AND income>=0 THEN 1\nELSE 0")
        assert rules.predict(path).tolist() == frame.bad.tolist()
    with pytest.raises(treerules.DataError, match="'job' should hold text"):
        treerules.parse('IF job="2" THEN 1\nELSE 0').predict(path)


def test_special_missing_values_singles_and_dates(cli, write):
    days = [datetime.date(2026, 1, 5), datetime.date(9999, 12, 31), None]
    frame = pd.DataFrame({"x": [0.3, 0.4, -9], "day": days})
    pyreadstat.write_sav(frame, "t.sav", missing_ranges={"x": [-9]})
    pyreadstat.write_dta(frame.assign(x=[0.3, 0.4, "a"]), "t.dta", missing_user_values={"x": ["a"]})
    write("a.rules", "IF x IS MISSING THEN blank\nIF x<=0.3 THEN low\nELSE high")
    for path in ("t.sav", "t.dta"):
        cli("predict", "a.rules", path, "-o", "out.csv")
        lines = Path("out.csv").read_text().splitlines()[1:]
        assert lines == ["0.3,2026-01-05,low,#2,", "0.4,9999-12-31,high,ELSE,", ",,blank,#1,"]
    pd.DataFrame({"x": np.float32([0.3, 0.4, np.nan])}).to_stata("single.dta")
    assert treerules.load("a.rules").predict("single.dta").tolist() == ["low", "high", "blank"]


@pytest.mark.parametrize("suffix", ["sas7bdat", "sav", "dta", "feather", "orc"])
def test_a_file_that_is_cut_short_is_refused(cli, suffix):
    WRITERS[suffix](FRAME, path := Path(f"t.{suffix}"))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert "cannot read it as" in cli("train", path, "--target", "bad", status=2).stderr
