"""Tables as people save them."""

import gzip
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import treerules

CLEAN = "城市,收入,批准\n北京,100,否\n上海,200,否\n北京,300,是\n上海,400,是\n"
TOTALS = ["总和", "合  计", "合计（元）", "总计：2人", "北京小计", "北京 汇总", "All", "合計", "Total"]
RULES = treerules.parse("IF 收入>250 AND 城市=北京 THEN 是\nELSE 否")


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "gbk", "utf-16")),
        *(CLEAN.replace(",", delimiter) for delimiter in (";", "\t", " , ", " ", "   ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\n,,\n", ",\n", "\n  \n")),
        CLEAN.rstrip(),
        CLEAN.replace("300", "３００"),
        CLEAN.replace("北京", '"北京"'),
        "贷款申请\n\n" + CLEAN,
        "贷款申请,,\n" + CLEAN,
    ],
)
def test_an_ordinary_file_reads_as_the_clean_one(write, content):
    path = write("saved.csv", content)
    assert RULES.predict(path).tolist() == ["否", "否", "是", "否"]
    assert (
        treerules.train(path, "批准").policy.main.rules
        == treerules.train(write("clean.csv", CLEAN), "批准").policy.main.rules
    )


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (CLEAN.replace("300", "未知"), "row 4: '未知' in column '收入' is not a number"),
        (CLEAN.replace("\n北京,300", '\n\n北京,"1,300"'), "row 5: '1,300' in column '收入'"),
        (CLEAN.replace("100,", "1%,"), "row 2: '1%' in column '收入'"),
        (CLEAN.replace("300", "1,300"), "row 4: 4 cells under 3 column names"),
        (CLEAN.replace("200,否", "200"), "row 3: 2 cells under 3 column names"),
        (CLEAN.replace("200,否", '200,"否'), "row 3: a quote is not closed"),
        (CLEAN.replace("批准", "收入"), "two columns are called '收入'"),
        ("", "the file is empty"),
        (b"\x00\x81 \x08\xff\x01\x02" * 21, "name its encoding with --encoding"),
        (b"PK\x03\x04\x00\x81", "or it is damaged"),
        (b"PAR1\x15\x00\x81", "cannot read it as Parquet"),
        ("<html><table><tr><td>收入", "this is a web page"),
        (CLEAN.replace("批准\n", "批准\n,（元）,\n"), "row 2: '（元）' in column '收入' looks like a row of units"),
        (CLEAN.replace("批准\n", "批准\n,thousand,\n"), "row 2: 'thousand' in column '收入'.*a row of units"),
        (CLEAN.replace("北京,300", "小计,7,是\n北京,300"), "row 4: '小计' in column '城市' looks like a row of totals"),
        (CLEAN + "Total,7,是\n", "row 6: 'Total' in column '城市' looks like a row of totals"),
        (CLEAN + "Average,7,\n", "row 6: 'Average' in column '城市' looks like a row of totals"),
        (CLEAN + "王小计,7,\n", "row 6: '王小计' in column '城市' looks like a row of totals"),
        (CLEAN.replace("北京,300,是", "小计,300,\n北京,x,是"), "row 5: 'x' in column '收入'"),
        (CLEAN + "北京\n", "row 6: 1 cell under 3 column names"),
        (CLEAN + "\n北京,500\n", "row 7: 2 cells under 3 column names"),
        (CLEAN.replace("北京,300", "\n注：含税\n北京,300"), "row 5: 1 cell under 3 column names"),
        (CLEAN.replace("300,是", "9,000,"), "row 4: 4 cells under 3 column names"),
        ("城市,收入,批准\n北京,9,000,\n", "row 2: 4 cells under 3 column names"),
        (CLEAN.replace("\n", ",\n").replace("300,是", "9,000,"), "row 4: 5 cells under 4 column names"),
        (CLEAN.encode() + "广州,500,是\n".encode("gbk"), "not text in UTF-8.*--encoding"),
        (CLEAN.encode() + "女,500,女\n".encode("gbk"), "not text in UTF-8.*--encoding"),
        (CLEAN.encode("gbk") * 9 + "广州,500,是的\n".encode(), "--encoding"),
        (gzip.compress(b"x" * 2**23, mtime=0), "a line is longer than the limit of 4 MB"),
        (CLEAN + ",1000,\n", "row 6: its numbers are the sums of those above"),
        (CLEAN.replace("批准\n", "批准\ncity,income,approved\n"), "row 2: 'income' in column '收入' looks like"),
        (CLEAN.replace("200", "020").replace("400", "unknown") + "北京,5,是\n", "row 5: 'unknown' in column '收入'"),
        (CLEAN.replace(",", ";").replace("100", "12.000").replace("200", "1500"), "'12.000' in column '收入'"),
        *((CLEAN.replace(",", each).replace("100", "12.000"), "'12.000' in column '收入'") for each in ",\t"),
        (CLEAN.replace("100", "#DIV/0!"), "row 2: '#DIV/0!' in column '收入' is not a number"),
        (CLEAN + "\ufeff" + CLEAN, "row 6: the column names come again"),
        (CLEAN + CLEAN, "row 6: the column names come again"),
        (CLEAN.partition("\n")[2], "row 1: this looks like data; name the columns with --names"),
        (CLEAN.replace("上海", "#REF!"), "row 3: '#REF!' in column '城市' is not a value"),
    ],
    ids=lambda each: repr(each)[-60:],
)
def test_a_doubtful_file_is_refused_with_the_place_and_cause(write, content, said):
    for read in (RULES.predict, lambda path: treerules.train(path, "批准")):
        with pytest.raises(treerules.TreeRulesError, match=said):
            read(write("saved.csv", content))


