"""The review document, read back from each of its formats."""

import hashlib
import re
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from documents import FORMATS, MARKUP, MARKUP_RULES, page_of, texts_of
from hypothesis import given, settings
from strains import bushy_tree, deep_tree, knock_outs
from strategies import rule_files

import treerules
from treerules.backends.rendering import phrases
from treerules.language.printer import print_rules
from treerules.verify import comparison as verification

GAP = "R1: IF x<=1 THEN a\nR2: IF x>2 THEN b\n"


@pytest.fixture
def loans(cli, write, examples):
    """Writes the example's report with every section, and gives its texts."""
    text = (examples / "loans.rules").read_text(encoding="utf-8")
    write("old.rules", text.replace("月收入<50000", "月收入<20000"))

    def report(form="html", *options):
        data = "--data", examples / "loans.csv", "--positive", "拒绝", "--protected", "年龄", "--previous", "old.rules"
        cli("report", examples / "loans.rules", "-o", f"r.{form}", *data, *options)
        return texts_of(f"r.{form}")

    return report


def after(texts, text, count=1):
    return texts[texts.index(text) + 1 :][:count]


@pytest.mark.parametrize("lang", ["zh", "en"])
def test_the_formats_say_the_same_and_have_the_policy_s_sentences(loans, examples, lang):
    html, word, markdown = (loans(form, "--lang", lang) for form in FORMATS)
    assert html[:-1] == word == markdown[:-1]  # In Word the last line is the footer.
    policy = treerules.load(examples / "loans.rules").to_policy(lang).split("\n\n")
    sentences = [line.lstrip(" -") for line in [*policy[2].splitlines()[1:], *policy[3].splitlines()[1:]]]
    assert len(sentences) == 16
    remaining = iter(word)
    assert all(sentence in remaining for sentence in sentences)
    assert {line for section in policy[1:] for line in section.splitlines()[1:] if not line.startswith(" ")} <= set(
        word
    )


def test_identity_and_figures(loans, examples):
    texts = loans()
    for label, name in (("规则的 SHA-256", "loans.rules"), ("数据的 SHA-256", "loans.csv")):
        assert after(texts, label) == [hashlib.sha256((examples / name).read_bytes()).hexdigest()]
    assert after(texts, "负责方") + after(texts, "版本") + after(texts, "用途") == ["风险管理部", "待填写", "待填写"]
    assert after(texts, "拒绝", 5) == ["2", "5", "33.3%", "100.0% (5/5)", "83.3%"]
    assert (
        "行数 2｜占比 13.3%｜仅本规则命中 0｜准确率 100.0%｜坏样本率 100.0% (2/2)｜提升度 2.50｜坏样本捕获率 33.3%"
        in texts
    )
    assert "本规则未决定任何一行数据。" in texts
    assert "有2条规则使用【年龄】：R2、R3。" in texts
    assert after(texts, "老年", 5) == ["4", "25.0%", "75.0%", "0.0%", "75.0% (3/4)"]
    assert str(examples) not in Path("r.html").read_text(encoding="utf-8")


def test_changes_are_sentences_with_a_swap_table(loans, examples):
    texts, frame = loans("html", "--lang", "en"), pd.read_csv(examples / "loans.csv")
    case = next(text for text in texts if text.startswith("Case 1."))
    assert "from “人工审核” (ELSE) to “拒绝” (R3" in case
    assert {"[月收入] is at least 20000", "[月收入] is less than 50000"} <= set(after(texts, case, 4))
    moved = frame.query("是否学生 == '否' and 年龄 != '中年' and 20000 <= 月收入 < 50000")
    assert f"Of 15 rows, {len(moved)} get another decision or reason." in texts


@pytest.mark.parametrize("form", FORMATS)
def test_a_failed_check_comes_first_and_exits_1(cli, write, form):
    cli("report", write("a.rules", GAP), "-o", f"r.{form}", status=1)
    texts = texts_of(f"r.{form}")
    assert texts[2].startswith("FAILED. The check of the logic found 1 error: gap.")
    assert "x = 2" in texts


def test_a_mismatch_comes_first(cli, write, monkeypatch):
    emitted = verification.to_python
    monkeypatch.setattr(verification, "to_python", lambda plan: emitted(plan).replace("x <= 1", "x < 1"))
    cli("report", write("a.rules", "IF x<=1 THEN a\nELSE b"), "-o", "r.md", status=1)
    assert texts_of("r.md")[2].startswith("FAILED. These forms decide otherwise than the rules: Python.")


