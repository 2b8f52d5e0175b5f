"""A table that is read in many parts gives what it gives in one."""

import csv
import gc
import logging
from pathlib import Path

import pandas as pd
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

import treerules
from treerules.data import parquet
from treerules.data.opening import open_table
from treerules.data.table import Values
from treerules.data.text import delimited
from treerules.data.text import records as grids
from treerules.messages import steps

RULES = treerules.parse("IF x>500 AND c=北京 THEN 1\nIF x<=500 THEN 0")
FRAME = pd.DataFrame({"x": range(1000), "c": ["a"] * 700 + ["北京", 'two\n"lines",'] * 150, "y": [0, 1] * 500})


@pytest.fixture(autouse=True, scope="module")
def small_parts():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_BYTES", 256)
        patch.setattr(delimited, "SAMPLE_BYTES", 256)
        patch.setattr(grids, "PART_CELLS", 100)
        patch.setattr(parquet, "PART_CELLS", 100)
        yield


@pytest.mark.parametrize("form", ["utf-8", "gbk", "utf-16", "ragged", "parquet"])
def test_parts_add_up_to_the_whole(cli, write, caplog, form):
    text = FRAME.to_csv(index=False, lineterminator="\n")
    if form == "parquet":
        FRAME.to_parquet("t")
    else:
        write("t", text.replace("\n600,", "\n  \n600,") if form == "ragged" else text.encode(form))
    assert len(list(open_table("t").parts())) > 10
    said = cli("predict", write("a.rules", RULES.to_text()), "t", "-o", "out.csv").stderr
    assert "no decision for 349 of 1,000 rows\n  349: c has a value that the rules do not know ('a', 'two" in said
    pd.testing.assert_frame_equal(pd.read_csv("out.csv")[list(FRAME)], FRAME)
    assert pd.read_csv("out.csv").decision.fillna(-1).tolist() == [0] * 501 + [-1] * 199 + [1, -1] * 150
    for name, table in RULES.evaluate(FRAME, target="y", by="c").tables().items():
        pd.testing.assert_frame_equal(RULES.evaluate("t", target="y", by="c").tables()[name], table)
    moved = treerules.parse(RULES.to_text().replace("<=500", "<=400"))
    assert RULES.diff(moved, "t", target="y", output="changed.csv").swaps == RULES.diff(moved, FRAME, target="y").swaps
    assert pd.read_csv("changed.csv").x.tolist() == list(range(401, 501))


@pytest.mark.parametrize(
    ("row", "said"),
    [("oops,a,0", "row 602: 'oops' in column 'x'"), ("600,a", "row 602: 2 cells"), ('600,"a,0', "row 602: a quote")],
)
def test_a_late_fault_names_its_row_and_leaves_the_old_output(cli, write, row, said):
    write("t.csv", FRAME.to_csv(index=False).replace("600,a,0", row)), write("out.csv", "old")
    assert said in cli("predict", write("a.rules", RULES.to_text()), "t.csv", "-o", "out.csv", status=2).stderr
    assert Path("out.csv").read_text() == "old" and len(list(Path().iterdir())) == 3


def test_totals_are_summed_over_every_part(write):
    with pytest.raises(treerules.DataError, match="row 1002: its numbers are the sums"):
        RULES.predict(write("t.csv", FRAME.to_csv(index=False) + "499500,,500\n"))


def test_a_line_end_in_a_cell_survives_the_end_of_a_block(write, tmp_path):
    notes = ["." * (row % 7) + "\r\n" * 9 + "." for row in range(200)]
    path = write("t.csv", FRAME[:200].assign(note=notes).to_csv(index=False))
    RULES.save_decisions(path, tmp_path / "out.parquet")
    assert pd.read_parquet(tmp_path / "out.parquet").note.tolist() == notes


def test_parquet_from_text_has_the_types_of_the_whole_file(write, tmp_path):
    early = "7,1,1,,TRUE,1,007,+86,1,无\n"
    path = write(
        "t.csv", "x,grade,whole,late,flag,word,code,phone,owner,debt\n" + early * 99 + "07,2,NA,1.5,,a,8,1,0,3"
    )
    rules = treerules.parse(
        'COLUMN x NUMBER\nCOLUMN grade TEXT\nCOLUMN owner BOOLEAN\nCOLUMN debt NUMBER MISSING ("无")\n'
        'IF x>1 AND grade="1" AND owner=TRUE AND debt IS MISSING THEN 1\nELSE 0'
    )
    rules.save_decisions(path, out := tmp_path / "out.parquet")
    first, *_, last = (list(row.values())[:10] for row in pyarrow.parquet.read_table(out).to_pylist())
    assert repr(first) == repr([7.0, "1", 1, None, True, "1", "007", "+86", True, None])
    assert repr(last) == repr([7.0, "2", None, 1.5, None, "a", "8", "1", False, 3])
    assert rules.predict(out).tolist() == rules.predict(path).tolist() == [1] * 99 + [0]


def test_progress_counts_the_rows(write, caplog):
    steps.addHandler(caplog.handler)
    with caplog.at_level(logging.INFO, "treerules"):
        RULES.evaluate(path := write("t.csv", FRAME.to_csv(index=False)))
    steps.removeHandler(caplog.handler)
    assert len(caplog.messages) > 10 and caplog.messages[-1] == f"1,000 rows of {path}"


cells = st.text(' ,;\t"\n\r0.-a中é=', max_size=6)


@given(st.lists(st.tuples(cells, st.integers(0, 999), cells), min_size=1, max_size=60), st.sampled_from(",;\t"))
def test_any_cells_pass_through_as_they_were(tmp_path_factory, rows, delimiter):
    folder = tmp_path_factory.mktemp("cells")
    with (folder / "t.txt").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([("before", "x", "after"), *rows])
    treerules.parse("IF x>500 THEN 1\nELSE 0").save_decisions(folder / "t.txt", folder / "out.txt")
    with (folder / "out.txt").open(encoding="utf-8", newline="") as file:
        written = list(csv.reader(file, delimiter=delimiter))[1:]
    assert [row[:4] for row in written] == [[before, str(x), after, str(int(x > 500))] for before, x, after in rows]


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
@pytest.mark.parametrize("job", ["save_decisions", "evaluate", "diff"])
def test_each_part_is_freed_without_the_garbage_collector(tmp_path, job, name):
    """The command line seldom collects, so a part in a reference cycle would stay, and memory grow with the table."""
    path, rules = tmp_path / name, treerules.parse(f"COLUMN x INTEGER\nCOLUMN c TEXT (a, 北京)\n{RULES}")
    FRAME.to_csv(path, index=False) if name.endswith("csv") else FRAME.to_parquet(path)
    arguments = {"save_decisions": [path, tmp_path / "out.csv"], "evaluate": [path], "diff": [RULES, path]}[job]
    gc.collect(), gc.disable()
    try:
        before = sum(type(each) is Values for each in gc.get_objects())
        getattr(rules, job)(*arguments)
        assert sum(type(each) is Values for each in gc.get_objects()) <= before
    finally:
        gc.enable()