def test_blank_markers_depend_on_the_column_s_type(write):
    rules = treerules.parse("IF n IS MISSING AND country=NA THEN a\nIF n>0 THEN b")
    assert rules.predict(write("t.csv", "n,country\nNA,NA\n?,NA\n1,NA\n")).tolist() == ["a", "a", "b"]


def test_codes_stay_text_unless_told(write, caplog):
    path = write("t.csv", "code,card,y\n007,622202123456789012,a\n012,622202123456789012,b\n")
    assert treerules.train(path, "y").policy.main.columns["code"].known.keys() == {"007", "012"}
    assert "007 looks like a code" in caplog.text
    assert treerules.train(path, "y", numeric=["code"]).policy.main.columns["code"].kind == "INTEGER"


def test_rows_with_no_target_are_counted(caplog):
    treerules.train(pd.DataFrame({"x": [1, 2, 3], "y": ["a", None, "b"]}, index=[10, 20, 30]), "y")
    assert "left out the rows with no y: 1, from row 20" in caplog.text


@pytest.mark.parametrize(
    ("encoding", "values"),
    [
        ("gbk", "是否"),
        ("gbk", "男女"),
        ("gbk", ["女", "x"]),
        ("gbk", ["拒绝", "x"]),
        ("gbk", ["违约", "硕士"]),
        ("big5", ["台北", "高雄"]),
        ("cp1251", ["Москва", "Казань"]),
        ("utf-8", ["Łódź", "dům"]),
        ("cp1252", ["Köln", "São Paulo"]),
        ("cp1252", ["Müller", "café"]),
        ("utf-8", ["€5", "£3"]),
        ("utf-8", ["准ñ收“月", "ж"]),
    ],
)
@pytest.mark.parametrize("pairs", [2, 500])
def test_a_few_non_ascii_cells_under_english_names(write, encoding, values, pairs):
    text = "id,income,flag\n" + "".join(f"{row},{row * 977},{values[row % 2]}\n" for row in range(2 * pairs))
    rules = treerules.load(write("a.rules", f'IF flag="{values[0]}" THEN 1\nELSE 0'))
    assert rules.predict(write("t.csv", text.encode(encoding))).tolist() == [1, 0] * pairs


def test_separators_need_the_decimal_mark(cli, write):
    (
        write("a.rules", "IF x>100 THEN big\nELSE small"),
        write("t.csv", "x;y\n12.000;a\n950;b\n"),
        write("u.csv", "x;y\n1.234,5;a\n1,5;b\n"),
    )
    assert "--decimal" in cli("predict", "a.rules", "t.csv", status=2).stderr
    assert "12.000;a;big" in cli("predict", "a.rules", "t.csv", "--decimal", ",").stdout
    assert "12.000;a;small" in cli("predict", "a.rules", "t.csv", "--decimal", ".").stdout
    assert "1.234,5;a;big;#1;\n1,5;b;small" in cli("predict", "a.rules", "u.csv", "--decimal", ",").stdout