def test_training_rows_and_edits_are_told(tmp_path, examples):
    frame, path = pd.read_csv(examples / "credit.csv"), tmp_path / "r.md"

    def said(rules, data=None):
        rules.report(path, data, lang="en")
        return " ".join(texts_of(path))

    rules = treerules.train(frame, "结果")
    assert all(
        each in said(rules, frame) for each in ("have not been edited", "the training rows", "In training: Rows")
    )
    assert "Was the data used in training? To be completed" in said(rules, frame[:500])
    assert "In training" not in said(rules, frame[:500]) and "In training" in said(rules)
    assert "Event rate" in said(rules, frame) and "Bad rate" not in said(rules, frame)
    edited = treerules.parse(rules.to_text().replace("R1: IF", "K: OVERRIDE IF 逾期次数>4 THEN 违约\nR1: IF"))
    assert "have been edited" in said(edited) and "In training" not in said(edited)


def test_a_draft_names_what_sets_its_rule_apart(tmp_path):
    shared = "a>0 AND b>0 AND c>0 AND d>0"
    rules = treerules.parse(
        f'IF {shared} AND debt>9 THEN no\nIF {shared} AND debt<=9 THEN yes BECAUSE "low debt"\nELSE no'
    )
    rules.report(tmp_path / "r.md")
    texts = texts_of(tmp_path / "r.md")
    assert after(texts, "#1", 3) == ["no", "Chiefly: [debt] is more than 9.", "Draft"]
    assert after(texts, "#2", 3) == ["yes", "low debt", "In the file"]


def test_protected_groups_get_their_words_and_bands(cli, write):
    write("a.rules", 'COLUMN sex AS "Sex" INTEGER (1 AS "male", 2 AS "female")\nIF sex=1 THEN yes\nELSE no')
    write("t.csv", "sex,age\n" + "".join(f"{1 + row % 2},{20 + row}\n" for row in range(60)))
    cli("report", "a.rules", "-o", "r.md", "--data", "t.csv", "--protected", "SEX", "--protected", "age")
    texts = texts_of("r.md")
    assert "[Sex] is read by 1 rule: #1." in texts and "No rule reads [age]." in texts
    assert after(texts, "female", 3) + after(texts, "20 – 29", 3) == ["30", "0.0%", "100.0%", "10", "50.0%", "50.0%"]
    assert (
        "no column 'agee'"
        in cli("report", "a.rules", "-o", "r.md", "--data", "t.csv", "--protected", "agee", status=2).stderr
    )


@pytest.mark.parametrize("form", FORMATS)
def test_users_text_stays_text(tmp_path, form):
    path, frame = tmp_path / f"r.{form}", pd.DataFrame(dict.fromkeys(MARKUP, MARKUP))
    previous = treerules.parse(MARKUP_RULES.replace("OVERRIDE IF", "IF NOT"))
    treerules.parse(MARKUP_RULES).report(path, frame, target=MARKUP[0], protected=MARKUP[2], previous=previous)
    texts = texts_of(path)
    assert texts[0] == MARKUP[1] and all(texts.count(text) >= 4 for text in MARKUP)
    assert "nul⟨U+0000⟩⟨U+FFFF⟩⟨U+000A⟩end" in texts
    assert form == "docx" or not page_of(path).tags & {"script", "img", "s"}
    assert form != "md" or "a" not in page_of(path).tags


def test_both_languages_have_every_phrase_and_neither_judges_the_law():
    for name in ("words", "report"):
        english, chinese = (vars(phrases(f"{name}.{lang}")) for lang in ("en", "zh"))
        assert english.keys() == chinese.keys()
        assert all(each.keys() == chinese[key].keys() for key, each in english.items() if isinstance(each, dict))
    templates = Path(__file__).parents[2].glob("templates/report.*")
    assert not any(re.search("compl(y|ies|iant)|合规|合法", each.read_text(encoding="utf-8")) for each in templates)


@settings(max_examples=15)
@given(rule_files())
def test_any_rules_have_a_report_and_pictures(tmp_path_factory, drawn):
    rules = treerules.parse(print_rules(drawn[0]))
    path = tmp_path_factory.mktemp("report") / "r.html"
    assert rules.report(path).verification.ok
    assert sum(bool(re.match(r"Rule \d|第\d+条", text)) for text in texts_of(path)) == len(rules)
    assert labels_of(rules.to_svg())[0] in ("Start", "开始")


def labels_of(svg):
    return [each.text for each in ElementTree.fromstring(svg).iterfind("{*}text")]


