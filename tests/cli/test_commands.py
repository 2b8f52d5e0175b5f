"""The commands, run as a user runs them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import treerules

ONE_RULE = "IF 是否学生=是 AND 月收入>27500 THEN 批准\n"
BUILT = {"policy.rules", "policy.py", "policy.txt", "policy.sqlite.sql", "policy.duckdb.sql", "report.html"}


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_one_rule_exports_to_every_form_and_verifies(cli, write):
    write("a.rules", ONE_RULE)
    assert '是否学生 == "是" and 月收入 > 27500' in cli("export", "a.rules", "--to", "python").stdout
    assert "> 27500 THEN '批准'" in cli("export", "a.rules", "--to", "sql").stdout
    assert (
        "如果【是否学生】为“是”，并且【月收入】大于27500，则决定为“批准”。"
        in cli("export", "a.rules", "--to", "policy").stdout
    )
    assert "is more than 27500" in cli("export", "a.rules", "--to", "policy", "--lang", "en").stdout
    assert "Every form decides as the rules do" in cli("verify", "a.rules").stdout


def test_the_tree_is_indented(cli, write):
    write("a.rules", "IF x<=1 THEN a\nIF x>1 AND y=u THEN b\nIF x>1 AND y=v THEN c")
    assert cli("export", "a.rules", "--to", "tree").stdout.splitlines() == [
        "├─ x<=1 → a  [#1]",
        "└─ x>1",
        "   ├─ y=u → b  [#2]",
        "   └─ y=v → c  [#3]",
    ]


def test_the_tree_has_a_branch_for_each_value():
    tree = treerules.parse("\n".join(f"IF c={value} THEN {at}" for at, value in enumerate("wxyz"))).to_tree()
    assert tree.splitlines() == ["├─ c=w → 0  [#1]", "├─ c=x → 1  [#2]", "├─ c=y → 2  [#3]", "└─ c=z → 3  [#4]"]


def test_emitted_python_needs_only_the_standard_library(cli, write):
    cli("export", write("a.rules", ONE_RULE), "--to", "python", "-o", "loans.py")
    script = "import loans; print(loans.decide({'是否学生': '是', '月收入': 28000}) == '批准')"
    assert subprocess.check_output([sys.executable, "-S", "-c", script], text=True) == "True\n"


def test_predict_keeps_the_cells_and_counts_rows_with_no_decision(cli, write):
    write(
        "a.rules",
        'COLUMN x NUMBER\nCOLUMN c TEXT (u)\nUNEXPECTED CONTINUE\nIF x>1 AND c=u THEN yes BECAUSE "=big, very"',
    )
    write("rows.csv", 'id,x,c,decision\n007,2.50,u,"a,b"\n008,,u,\n009,2,w,\n010,0,u,\n')
    result = cli("predict", "a.rules", "rows.csv")
    assert result.stdout.splitlines()[:3] == [
        "id,x,c,decision,new_decision,new_rule,new_reason",
        '007,2.50,u,"a,b",yes,#1,"\'=big, very"',
        "008,,u,,,,",
    ]
    assert result.stderr.splitlines() == [
        "unexpected values, whose rows go through the rules:",
        "  x is blank in 1 row",
        "  c is not listed in 1 row, such as w",
        "no decision for 3 of 4 rows",
        "  1: c has a value that the rules do not know ('w')",
        "  1: x is blank",
        "  1: no rule matches",
    ]


@pytest.mark.parametrize(
    ("table", "target"),
    [("tables/credit-a.csv", "class"), ("credit/taiwan.csv", "default.payment.next.month")],
)
def test_real_tables_build_without_a_mismatch(cli, reference_data, table, target):
    assert (
        "Every form decides as the rules do"
        in cli("build", reference_data / table, "--target", target, "-o", "out").stdout
    )
    assert set(contents("out")) == BUILT


def test_the_same_input_gives_the_same_bytes(tmp_path, examples):
    for seed in "12":
        command = [
            sys.executable,
            "-m",
            "treerules",
            "build",
            examples / "credit.csv",
            "--target",
            "结果",
            "-o",
            seed,
        ]
        subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": seed, "SOURCE_DATE_EPOCH": "0"}, check=True
        )
    assert contents(tmp_path / "1") == contents(tmp_path / "2")


def test_building_in_place_leaves_the_rule_file_as_it_was_typed(cli, write):
    path = write("policy.rules", "if x > 1 then a else b")
    cli("build", path, "-o", ".")
    assert path.read_text() == "if x > 1 then a else b"


def test_a_failed_write_leaves_the_old_file_whole(monkeypatch, write):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    path = write("a.rules", "old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(treerules.TreeRulesError, match="No space left"):
        treerules.parse(ONE_RULE).save(path)
    assert contents(path.parent) == {"a.rules": b"old", "a.rules.1.bak": b"old"}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("export absent.rules --to sql", "absent.rules: cannot read it"),
        ("verify t.csv", "t.csv:1:1: error"),
        ("predict a.rules t.csv", "t.csv has no column '是否学生'"),
        ("train t.csv --target lable", "no column 'lable' (it has 'label')"),
        ("train t.csv --target label --min-samples-leaf 0", "--min-samples-leaf must be"),
        ("train t.csv --target label --else maybe", "must be of one type"),
        ("train t.csv --target label -o t.csv", "is an input"),
        ("build t.csv -o out", "--target"),
        ("build a.rules -o out --max-depth 2", "only applies when learning"),
    ],
)
def test_bad_input_exits_2_with_its_cause(cli, write, arguments, said):
    write("a.rules", ONE_RULE), write("t.csv", "x,label\n1,0\n2,1\n")
    assert said in cli(*arguments.split(), status=2).stderr


@pytest.mark.parametrize("before", [["--data"], []])
def test_a_misplaced_url_does_not_show_its_password(cli, write, before):
    said = cli("verify", write("a.rules", ONE_RULE), *before, "postgresql://me:s3cret@127.0.0.1/db", status=2).output
    assert "me:***@" in said
    assert "s3cret" not in said


@pytest.mark.parametrize(
    ("before", "after"),
    [("", ""), ("是否学生 TEXT (否, 是)", "是否学生 TEXT (否, 是) OPTIONAL"), ("DECIDE 是否批准", "DECIDE 结论")],
)
def test_retraining_backs_up_edited_declarations(cli, write, examples, before, after):
    train = "train", examples / "loans.csv", "--target", "是否批准", "-o", "a.rules"
    cli(*train, "--algorithm", "id3")
    write("a.rules", Path("a.rules").read_text(encoding="utf-8").replace(before, after))
    cli(*train, "--max-depth", 1)
    assert Path("a.rules.1.bak").exists() == bool(before)


def test_a_blank_that_only_the_reader_knows_is_pointed_out(cli, examples):
    arguments = "verify", examples / "loans.rules", "--data", examples / "loans.csv", "--missing"
    assert "only after MISSING (-9999)" in cli(*arguments, "-9999").stderr
    assert not cli(*arguments, "-1").stderr


def test_build_names_the_bad_class_of_given_rules(cli, examples):
    cli(
        "build",
        examples / "loans.rules",
        "--data",
        examples / "loans.csv",
        "--target",
        "是否批准",
        "--positive",
        "拒绝",
        "-o",
        "out",
    )
    assert "坏样本率" in Path("out/report.html").read_text(encoding="utf-8")