@pytest.mark.parametrize("cells", [["12.345", "950"], ["12.500", "950", "0.5"]])
def test_three_decimals_are_decimals_in_a_file_with_commas(write, cells):
    path = write("t.csv", "x,y\n" + "".join(f"{cell},a\n" for cell in cells))
    assert treerules.parse("IF x>100 THEN big\nELSE small").predict(path).tolist()[:2] == ["small", "big"]


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN + f"{label},1000,\n" for label in TOTALS),
        CLEAN + "Total,1000,是\nAverage,250,\n",
        CLEAN + "合计,1000\n",
        CLEAN + "合计,1000,\n\n制表人：风险部,,\n",
        CLEAN + "\n\nTotal amount funded: 1000\nConfidential\n",
        CLEAN + ",,\nTotal amount funded in policy code 1: 1000,,\n",
        CLEAN + "(4 rows)\n",
        CLEAN.replace("北京,300", "甲小计,300,\n北京,300") + "乙小计,700,\n总计,1000,\n",
    ],
)
def test_totals_and_notes_are_skipped_with_a_notice(write, caplog, content):
    assert RULES.predict(write("t.csv", content)).tolist() == ["否", "否", "是", "否"]
    assert sum(" notes " in message for message in caplog.messages) == 1
    assert treerules.train(write("t.csv", content), "批准") == treerules.train(write("clean.csv", CLEAN), "批准")


@pytest.mark.parametrize("name", ["footer.csv", "space.data"])
def test_a_lender_s_layouts(faults, name):
    target = "status" if name == "footer.csv" else "y"
    assert treerules.train(faults / name, target).policy.meta["training_rows"] == "4"


@pytest.mark.parametrize(("delimiter", "option"), [("^", "^"), ("，", "，"), ("\t", "tab"), ("\x01", "\x01")])
def test_a_named_delimiter(cli, write, delimiter, option):
    write("a.rules", RULES.to_text()), write("t.txt", CLEAN.replace(",", delimiter))
    decided = cli("predict", "a.rules", "t.txt", "--delimiter", option).stdout
    assert decided.splitlines()[3].split(delimiter)[:4] == ["北京", "300", "是", "是"]


def test_spaces_in_a_file_of_one_column_part_nothing(write):
    rules = treerules.parse('IF `home city`="New York" THEN a\nELSE b')
    assert rules.predict(write("t.csv", "home city\nNew York\nSan Diego\n")).tolist() == ["a", "b"]


def test_an_algorithm_by_its_usual_name(cli, write):
    write("t.csv", CLEAN)
    usual, own = (cli("train", "t.csv", "--target", "批准", "--algorithm", name).stdout for name in ("C4.5", "c45"))
    assert usual == own


@pytest.mark.parametrize("last", ["Totaal;10;12,1;", ";10;12,1;", "abcd;10;12,1;2"])
def test_totals_are_known_by_their_sums(write, last):
    text, rules = "name;n;x;y\na;1;1,5;0\nb;2;2,5;1\nc;3;3,5;0\nd;4;4,6;1\n", treerules.parse("IF n>2 THEN a\nELSE b")
    with pytest.raises(treerules.DataError, match=r"row 6: its numbers are the sums.*--all-rows"):
        rules.predict(treerules.TableFile(write("t.csv", text + last), decimal=","))
    assert len(rules.predict(treerules.TableFile(write("t.csv", text + last), decimal=",", all_rows=True))) == 5
    assert len(rules.predict(treerules.TableFile(write("t.csv", text + "e;10;90,5;1"), decimal=","))) == 5


def test_infinity_in_the_first_row_is_no_unit(write):
    assert RULES.predict(write("t.csv", CLEAN.replace("100", "inf"))).tolist() == ["是", "否", "是", "否"]


