"""Percentages, words for a blank, and decimal marks."""

import pandas as pd
import pytest
import xlsxwriter

import treerules
from treerules import DataError, TableFile
from treerules.data.opening import open_table
from treerules.data.text import delimited
from treerules.data.text.cells import typed_value
from treerules.ir.document import Column
from treerules.ir.values import Kind

NUMBER = Column("x", Kind.NUMBER)
POINTS, SHARE = (Column("x", Kind.NUMBER, percent_of=whole) for whole in (100, 1))


@pytest.fixture(params=["csv", "frame", "parquet"])
def table(request, write, tmp_path):
    """The same text cells, as column x of each kind of table."""

    def make(cells):
        frame = pd.DataFrame({"x": cells, "y": "a"})
        if request.param == "parquet":
            frame.to_parquet(tmp_path / "t.parquet")
            return tmp_path / "t.parquet"
        return frame if request.param == "frame" else write("t.csv", frame.to_csv(index=False))

    return make


def read(data, column=NUMBER):
    return [cell for part in open_table(data).parts() for cell in part.typed({"x": column}).columns["x"].cells()]


def inferred(data, kind=None, missing=()):
    return open_table(data).inferred(["x"], {"x": kind} if kind else {}, missing).columns["x"]


@pytest.mark.parametrize("cells", [["7.1%", "65%", None, "0"], ["7,1 %", "65％", "n/a", "0%"]])
def test_percentages_are_numbers(table, cells):
    values = inferred(table(cells))
    assert (values.cells(), values.percent_of) == ([7.1, 65, None, 0], 100)
    assert values.take(slice(2)).without(["65"]).percent_of == 100
    assert read(table(cells), POINTS) == [7.1, 65, None, 0]
    assert read(table(cells), SHARE) == [0.071, 0.65, None, 0]
    assert inferred(table(cells), Kind.TEXT).kind is Kind.TEXT
    with pytest.raises(DataError, match=r"PERCENT OF 100 reads 65% as 65.*PERCENT OF 1 reads it as 0\.65"):
        read(table(cells))


def test_a_plain_number_is_taken_as_it_is(table):
    assert read(table(["0.65", "7"]), SHARE) == read(table(["0.65", "7"]), POINTS) == [0.65, 7]
    assert [typed_value(text, SHARE) for text in ("7.1%", "0.5", "")] == [0.071, 0.5, None]


def test_percentages_and_plain_numbers_do_not_mix(table):
    for reader in (inferred, lambda data: read(data, POINTS)):
        with pytest.raises(DataError, match=r"'0\.65' in column 'x'.*percent sign"):
            reader(table(["5%", "0.65", "7%"]))
    values = inferred(table(["5%", "-1.0", "7%"]), missing=["-1"])
    assert (values.cells(), values.blanks) == ([5, None, 7], ("-1",))


def test_a_lender_s_percentages_through_pandas(reference_data):
    path = reference_data / "credit" / "lending-club.csv"
    filed, framed = (open_table(each).inferred(["revol_util"], {}) for each in (path, pd.read_csv(path)))
    assert filed.columns["revol_util"].cells() == framed.columns["revol_util"].cells()
    assert filed.row(0) == {"revol_util": 83.7}


@pytest.mark.parametrize("word", ["NULL", "NA", "N/A", "NaN", "\\N", "#N/A"])
def test_a_word_for_a_blank_is_one_unless_the_rules_name_it(write, word):
    path = write("t.csv", f"x,n\n{word},{word}\nNone,1\n?,2\nna,3\n")
    blank = "IF x IS MISSING AND n IS MISSING THEN blank\nIF n>0 AND x!=z THEN filled\n"
    assert treerules.parse(blank).predict(path).tolist() == ["blank", "filled", "filled", "filled"]
    quoted = f'"{word}"'
    assert treerules.parse(f"{blank}IF x={quoted} THEN named").predict(path).tolist()[0] == "named"
    assert read(path, Column("x", Kind.TEXT, known={word: None}))[0] == word
    assert (inferred(path).cells(), inferred(path).blanks) == ([None, "None", "?", "na"], (word,))
    assert inferred(path, Kind.TEXT).cells()[0] == word


def test_a_blank_target_is_no_class(faults):
    rules = treerules.train(faults / "na-target.csv", "y")
    assert set(rules.policy.main.outcomes) == {"bad", "ok"}
    source = open_table(faults / "na-target.csv")
    labels, _ = source.whole().labels("y")
    assert source.classes(labels) == [None, "bad", "ok"]
    assert source.classes(labels, ["NA", "ok"]) == ["NA", "bad", "ok"]


def test_the_blanks_that_were_found_are_told(write, tmp_path):
    frame = pd.DataFrame({"x": [1, -9, 3], "y": [-9, 1, -1]})
    frame.to_parquet(tmp_path / "t.parquet")
    for data in (frame, tmp_path / "t.parquet", write("t.csv", frame.to_csv(index=False))):
        columns = open_table(data).inferred(["x", "y"], {}, ["x=-9.0", "-1", "无"]).columns
        assert [(each.cells(), each.blanks) for each in columns.values()] == [
            ([1, None, 3], ("-9.0",)),
            ([-9, 1, None], ("-1",)),
        ]
    assert inferred(write("t.csv", "x\n1\nNaN\n?\n\n2\n")).blanks == ("NaN", "?")
    assert inferred(pd.DataFrame({"x": [1, "无"]}), missing=["无", "-"]).blanks == ("无",)
    assert read(TableFile(write("t.csv", "x,y\n-1,2\n2,-1\n"), missing={"y": [2], "x": -1})) == [None, 2]


