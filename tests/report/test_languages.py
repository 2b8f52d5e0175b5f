"""A document keeps to its own language, whatever the user's is."""

import re

import pandas as pd
import pytest
from documents import texts_of

import treerules
from treerules.messages import language, speaking
from treerules.report.contents import compose
from treerules.report.evidence import gather
from treerules.report.formats import to_markdown
from treerules.verify import comparison

CHINESE_RULES = "IF 收入<=1 THEN 拒绝\nIF 收入>2 THEN 批准\nIF 收入>3 THEN 拒绝"
ENGLISH_RULES = "IF x<=1 THEN no\nIF x>2 THEN yes\nIF x>3 THEN no"
# Hashes, options as they are typed, and the names of products and formats.
NOT_ENGLISH = re.compile(r"[0-9a-f]{12,}|\w+=|treerules|Python|SQLite|DuckDB|CSV|SQL|SHA|cart|ELSE|^```text", re.M)


def english_in(text):
    return re.findall("[A-Za-z]{2,}", NOT_ENGLISH.sub("", text))


@pytest.mark.parametrize(("text", "lang", "users"), [(CHINESE_RULES, "zh", "en"), (ENGLISH_RULES, "en", "zh")])
def test_findings_and_failures_are_in_the_document_s_language(monkeypatch, tmp_path, text, lang, users):
    def fail(*_):
        raise TypeError(f"said in {language()}")

    monkeypatch.setenv("TREERULES_LANG", users)
    monkeypatch.setattr(comparison, "run_python", fail)
    rules = treerules.parse(text)
    rules.report(tmp_path / "r.html")
    said = " ".join(texts_of(tmp_path / "r.html"))
    with speaking(lang):
        messages = [finding.message for finding in rules.check()]
    assert messages and all(message in said for message in messages)
    assert f"said in {lang}" in said and language() == users
    assert lang == "zh" or not re.search("[\u3400-\u9fff]", said)


def test_a_language_that_is_asked_for_wins():
    version = treerules.parse(ENGLISH_RULES)._version()
    assert gather(version, lambda: ([language()], None), None, None, None, [], None, "zh").findings == ["zh"]


def test_a_chinese_document_and_plot_of_trained_rules_have_no_english(tmp_path, examples):
    frame = pd.read_csv(examples / "credit.csv")
    trained = treerules.train(frame, "结果", sample_weight=1 + frame.index % 2, max_depth=3)
    rules = treerules.parse(trained.to_text().replace("sample weights", "sample weights; the default for a rare class"))
    document = to_markdown(compose(rules.evidence(frame, protected=frame.columns[0], previous=trained)))
    assert "使用样本权重; 稀有类别的默认设置" in document
    assert english_in(document.replace("\\", "")) == []
    trained.plot(tmp_path / "plot.svg")
    labels = re.findall("<text[^>]*>([^<]*)", (tmp_path / "plot.svg").read_text(encoding="utf-8"))
    assert english_in(" ".join(labels)) == []