def test_a_code_that_comes_again_is_no_sum(write):
    path = write("t.csv", "x,y\n" + "1,2\n3,4\n5,6\n999999999,999999999\n" * 2)
    assert len(treerules.parse("IF x>2 THEN a\nELSE b").predict(path)) == 8


def test_a_second_row_of_names_above_categories(write):
    rows = "北京,租房,否\n上海,自有,是\n" * 5
    with pytest.raises(
        treerules.DataError, match="row 2: 'city' in column '城市' looks like a row of units or of names"
    ):
        treerules.train(write("t.csv", "城市,住房,批准\ncity,home,approved\n" + rows), "批准")
    assert treerules.train(write("t.csv", "城市,住房,批准\n广州,按揭,是\n" + rows), "批准")


def test_amounts_that_are_typed_as_text_get_a_notice(caplog):
    frame = pd.DataFrame({"x": list(map(str, range(20))) * 3, "y": ["a", "b"] * 30})
    treerules.train(frame, "y", categorical=["x"])
    assert not caplog.messages
    treerules.train(frame, "y")
    assert "x holds numbers as text" in caplog.text


def test_blanks_in_a_file_of_one_column(write):
    rules = treerules.parse("IF x IS MISSING THEN a\nELSE b")
    assert rules.predict(write("t.csv", 'x\n1\n\n""\nNA\n2\n\n')).tolist() == list("baaab")


@pytest.mark.parametrize(
    "content",
    [
        "导出时间,2026-01-05\n制表,风险部\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        ",申请信息,\n" + CLEAN,
        CLEAN.replace("否\n", "否,\n").replace("是\n", "是,\n"),
        CLEAN.replace("批准\n", "批准,,\n"),
        "".join(f",{line}\n" for line in ["", *CLEAN.splitlines()]),
        "".join(",".join(line.split(",")[::-1]) + "\n" for line in CLEAN.splitlines()),
        CLEAN.replace("北京", '="北京"').replace(",是", ', "是"'),
        CLEAN + "\x1a",
        "".join(", ".join(f'"{cell}"' for cell in line.split(",")) + "\n" for line in CLEAN.splitlines()),
        gzip.compress(CLEAN.encode("gbk"), mtime=0),
    ],
)
def test_other_layouts_give_the_same_file_of_rules(write, content):
    path = write("saved.csv" if isinstance(content, str) else "saved.csv.gz", content)
    assert RULES.predict(path).tolist() == ["否", "否", "是", "否"]
    assert treerules.train(path, "批准") == treerules.train(write("clean.csv", CLEAN), "批准")


def test_a_table_with_no_header(cli, write):
    write("bare.txt", CLEAN.partition("\n")[2]), write("clean.csv", CLEAN)
    clean = cli("train", "clean.csv", "--target", "批准").stdout
    for arguments in (["bare.txt"], ["clean.csv"], ["clean.csv", "--header"]):
        assert cli("train", *arguments, "--names", "城市,收入,批准", "--target", "批准").stdout == clean
    assert "IF x1<=250 THEN 否" in cli("train", "bare.txt", "--no-header", "--target", "x2").stdout
    assert "has 3 columns" in cli("train", "bare.txt", "--names", "a,b", "--target", "b", status=2).stderr


@pytest.mark.parametrize("header", ["0,1,2", "city,2025,y", "a,b,c"])
def test_names_are_not_taken_for_data(write, header):
    path = write("t.csv", header + "\n" + CLEAN.partition("\n")[2])
    assert len(treerules.train(path, header[-1])) == 2


def test_the_public_tables_load(cli, reference_data):
    adult = reference_data / "credit" / "adult.data"
    assert "this looks like data" in cli("train", adult, "--target", "<=50K", status=2).stderr
    rules = treerules.train(treerules.TableFile(adult, header=False), "x14", missing="?", algorithm="id3")
    assert rules.policy.meta["training_rows"] == "32561"
    assert "?" not in rules.policy.main.columns["x1"].known and rules.policy.main.columns["x1"].missing_codes == ("?",)
    for path in (reference_data / "textbook").iterdir():
        bare, lines = path.name.startswith("loan16"), path.read_text(encoding="utf-8").split()
        target = "x4" if bare else lines[0].split(",")[-1]
        learned = treerules.train(treerules.TableFile(path, header=not bare and None), target)
        assert int(learned.policy.meta["training_rows"]) == len(lines) - (not bare)