@pytest.mark.parametrize("other", ["700", "clerk", "true", "NA"])
def test_a_blank_does_not_depend_on_other_rows(write, other):
    rules = treerules.parse("IF score IS MISSING THEN review\nELSE ok")
    assert rules.predict(write("t.csv", f"id,score\nA,NA\nB,{other}\n")).tolist()[0] == "review"


def test_whole_numbers_are_tested_for_blanks(tmp_path):
    rules = treerules.parse("IF score IS MISSING THEN review\nELSE ok")
    pd.DataFrame({"score": pd.array([None, 700, -1], "Int64")}).to_parquet(path := tmp_path / "t.parquet")
    assert rules.predict(path).tolist() == ["review", "ok", "ok"]
    assert rules.predict(TableFile(path, missing=[-1])).tolist() == ["review", "ok", "review"]


def test_a_boolean_as_pandas_writes_it(write):
    assert read(write("t.csv", "x,y\n1.0,a\n,a\n0.0,a\n"), Column("x", Kind.BOOLEAN)) == [True, None, False]


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("x;y\n0,42;a\n7;a", [0.42, 7]),
        ("x;y\n12.000;a\n1.234,5;a", [12000, 1234.5]),
        ("x;y\n12.000;0,42\n950;1", [12000, 950]),
        ("x;y\n9,900;0,42\n950;1", [9.9, 950]),
        ("x;y\n12.000;a\n0.5;a", [12, 0.5]),
        ('x,y\n"9,900",a\n0.42,a', [9900, 0.42]),
        ('x,y\n"9,900",0.42\n950,1', [9900, 950]),
        ('x,y\n"9,900",a\n"1,250,000",a', [9900, 1250000]),
        ("x,y\n1 234,a\n1'250'000.5,a", [1234, 1250000.5]),
        ("x,y\n0.125,a\n12.000,a", [0.125, 12]),
        ("x,y\n3.142,a\n2,a", [3.142, 2]),
        ("x,y\n4.250,0.42\n3.125,1", [4.25, 3.125]),
        ("x;y\n4.250%;a\n3.125%;a", [4.25, 3.125]),
    ],
)
def test_the_one_reading_that_fits_the_file(write, text, numbers):
    assert read(write("t.csv", text), POINTS) == inferred(write("t.csv", text)).cells() == numbers


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n12.000,a\n1.250.000,a",
        "x,y\n12.000,a\n950.000,a",
        "x;y\n12.345;a\n950;a",
        'x,y\n"9,900",a\n950,a',
        'x,y\n3.142,"1,2"\n2,"2,3"',
        "x;y;z\n12.000;0,5;0.5\n950;1;1",
        "x;y\n12.000;01.2024\n950;11.2024",
        "x;y\n0,42;a\n0.42;a",
        'x,y\n"9,900","1,2"\n800,3',
        "x;y\n12.000;2024.01\n9.500;2024.02",
    ],
)
def test_two_readings_or_none_are_refused(write, text):
    for reader in (read, inferred):
        with pytest.raises(DataError, match=r"row \d: .* in column 'x'.*--decimal"):
            reader(write("t.csv", text))


def test_a_streamed_file_is_read_as_the_whole_is(write, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 256)
    many = "x;y\n" + "12.000;a\n" * 500
    assert read(write("t.csv", many + "0,5;a\n")) == [12000] * 500 + [0.5]
    assert read(write("t.csv", many + "0.5;a\n")) == [12] * 500 + [0.5]
    with pytest.raises(DataError, match=r"row 503: '0\.5'"):
        read(write("t.csv", "x;y\n0,5;a\n" + "7;a\n" * 500 + "0.5;a\n"))
    with pytest.raises(DataError, match=r"row 503: '0\.5'.*percent sign"):
        read(write("t.csv", "x;y\n5%;a\n" + "0;a\n" * 500 + "0.5;a\n"), POINTS)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [([1.25, 12.125], [1.25, 12.125]), (["0,5", 7], [0.5, 7]), (["12.000", 0.5], None), (["0,5", 1.234], None)],
)
def test_a_workbook_s_numbers_say_nothing_of_its_text(tmp_path, cells, numbers):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["x", *cells])
    if numbers:
        assert read(path) == numbers
    else:
        with pytest.raises(DataError, match=f"row 2: '{cells[0]}'.*--decimal"):
            read(path)


def test_a_word_that_is_read_as_a_blank_is_told_once(write, caplog):
    path, text = write("t.csv", "x,y\nNA,1\nNA,2\n"), "IF x!=CN THEN review\nELSE ok"
    treerules.parse(f"COLUMN x TEXT OPTIONAL MISSING (NA)\n{text}").predict(path)
    assert caplog.messages == []
    treerules.parse(text).predict(path)
    assert ["NA in column 'x' is read as a blank" in each for each in caplog.messages] == [True]


def test_the_last_mention_of_such_a_word_matters(write):
    rules = treerules.parse("IF x=CN AND x!=NA THEN ok\nIF x IS MISSING THEN ask\nELSE review")
    assert rules.simplify()[0].predict(write("t.csv", "x,y\nNA,1\n")).tolist() == ["review"]
    assert rules.diff(treerules.parse(rules.to_text().replace(" AND x!=NA", ""))).changes
