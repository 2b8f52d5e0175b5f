"""check, diff, fmt and explain, as an analyst uses them."""

import itertools
import json
import pickle
import subprocess
import sys

import pandas as pd
import pytest
from strains import bushy_tree

import treerules
from treerules.analysis import solver
from treerules.language.printer import comment_beside
from treerules.training.settings import ALGORITHMS

BANDS = """\
COLUMN income NUMBER
R1: IF income<=10000 THEN refuse
R2: IF income>10000 AND income<=30000 THEN review
R3: IF income>30000 THEN approve
"""
EDITED = BANDS.replace("<=10000", "<=12000").replace("<=30000", "<=25000")


def found(text):
    return [(each.kind, each.line) for each in treerules.parse(text).check()]


def test_a_silent_edit_is_named_with_examples(cli, write):
    assert found(BANDS) == []
    gap, conflict = treerules.parse(EDITED).check()
    assert (gap.kind, gap.severity, gap.line, gap.example) == ("gap", "error", 3, {"income": 25001})
    assert (conflict.kind, conflict.severity, conflict.line, conflict.example) == (
        "conflict",
        "warning",
        2,
        {"income": 10001},
    )
    assert cli("check", write("a.rules", EDITED).name, status=1).stdout.splitlines()[:4] == [
        "a.rules:3:25: error[gap]: no decision where income>25000 AND income<=30000",
        "  R2: IF income>10000 AND income<=25000 THEN review",
        "                          ^^^^^^^^^^^^^",
        "  for example: income=25001",
    ]


@pytest.mark.parametrize(
    ("text", "findings"),
    [
        ("COLUMN n INTEGER\nIF n<=2 THEN a\nIF n>=3 THEN b", []),
        ("COLUMN n NUMBER\nIF n<=2 THEN a\nIF n>=3 THEN b", [("gap", 2)]),
        ("COLUMN n NUMBER OPTIONAL\nIF n<=2 THEN a\nIF n>2 THEN b", [("gap", 3)]),
        ("COLUMN c TEXT (u, v)\nIF c=u THEN a\nIF c=v THEN b", []),
        ("COLUMN n INTEGER\nIF n>2 AND n<3 THEN a\nELSE b", [("unreachable", 2)]),
        ("COLUMN n INTEGER\nUNEXPECTED CONTINUE\nIF n>2 AND n<3 THEN a\nELSE b", []),
        ("IF x<5 THEN a\nIF x>=5 THEN b\nIF x>1 AND y=u THEN b", [("unreachable", 3), ("conflict", 1)]),
        ("IF x>5 AND y=u AND x<3 THEN a\nELSE b", [("impossible", 1)]),
        ("IF x>5 THEN a\nELSE b\nEXPECT x=5 THEN a\nEXPECT THEN b", [("expectation", 3)]),
        ("OVERRIDE IF x>5 THEN a\nIF x>3 THEN b\nELSE c", []),
        ("OVERRIDE IF age<18 THEN no\nIF income>9 THEN yes\nELSE review", [("skipped", 1)]),
        ("OVERRIDE IF age<18 OR age IS MISSING THEN no\nIF income>9 THEN yes\nELSE review", []),
        ("COLUMN age NUMBER OPTIONAL\nIF age<18 THEN no\nELSE yes", [("skipped", 2)]),
        ("IF x>5 AND x>3 THEN a\nELSE b", [("redundant", 1)]),
        ("IF x>5 THEN a\nELSE a", [("redundant", 1)]),
        ('IF x>5 THEN a BECAUSE "big"\nELSE a', []),
        ("IF x>5 OR x IS MISSING THEN a\nIF x<=5 THEN b\nELSE c", [("redundant", 3)]),
    ],
)
def test_findings(text, findings):
    assert found(text) == findings


