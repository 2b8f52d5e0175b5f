"""The commands speak Chinese where the locale or TREERULES_LANG asks, and what programs read stays the same."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest
from click.testing import CliRunner

import treerules
from treerules.cli import main
from treerules.messages import language

ENGLISH = re.compile(r"(?<![\w/.-])[A-Za-z][a-z]+ [a-z]{2,}\b(?![=.(])")
SENTENCES = {"message", "hint", "advice", "unseen_rows"}
RULES = "COLUMN 收入 INTEGER\nCOLUMN 职业 TEXT (职员, 学生)\nIF 收入>100 THEN 通过\nIF 职业=学生 THEN 拒绝\n"
TABLE = "收入,职业,结果\n200,职员,通过\n50,学生,拒绝\n50,职员,拒绝\n1.5,教师,通过\n合计,,\n"
COMMANDS = [
    "train t.csv --target 结果 --trace -o b.rules",
    "compare t.csv --target 结果",
    "check a.rules",
    "predict a.rules t.csv -o out.csv",
    "evaluate a.rules t.csv --target 结果 --by 职业",
    "verify a.rules --data t.csv",
    "diff a.rules c.rules --data t.csv --target 结果",
    "build a.rules -o out --data t.csv",
    "fmt --check c.rules",
    "check wrong.rules",
    "predict a.rules absent.csv",
    "train t.csv --target 结果 --max-depth -1",
]


@pytest.fixture
def chinese(cli, write, monkeypatch):
    write("a.rules", RULES), write("c.rules", RULES.replace(">100", " > 10")), write("t.csv", TABLE)
    write("wrong.rules", RULES.replace("=学生", "=学声").replace(">100 THEN", "=>100"))
    monkeypatch.setenv("TREERULES_LANG", "zh")


def run(command):
    return CliRunner().invoke(main, command.split(), catch_exceptions=False)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_says_nothing_in_english(chinese, command):
    said = run(command).output
    assert said and ENGLISH.findall(said) == []


def test_help_and_click_s_own_errors():
    script = (
        "from treerules.cli import main\n"
        "for words in [['-h'], ['train'], ['trian'], *([name, '-h'] for name in main.commands)]:\n"
        "    try: main(words, 'treerules')\n"
        "    except SystemExit: pass"
    )
    settings = {key: each for key, each in os.environ.items() if key != "TREERULES_LANG"} | {"LC_ALL": "zh_CN.UTF-8"}
    done = subprocess.run([sys.executable, "-c", script], env=settings, capture_output=True, encoding="utf-8")
    said = done.stdout + done.stderr
    assert "用法：" in said and "缺少选项" in said and "没有 'trian' 这个命令" in said
    assert ENGLISH.findall(re.sub(r"(?m)^用法：.*|treerules \w+", "", said)) == []


@pytest.mark.parametrize(
    ("variables", "lang"),
    [
        ({"LANG": "zh_CN.UTF-8"}, "zh"),
        ({"LANG": "zh_CN.UTF-8", "LC_ALL": "C"}, "en"),
        ({"LANG": "zh_TW.UTF-8", "TREERULES_LANG": "en"}, "en"),
        ({"LANG": "de_DE.UTF-8"}, "en"),
    ],
)
def test_the_language_comes_from_the_environment(monkeypatch, variables, lang):
    for name in ("TREERULES_LANG", "LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.setenv(name, variables.get(name, ""))
    assert language() == lang


def shape_of(report):
    """All but the sentences."""
    if isinstance(report, dict):
        return {key: shape_of(each) for key, each in report.items() if key not in SENTENCES}
    return list(map(shape_of, report)) if isinstance(report, list) else report


@pytest.mark.parametrize("command", [each for each in COMMANDS[:8] if not each.startswith("predict")])
def test_json_is_the_same_in_both_languages(chinese, monkeypatch, command):
    reports = []
    for lang in ("zh", "en"):
        monkeypatch.setenv("TREERULES_LANG", lang)
        reports.append(shape_of(json.loads(run(f"{command} --json").stdout)))
    assert reports[0] == reports[1]


def test_what_is_shipped_is_the_same_in_both_languages(chinese, monkeypatch):
    for lang in ("zh", "en"):
        monkeypatch.setenv("TREERULES_LANG", lang)
        run(f"build t.csv --target 结果 -o {lang}"), run(f"predict a.rules t.csv -o {lang}/decided.csv")
    files = [{each.name: each.read_bytes() for each in Path(lang).iterdir()} for lang in ("zh", "en")]
    assert len(files[0]) > 6 and files[0] == files[1]


def test_a_spreadsheet_s_headings_are_translated_and_a_frame_s_are_not(chinese):
    figures = treerules.load("a.rules").evaluate("t.csv", target="结果")
    figures.save("f.xlsx")
    assert {"坏账率", "提升度"} <= {cell.value for cell in openpyxl.load_workbook("f.xlsx")["规则"][1]}
    assert {"rate", "lift"} <= set(figures.rules)