def test_missing_words_are_recorded_so_that_scoring_needs_no_option(cli, write):
    write("t.csv", "收入,城市,y\n100,北京,a\n未知,未知,b\n-9999,北京,b\n300,北京,a\n")
    cli("train", "t.csv", "--target", "y", "--missing", "未知", "--missing", "-9999", "-o", "a.rules")
    rules = treerules.load("a.rules")
    assert 'COLUMN 收入 INTEGER OPTIONAL MISSING (-9999, "未知")' in rules.to_text()
    assert rules.predict("t.csv").tolist() == list("abba")
    by_income = treerules.parse('COLUMN x NUMBER MISSING (-9999, "未知")\nIF x IS MISSING THEN b\nELSE a')
    assert by_income.predict(pd.DataFrame({"x": [1, "未知", -9999]})).tolist() == list("abb")
    assert by_income.predict(write("u.csv", "x\n1\n未知\n-9999.0\n")).tolist() == list("abb")
    assert by_income.predict(
        treerules.TableFile(write("v.csv", "x\n1\n-\n-1.0\n"), missing=["-", -1])
    ).tolist() == list("abb")


def test_a_stray_word_in_a_target_of_numbers_is_refused(write):
    with pytest.raises(treerules.DataError, match="row 4: 'x' in column 'y'"):
        treerules.train(write("t.csv", "a,y\n1,0\n2,1\n3,x\n4,1\n"), "y")


def test_standard_input(write):
    command = [sys.executable, "-m", "treerules", "predict", write("a.rules", RULES.to_text()), "-"]
    decided = subprocess.run(command, input=CLEAN.encode("gbk"), capture_output=True, check=True).stdout.decode()
    assert decided.splitlines()[3] == "北京,300,是,是,#1,"


def test_output_for_excel_s_users_has_the_mark(cli, write):
    write("a.rules", RULES.to_text())
    for encoding, mark in (("gbk", "\ufeff"), ("utf-8-sig", "\ufeff"), ("utf-8", "")):
        cli("predict", "a.rules", write("t.csv", CLEAN.encode(encoding)), "-o", "out.csv")
        assert Path("out.csv").read_text(encoding="utf-8").startswith(mark + "城市,")


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        *(("gbk", word) for word in ["失业", "女", "小学", "北京", "男", "拒绝"]),
        *(("utf-8", word) for word in ["£3", "да", "łó", "Ů", "失业"]),
        ("cp1252", "Größe"),
    ],
)
def test_a_rule_file_with_one_foreign_word(write, tmp_path, encoding, word):
    rules = treerules.parse(f'IF job="{word}" THEN no\nELSE ok')
    rules.save(tmp_path / "saved.rules")
    assert treerules.load(tmp_path / "saved.rules") == rules
    assert word == "Ů" or treerules.load(write("a.rules", rules.to_text().encode(encoding))) == rules  # It is GBK's 女.


@pytest.mark.parametrize(("encoding", "word"), [("cp1250", "Łódź"), ("cp949", "서울"), ("cp932", "会社員")])
def test_another_encoding_must_be_named(write, encoding, word):
    text = f'IF city="{word}" THEN a\nELSE b'
    with pytest.raises(treerules.TreeRulesError, match="save it as UTF-8"):
        treerules.load(write("a.rules", text.encode(encoding)))
    path = write("t.csv", f"id,city\n1,{word}\n".encode(encoding))
    with pytest.raises(treerules.TreeRulesError, match="--encoding"):
        treerules.parse(text).predict(path)
    assert treerules.parse(text).predict(treerules.TableFile(path, encoding=encoding)).tolist() == ["a"]


def test_a_value_is_not_taken_for_a_column_s_name(write):
    path = write("t.csv", "姓名,状态\n张,正常\n李,正常\n王,逾期\n赵,正常\n")
    with pytest.raises(treerules.DataError, match="no column '逾期'"):
        treerules.train(path, "逾期")