def test_exit_status_and_json(cli, write):
    (
        write("clean.rules", BANDS),
        write("warned.rules", BANDS.replace("<=10000", "<=12000")),
        write("broken.rules", "IF x"),
    )
    cli("check", "clean.rules", "--strict")
    cli("check", "warned.rules")
    [finding] = json.loads(cli("check", "warned.rules", "--strict", "--json", status=1).stdout)["findings"]
    assert (finding["kind"], finding["rules"]) == ("conflict", ["R1", "R2"])
    assert "clean.rules: 0 errors" in cli("check", "broken.rules", "clean.rules", status=2).stdout
    assert "error[gap]" in cli("build", write("gap.rules", EDITED), "-o", "out", status=1).stdout


def test_check_says_what_reaches_else_and_caps_long_lists(cli, write):
    assert "ELSE decides where x<=5" in cli("check", write("a.rules", "IF x>5 THEN a\nELSE b")).stdout
    write("b.rules", "".join(f"IF x>{n} AND x<{n} THEN a\n" for n in range(30)) + "ELSE b")
    assert cli("check", "b.rules", status=1).stdout.count("[impossible]") == 8
    assert cli("check", "b.rules", "--all", status=1).stdout.count("[impossible]") == 30


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("options", [{}, {"fallback": "majority"}, {"else_": "正常"}])
def test_a_freshly_trained_file_is_clean(examples, algorithm, options):
    rules = treerules.train(examples / "credit.csv", "结果", algorithm=algorithm, max_depth=5, **options)
    assert [each for each in rules.check() if each.rules != ["ELSE"]] == []


def test_one_rule_taken_from_a_tree_leaves_its_own_gap():
    lines = bushy_tree(300)[0].to_text().split("\nR")
    assert "gap" not in dict(found("\nR".join(lines)))
    del lines[100]
    rules = treerules.parse("\nR".join(lines))
    [gap] = [each for each in rules.check() if each.kind == "gap"]
    assert rules.predict(pd.DataFrame([gap.example])).tolist() == [None]


def test_a_search_that_explodes_stops_and_does_not_pass(monkeypatch, cli, write):
    monkeypatch.setattr(solver, "WORK_LIMIT", 2000)
    seats = range(1, 12)
    lines = [f"COLUMN p{n} INTEGER ({', '.join(map(str, seats))})" for n in range(12)]
    lines += [
        "IF "
        + " OR ".join(f"p{a}={seat} AND p{b}={seat}" for a, b in itertools.combinations(range(12), 2))
        + " THEN no"
        for seat in seats
    ]
    write("a.rules", "\n".join(lines))
    write(
        "b.rules", "\n".join([*lines, "IF " + " AND ".join(f"p{n} IN {tuple(seats)}" for n in range(12)) + " THEN yes"])
    )
    assert "could not decide" in cli("check", "a.rules", status=1).stdout
    assert "could not decide" in cli("diff", "a.rules", "b.rules", status=1).stderr


def test_diff_compares_meaning(cli, write):
    write("old.rules", BANDS), write("new.rules", EDITED)
    write(
        "same.rules",
        "if income > 30000 then approve\nif income > 1e4 then review\nif not income is missing then refuse",
    )
    assert "same decision and reason" in cli("diff", "old.rules", "same.rules").stdout
    changes = json.loads(cli("diff", "old.rules", "new.rules", "--json", status=1).stdout)["changes"]
    assert [(each["condition"], each["old"], each["new"], each["example"]) for each in changes] == [
        ("income>10000 AND income<=12000", "review", "refuse", {"income": 10001}),
        ("income>25000 AND income<=30000", "review", None, {"income": 25001}),
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("IF x>1 THEN 1", "IF x>1 THEN TRUE"),
        ("IF x>1 THEN a", 'IF x>1 THEN a BECAUSE "big"'),
        ("IF x<0 THEN a", "COLUMN x NUMBER MISSING (-1)\nIF x<0 THEN a"),
        ("IF x<=0.1 THEN a", "COLUMN x FLOAT32\nIF x<=0.1 THEN a"),
        ("IF x IS NOT MISSING THEN a", "IF x>0 THEN a"),
        ("ELSE a", "ELSE b"),
    ],
)
def test_diff_sees_subtle_changes(old, new):
    old, new = treerules.parse(old), treerules.parse(new)
    [change] = old.diff(new).changes
    row = pd.DataFrame([change.example], index=[0])
    assert repr(old.decide(row).to_numpy().tolist()) != repr(new.decide(row).to_numpy().tolist())


