"""Every message is marked for translation, and has one."""

import ast
import gettext
import re
from pathlib import Path
from string import Formatter

import pytest
from babel.messages.extract import DEFAULT_KEYWORDS, extract_from_dir
from babel.messages.pofile import read_po

from treerules.messages import DOMAIN, LOCALE_FOLDER

PACKAGE = LOCALE_FOLDER.parent
MARKERS = {"_", "N_", "Nn_", "ngettext"}
SOURCES = sorted(str(path.relative_to(PACKAGE)) for path in PACKAGE.rglob("*.py"))
SENTENCE = re.compile(r"(?<![\w(|.\\-])[A-Za-z][a-z]+[,;:]? [a-z]{2,}\b(?![(|])")
SHOWN_TO_USERS = re.compile(r"\w*Error|Diagnostic|warning|info|echo|progress")


def nodes_of(name):
    return ast.parse((PACKAGE / name).read_text(encoding="utf-8"))


def called(node):
    return getattr(node.func, "id", getattr(node.func, "attr", "")) if isinstance(node, ast.Call) else ""


def unmarked_texts(node, pattern=SENTENCE):
    if isinstance(node, ast.Constant) and isinstance(node.value, str) and pattern.search(node.value):
        yield node
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):  # That is a docstring.
        children = list(ast.iter_child_nodes(node))
        if called(node) in MARKERS:
            children = node.keywords
        elif SHOWN_TO_USERS.fullmatch(called(node)):
            pattern = re.compile(rf"{SENTENCE.pattern}|[A-Za-z][a-z]+ | [a-z]{{2,}}")
        for child in children:
            yield from unmarked_texts(child, pattern)


@pytest.mark.parametrize("name", SOURCES)
def test_every_sentence_is_marked(name):
    """Text that goes into a rule file or exported code, or that matches another program's, says `# untranslated`."""
    lines = (PACKAGE / name).read_text(encoding="utf-8").splitlines()
    found = [each for each in unmarked_texts(nodes_of(name)) if "# untranslated" not in lines[each.lineno - 1]]
    assert [f"{name}:{each.lineno}: {each.value}" for each in found] == []


@pytest.mark.parametrize("name", SOURCES)
def test_no_variable_hides_the_translator(name):
    scopes = (ast.FunctionDef, ast.Lambda, ast.ListComp, ast.GeneratorExp, ast.DictComp, ast.SetComp)

    def binds(scope):
        for child in ast.iter_child_nodes(scope):
            is_target = isinstance(child, ast.Name) and isinstance(child.ctx, ast.Store) and child.id == "_"
            if is_target or getattr(child, "arg", None) == "_" or (not isinstance(child, scopes) and binds(child)):
                return True
        return False

    hiding = (each for each in ast.walk(nodes_of(name)) if isinstance(each, scopes) and binds(each))
    assert [each.lineno for each in hiding if "_" in map(called, ast.walk(each))] == []


def fields_of(text):
    return {(name, conversion) for _, name, _, conversion in Formatter().parse(text) if name}


def test_every_message_has_its_chinese_with_the_same_fields():
    compiled = gettext.translation(DOMAIN, LOCALE_FOLDER, ["zh"])
    with Path(LOCALE_FOLDER, "zh/LC_MESSAGES", f"{DOMAIN}.po").open("rb") as file:
        catalog = read_po(file)
    used = {each[2] for each in extract_from_dir(PACKAGE, keywords=DEFAULT_KEYWORDS | {"N_": None, "Nn_": (1, 2)})}
    assert used == {each.id for each in catalog if each.id}, "run `make messages`"
    for message in used:
        is_plural, written = isinstance(message, tuple), catalog[message].string
        chinese = compiled.ngettext(*message, 2) if is_plural else compiled.gettext(message)
        assert chinese == (written[0] if is_plural else written), f"translate {message!r}, and run `make messages`"
        assert fields_of(chinese) == fields_of(message[1] if is_plural else message), message
