"""The commands and the Python in the manual run."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

import treerules

ROOT = Path(__file__).parent.parent
PAGES = [
    "README.md",
    "docs/learning.md",
    "docs/editing.md",
    "docs/exporting.md",
    "docs/review.md",
    "docs/tables.md",
    "docs/scale.md",
    "README.zh-CN.md",
]


def blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    return [text for kind, text in found if kind == language]


@pytest.mark.parametrize("page", PAGES)
def test_a_page_runs(cli, tmp_path, examples, page):
    shutil.copytree(examples, tmp_path / "examples")
    commands = [line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("treerules")]
    assert commands
    for command in commands:
        cli(*shlex.split(command, comments=True)[1:])
    for code in blocks(page, "python"):
        exec(code, {})


def test_the_rule_files_in_the_language_page_verify():
    assert [treerules.parse(text).verify().ok for text in blocks("docs/language.md", "")] == [True, True]


def test_the_import_example_runs(capsys, examples):
    runpy.run_path(str(examples / "import_pipeline.py"))
    assert treerules.parse(capsys.readouterr().out).check() == []