def test_diff_counts_rows_and_writes_those_that_change(cli, write, tmp_path):
    write("old.rules", BANDS), write("new.rules", EDITED)
    write("rows.csv", "id,income,bad\n1,5000,1\n2,11000,1\n3,11500,0\n4,11900,\n5,26000,0\n6,40000,0\n")
    arguments = "diff", "old.rules", "new.rules", "--data", "rows.csv", "--target", "bad"
    report = json.loads(cli(*arguments, "--json", "-o", "changed.csv", status=1).stdout)
    assert [tuple(cell.values()) for cell in report["swaps"]] == [
        ("approve", "approve", 1, 0, 0, 1),
        ("refuse", "refuse", 1, 1, 1, 1),
        ("review", "refuse", 3, 0.5, 1, 2),
        ("review", None, 1, 0, 0, 1),
    ]
    assert pd.read_csv(tmp_path / "changed.csv")["id"].tolist() == [2, 3, 4, 5]
    assert "bad=0" in cli(*arguments, "--positive", "0", status=1).stdout


def test_fmt_rewrites_in_place_once(cli, write):
    path = write("a.rules", "# 说明\r\n如果 x ≥ 1 则 批准 # 备注\r\n".encode("gbk"))
    before = path.read_bytes()
    cli("fmt", "--check", path, status=1)
    assert path.read_bytes() == before
    cli("fmt", path)
    assert path.read_bytes().decode() == "# 说明\nIF x>=1 THEN 批准  # 备注\n"
    cli("fmt", "--check", path)


def test_simplify_merges_and_says_so(cli, write):
    text = """\
A: IF c=u AND x>5 AND x>3 THEN yes
B: IF c=v AND x>5 THEN yes  # from B
C: IF c=w AND x>5 THEN yes BECAUSE "special"
D: IF c=u AND x>9 THEN yes
ELSE no
"""
    path = write("a.rules", text)
    said = cli("fmt", "--simplify", path).stderr
    assert (
        path.read_text()
        == '# from B\nA: IF c IN (u, v) AND x>5 THEN yes\nC: IF c=w AND x>5 THEN yes BECAUSE "special"\nELSE no\n'
    )
    assert "merged B into A" in said
    assert "merged D into A" in said


def test_explain(cli, examples):
    arguments = "explain", examples / "loans.rules", "年龄=青年", "月收入=20000", "是否学生=否", "信用记录=一般"
    assert "✓ 【月收入】小于50000；实际为20000" in cli(*arguments).stdout
    assert "The decision is “拒绝” (rule R3)" in cli(*arguments, "--lang", "en").stdout
    report = json.loads(cli(*arguments, "--fixed", "年龄", "--fixed", "是否学生", "--json").stdout)
    assert report["alternatives"] == [{"decision": "人工审核", "rule": "ELSE", "changes": {"月收入": 50000}}]
    assert "give a value for 信用记录" in cli(*arguments[:-1], status=2).stderr
    assert "is not a number" in cli(*arguments[:3], "月收入=2万", *arguments[4:], status=2).stderr


def test_explain_shows_the_nearest_rules_where_none_matches():
    explanation = treerules.parse("A: IF x>0.55 AND c=u THEN yes").explain({"x": 0.31, "c": None})
    assert [(fact.value, fact.holds) for fact in explanation.conditions] == [(0.31, False), (None, None)]
    assert [each.changes for each in explanation.alternatives] == [{"x": 0.56, "c": "u"}]


@pytest.mark.parametrize(("columns", "suggested"), [(20, [20]), (21, [])])
def test_explain_suggests_no_sweeping_change(columns, suggested):
    row = {f"x{at}": 0 for at in range(columns)}
    explanation = treerules.parse(f"IF {' AND '.join(f'{name}>1' for name in row)} THEN a\nELSE b").explain(row)
    assert [len(each.changes) for each in explanation.alternatives] == suggested


