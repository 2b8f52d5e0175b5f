"""Documents and pictures where the `fonts` extra is not installed."""

import subprocess
import sys

import docx
from documents import texts_of

from treerules.backends.diagram import drawing

SCRIPT = """
import sys
sys.modules.update(noto_cjk_sans_otc=None, uharfbuzz=None, resvg_py=None)
import treerules
from treerules.backends.diagram.drawing import Drawing
from pathlib import Path

rules = treerules.load(sys.argv[1])
assert treerules.build(rules, "built").ok and rules.report("r.docx") and rules.report("r.md")
assert rules.to_dot().startswith("digraph")
Path("r.svg").write_text(rules.to_svg(), encoding="utf-8")
try:
    Drawing("title").save("plot.png")
except treerules.TreeRulesError as error:
    print(error)
"""


def test_all_but_png_works(tmp_path, examples):
    command = [sys.executable, "-c", SCRIPT, examples / "loans.rules"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    for name in ("built/report.html", "r.svg"):
        text = (tmp_path / name).read_text(encoding="utf-8")
        assert "@font-face" not in text and "'Microsoft YaHei'" in text and "开始" in text
    assert not docx.Document(tmp_path / "r.docx").inline_shapes
    assert any(text.startswith("开始\n") and "→ 批准" in text for text in texts_of(tmp_path / "r.docx"))
    assert ".[fonts]" in result.stderr
    assert "plot.png: PNG needs an extra" in result.stdout and not (tmp_path / "plot.png").exists()


def test_an_estimated_width_leaves_room_for_the_text(monkeypatch):
    texts = ["月收入 ≤ 27500", "otherwise, income > 0.35", "MEDIUM or HOME_OWNER", "“人工审核”×3 …"]
    measured = [drawing.text_width(text, 1) for text in texts]
    monkeypatch.setattr(drawing, "_font", lambda: None)
    for text, width in zip(texts, measured, strict=True):
        assert width <= sum(map(drawing._advance.__wrapped__, text)) <= 1.4 * width