def test_a_picture_counts_the_rows_on_each_branch():
    rules = treerules.parse("IF x<=1 THEN a\nIF x>1 AND y=u THEN b\nIF x>1 AND y=v THEN a")
    frame = pd.DataFrame({"x": [0, 2, 2, 2, 2, None], "y": list("uuvvwu")})
    assert labels_of(rules.to_svg(frame)) == [
        *("Start", "6 rows", "x ≤ 1", "1 row", "a", "#1", "x > 1", "4 rows"),
        *("y = u", "1 row", "b", "#2", "y = v", "2 rows", "a", "#3"),
    ]
    assert labels_of(rules.to_svg(max_depth=1)) == ["Start", "x ≤ 1", "a", "#1", "x > 1", "#2 – #3", "b×1, a×1"]
    fills = dict(re.findall(r'label="(\w)\\n#\d", fillcolor="(#\w+)"', rules.to_dot()))
    assert fills.keys() == {"a", "b"} and fills["a"] != fills["b"]


@pytest.mark.parametrize("make", [bushy_tree, deep_tree, knock_outs])
def test_a_large_picture_is_cut(make):
    dot = make()[0].to_dot()
    assert dot.count("fillcolor") - 1 <= 80 and "dashed" in dot


def test_jupyter_shows_a_table(tmp_path):
    rules = treerules.parse(MARKUP_RULES)
    evaluation = rules.evaluate(pd.DataFrame(dict.fromkeys(MARKUP, MARKUP)))
    for shown in (rules, evaluation):
        (tmp_path / "cell.html").write_text(shown._repr_html_(), encoding="utf-8")
        page = page_of(tmp_path / "cell.html")
        assert MARKUP[0] in page.texts and "table" in page.tags and not page.tags & {"script", "img"}


def test_the_training_plot(cli, examples):
    for name in ("plot.svg", "plot.png"):
        cli("train", examples / "credit.csv", "--target", "结果", "--plot", name)
    rules, labels = treerules.train(examples / "credit.csv", "结果"), labels_of(Path("plot.svg").read_bytes())
    (first, share), curve = next(iter(rules.summary.importances.items())), rules.pruning_curve
    assert {"训练数据", "留出数据", f"选定：{curve.points[curve.chosen].leaves}", first, f"{share:.1%}"} <= set(labels)
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")
    assert ".svg, .png" in cli("train", "absent.csv", "--target", "y", "--plot", "plot.jpg", status=2).stderr


def test_many_decisions_are_listed_by_group_and_many_numbers_banded(tmp_path):
    rules = treerules.parse("\n".join(f"IF x={grade} THEN G{grade}" for grade in range(9)) + "\nELSE G9")
    frame = pd.DataFrame({"x": list(range(10)) * 120, "sex": ["f", "m"] * 600, "income": range(1200)})
    rules.report(tmp_path / "r.md", frame, protected=["sex", "income"])
    said = " ".join(texts_of(tmp_path / "r.md"))
    assert all(
        each in said for each in ("10 different results", "f G0 120 20.0% f G2", "G9 ELSE 120 10.0%", "0 – 199 200")
    )


def test_the_previous_version_keeps_its_own_words_and_may_read_other_columns(tmp_path):
    old = treerules.parse('DECIDE d INTEGER (0 AS "approve", 1 AS "decline")\nIF x>1 THEN 0\nELSE 1')
    new = treerules.parse('DECIDE d INTEGER (1 AS "approve", 0 AS "decline")\nIF x>1 THEN 1\nELSE 0')
    new.report(tmp_path / "r.md", pd.DataFrame({"x": [2]}), previous=old)
    assert "approve approve 1 100.0%" in " ".join(texts_of(tmp_path / "r.md"))
    assert new.report(tmp_path / "r.md", pd.DataFrame({"x": [2]}), previous=treerules.parse("IF gone>1 THEN 1"))
    assert "The data lacks a column" in " ".join(texts_of(tmp_path / "r.md"))


def test_a_knock_out_s_draft_is_whole_and_an_unknown_protected_column_is_flagged(tmp_path, caplog):
    treerules.parse("IF a>1 AND b>1 AND c>1 AND d>1 AND e>1 THEN no\nELSE yes").report(tmp_path / "r.md", protected="f")
    texts = texts_of(tmp_path / "r.md")
    assert " and ".join(f"[{name}] is more than 1" for name in "abcde") + "." in texts
    assert "check its spelling" in " ".join(texts) and "no column 'f'" in caplog.text


def test_a_cut_branch_shows_its_undecided_rows():
    rules = treerules.parse("IF x>1 AND y=u THEN a\nIF x>1 AND y=v THEN a\nIF x<=1 THEN b")
    assert "no decision 2 rows, a×2" in labels_of(rules.to_svg(pd.DataFrame({"x": 2, "y": list("uww")}), max_depth=1))