def test_repeated_assumptions_do_not_overrun_the_solver(write):
    cells = ("=FALSE", "=TRUE", " IS MISSING")
    lines = [f"IF b{b} AND a{a} THEN {n}" for n, (b, a) in enumerate(itertools.product(cells[:2], cells))]
    path = write("a.rules", "\n".join([*lines, "IF b IS MISSING THEN 9"]))
    assert subprocess.run([sys.executable, "-m", "treerules", "check", path], capture_output=True).returncode == 0


def test_a_flag_that_is_ticked_or_blank_trains_without_a_gap():
    frame = pd.DataFrame({"guarantor": [True, True, None, None], "y": list("aabb")})
    assert treerules.train(frame, "y").check() == []


@pytest.mark.parametrize(
    "text",
    [
        "OVERRIDE IF age<18 THEN no\nIF age<16 OR debt>5 THEN review\nELSE review",
        "IF x>1 OR (x>5 AND y=1) THEN a\nELSE b\nEXPECT x=2, y=1 THEN a",
    ],
)
def test_a_simplified_file_still_passes(cli, write, text):
    cli("fmt", "--simplify", write("a.rules", text))
    cli("check", "a.rules")


@pytest.mark.parametrize(
    ("limit", "value", "nearest"), [("<=0.4", 1, 0.4), (">0.4", 0, 0.5), (">2.5", 1, 3), (">=27500", 9.5, 27500)]
)
def test_explain_moves_a_number_as_little_as_it_can(limit, value, nearest):
    assert treerules.parse(f"IF x{limit} THEN a\nELSE b").explain({"x": value}).alternatives[0].changes == {
        "x": nearest
    }


def test_a_comment_changes_no_finding():
    text = "R1: IF x>5 THEN no{}\nELSE no"
    assert found(text.format("  # 5 rows")) == found(text.format("")) == [("redundant", 1)]


def test_training_counts_are_marked_as_old_once_a_rule_is_edited(cli, write, examples, tmp_path):
    text = treerules.train(examples / "credit.csv", "结果").to_text()
    assert treerules.parse(text).to_text() == text
    write("a.rules", text.replace("R1: IF", "R1: IF 月收入>1 AND"))
    cli("build", "a.rules", "-o", "out", status=1)
    cli("fmt", "a.rules")
    for name in ("a.rules", "out/policy.rules"):
        comments = [comment_beside(rule) for rule in treerules.load(tmp_path / name).policy.main.written]
        assert all(each.startswith("# before edits: ") for each in comments)
    cli("fmt", "--check", "a.rules")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('MISSING ("未知")', "", "blank → refused\n  how a table's x=未知 is read"),
        ("PERCENT OF 1", "PERCENT OF 100", '0.65 → 65\n  how a table\'s x="65%" is read'),
    ],
)
def test_diff_sees_a_cell_that_is_read_otherwise(cli, write, tmp_path, old, new, said):
    for name, traits in ("old.rules", old), ("new.rules", new):
        write(name, f"COLUMN x NUMBER OPTIONAL {traits}\nIF x>1 THEN a\nELSE b")
    assert said in cli("diff", "old.rules", "new.rules", status=1).stdout
    cli("report", "new.rules", "--previous", "old.rules", "-o", "r.md")
    assert "Case 1. In " in (tmp_path / "r.md").read_text(encoding="utf-8").replace("\\", "")


def test_a_diff_can_be_pickled():
    diff = treerules.parse(BANDS).diff(treerules.parse(EDITED), pd.DataFrame({"income": [11000]}))
    copy = pickle.loads(pickle.dumps(diff))
    assert [(each.condition, each.verdicts, each.example) for each in copy.changes] == [
        (each.condition, each.verdicts, each.example) for each in diff.changes
    ]
    assert copy.changes and copy.swaps == diff.swaps