def test_a_comma_loses_a_tie_between_delimiters(write):
    table = treerules.TableFile(write("t.csv", "1;2,5\n2;300,5\n"), names=["id", "x"], decimal=",")
    assert treerules.parse("IF x>100 THEN a\nELSE b").predict(table).tolist() == ["b", "a"]


def test_applicants_that_only_resemble_totals_are_kept(write):
    rules = treerules.parse("IF x>1 THEN a\nELSE b")
    assert len(rules.predict(write("t.csv", "rating,x,y\nGood,1,u\nPoor,2,v\n汇总,1,u\nPoor,3,u\nAverage,3,u\n"))) == 5
    assert len(rules.predict(treerules.TableFile(write("t.csv", "name,x\n甲,1\n小计,2\n"), all_rows=True))) == 2


def test_many_amounts_beside_one_common_word_are_not_categories(write):
    with pytest.raises(treerules.DataError, match="'无' in column 'x'"):
        treerules.train(write("t.csv", "x,y\n" + "".join(f"{at},a\n无,b\n无,b\n" for at in range(9))), "y")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_file_s_name_need_not_be_utf_8(write):
    assert len(RULES.predict(write(os.fsdecode("数据.csv".encode("gbk")), CLEAN))) == 4


@pytest.mark.parametrize(
    "rows",
    [
        "1,Good,6000,111\n2,Poor,4000,222\n3,Average,7500,\n4,Good,8000,444\n5,Poor,3100,555",
        "1,张三,6000,1\n2,李四,4000,1\n3,王小计,7500,1\n4,赵六,8000,1",
        "1,a,6000,1\n2,b,100,0\n3,c,5,1\n4,Total,9000,2",
        "1,合计3万,6000,1\n2,合计5万,100,0",
        *(
            f"1,a,6000,1\n2,b,100,1\n7,c,5,1\n4,{cell},9000,"
            for cell in ("来源：门店", "共2笔", "0 records", "合计3次")
        ),
        "Ann,a,6000,1\nBo,b,100,1\nMaria de la Cruz,,,",
    ],
)
def test_an_applicant_is_never_skipped(write, rows):
    path, rules = write("t.csv", f"id,label,income,other\n{rows}\n"), treerules.parse("IF income>5000 THEN a\nELSE b")
    try:
        decided = rules.predict(path)
    except treerules.DataError as error:
        assert "--all-rows" in str(error)
        decided = rules.predict(treerules.TableFile(path, all_rows=True))
    assert len(decided) == len(rows.splitlines())


@pytest.mark.parametrize("footer", ["合计,1000,2\n平均,250,0.5", "汇总,1000,是", "合计金额,1000,"])
def test_a_summary_is_never_decided(write, footer):
    assert len(RULES.predict(write("t.csv", f"{CLEAN}{footer}\n"))) == 4


def test_all_rows_skips_no_note(write):
    with pytest.raises(treerules.DataError, match="row 6: 1 cell"):
        RULES.predict(treerules.TableFile(write("t.csv", CLEAN + "注：含税\n"), all_rows=True))


@pytest.mark.parametrize("words", [("通过", "拒绝"), ("硕士", "博士"), ("按揭", "拒绝")])
def test_the_rules_own_words_settle_an_encoding(write, words):
    path = write("t.csv", "id,x\n1,{}\n2,{}\n".format(*words).encode("gbk"))
    assert treerules.parse(f"IF x={words[0]} THEN a\nELSE b").predict(path).tolist() == ["a", "b"]


def test_korean_is_not_decided_as_gbk(write):
    with pytest.raises(treerules.TreeRulesError, match="--encoding"):
        treerules.parse("IF x=소득 THEN a\nELSE b").predict(write("t.csv", "id,x\n1,소득\n".encode("cp949")))


def test_a_gbk_row_at_the_end_of_a_long_file(write):
    with pytest.raises(treerules.TreeRulesError, match="'失业' is GBK"):
        RULES.predict(write("t.csv", (CLEAN + "北京,1,否\n" * 50_000).encode() + "失业,1,\n".encode("gbk")))


def test_dates_with_points_are_left_out(write, caplog):
    treerules.train(write("t.csv", "day,x,y\n10.01.2026,1,a\n11.02.2026,2,b\n"), "y")
    assert "left out day: it holds dates" in caplog.text
