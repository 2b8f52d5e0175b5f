"""Rule files at their limits, beyond them, and mangled."""

import cProfile
import gc
import pickle
import pstats
import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from forms import decisions, python_module
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import rule_files

import treerules
from treerules.analysis.boundaries import boundary_rows
from treerules.analysis.findings import render
from treerules.language import limits, parser
from treerules.language.printer import print_rules


def joined(word, pattern, size):
    return word.join(pattern.format(at, 3 * at) for at in range(size))


def rule(condition):
    return f"IF {condition} THEN a\nELSE b"


@pytest.mark.parametrize(
    ("text", "most", "said"),
    [
        (lambda size: joined("\n", "IF x{0}>1 THEN a", size), 10_000, "at most 10,000 columns"),
        (lambda size: joined("", "COLUMN x{0} TEXT\n", size) + "ELSE a", 10_000, "at most 10,000 columns"),
        (lambda size: rule(joined(" OR ", "x BETWEEN 0 AND {0}", size)), 10_000, "more than 10,000 comparisons"),
        (lambda size: f"COLUMN x NUMBER MISSING ({joined(', ', '{0}', size)})\nELSE a", 100, "at most 100 missing"),
        (lambda size: rule("(" * size + "x>1" + ")" * size), 32, "nested more than 32"),
    ],
)
def test_a_file_loads_at_a_limit_and_is_refused_past_it(text, most, said):
    treerules.parse(text(most))
    with pytest.raises(treerules.RuleFileError, match=said) as caught:
        treerules.parse(text(most + 1))
    assert len(caught.value.diagnostics) == 1


def test_too_long_a_file_is_refused_unread(monkeypatch):
    monkeypatch.setattr(parser, "MOST_CHARACTERS", 13)
    treerules.parse("IF x>1 THEN a")
    with pytest.raises(treerules.TreeRulesError, match="may have 13 characters, and this has 14"):
        treerules.parse("IF x>1 THEN ((")


def test_an_endless_statement_is_refused():
    with pytest.raises(treerules.RuleFileError, match="is this a rule file"):
        treerules.parse("1,2,3\n" * limits.MOST_TOKENS)


def calls(work):
    with cProfile.Profile() as profile, suppress(treerules.RuleFileError):
        work()
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize("line", ["IF x THEN a", "IF x=\u200b1 THEN a"])
def test_reading_stops_after_a_hundred_errors(line):
    with pytest.raises(treerules.RuleFileError) as caught:
        treerules.parse(f"{line}\n" * 5000)
    assert [each.range.line for each in caught.value.diagnostics] == list(range(1, 102))
    assert caught.value.diagnostics[-1].message == "stopped after 100 errors"
    few, many = (calls(lambda lines=lines: treerules.parse(f"{line}\n" * lines)) for lines in (200, 5000))
    assert many < 1.1 * few
    assert gc.isenabled()


def test_an_error_about_a_long_word_is_short_and_quick():
    word = "".join(chr(0x4E00 + at % 500) for at in range(20_000))
    text = f'COLUMN x TEXT ("{word}")\nIF x="{word[::-1]}" THEN a'
    with pytest.raises(treerules.RuleFileError) as caught:
        treerules.parse(text)
    assert len(str(caught.value)) < 1500
    assert calls(lambda: treerules.parse(text)) < 30 * len(word)


def test_half_of_a_surrogate_pair_is_refused_even_in_a_comment():
    with pytest.raises(treerules.RuleFileError, match=r"U\+D83D"):
        treerules.parse("IF x>1 THEN a  # \ud83d")


@pytest.mark.parametrize(
    ("depth", "inner"),
    [(32, "a>1 AND b>1 OR c>1"), (32, "NOT a>1"), (32, "a NOT BETWEEN 1 AND 2"), (31, "a IN (1, 2) AND NOT b IN (3)")],
)
def test_the_deepest_rule_is_printed_so_that_it_reads_back(depth, inner):
    rules = treerules.parse(rule(joined("", "x{0}>0 AND (y{0}>0 OR ", depth) + inner + ")" * depth))
    assert treerules.parse(rules.to_text()).policy.main == rules.policy.main


SHAPES = {
    "ladder": lambda size: joined("\n", "IF x<={0} THEN {0}", size),
    "classes": lambda size: joined("\n", "IF x=v{0} THEN c{0}", size),
    "one outcome": lambda size: joined("\n", "IF x=v{0} THEN a", size),
    "copies": lambda size: "IF x>1 AND y>1 THEN a\n" * size,
    "columns": lambda size: rule(joined(" AND ", "x{0}>1", size)),
    "needless limits": lambda size: rule(joined(" AND ", "x>{0}", size)),
    "bracketed ORs": lambda size: rule(joined(" AND ", "(x{0}>1 OR y{0}>1)", size)),
    "ORs": lambda size: rule(joined(" OR ", "(x={0} AND y={0})", size)),
    "numbers": lambda size: rule(f"x IN ({joined(', ', '{1}', 5 * size)})"),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "operation",
    [
        pytest.param(lambda rules: rules.check(notes=True), id="check"),
        pytest.param(lambda rules: rules.simplify(), id="simplify"),
        pytest.param(lambda rules: rules.diff(treerules.parse("ELSE b")), id="diff"),
        pytest.param(lambda rules: (rules.to_text(), rules.to_python(), rules.to_sql()), id="export"),
    ],
)
def test_work_grows_in_proportion(shape, operation):
    warm, small, large = (treerules.parse(SHAPES[shape](size)) for size in (2, 40, 160))
    operation(warm)
    assert calls(lambda: operation(large)) < 7 * calls(lambda: operation(small))


def test_generated_rows_grow_in_proportion_to_the_ors():
    small, large = (boundary_rows(treerules.parse(SHAPES["ORs"](size)).program).rows for size in (20, 80))
    assert large < 5 * small


def test_a_long_list_decides_in_every_form():
    rules = treerules.parse(SHAPES["numbers"](1000))
    assert decisions(rules, [{"x": 0}, {"x": 14_997}, {"x": 14_998}, {"x": 15_000}]) == ["a", "a", "b", "b"]


def test_columns_with_like_names_get_short_variables():
    names = ["x" + "-" * at for at in range(1, 60)]
    source = treerules.parse(rule(" AND ".join(f"`{name}`={at}" for at, name in enumerate(names)))).to_python()
    assert python_module(source)["decide"]({name: at for at, name in enumerate(names)}) == "a"
    assert max(map(len, re.findall(r"(\w+) = row\[", source))) < 6


PIECES = "IF THEN ELSE AND OR NOT IN BETWEEN IS MISSING COLUMN DECIDE META EXPECT AS TEXT NUMBER FLOAT32 BOOLEAN"
PIECES += ' BECAUSE OVERRIDE x y 非x = < >= ( ) , : 1 007 -2.5 1e308 2万 "a" \'\' `` ` " # \u200b \u3164 E"\\u" TRUE ٣'
pieces = st.sampled_from([*PIECES.split(), "", "\n", "\nIF x>1 THEN a\n"]) | st.text(max_size=2)


@st.composite
def mangled_files(draw):
    """A sound file with a few words replaced, by others of its own or by strange ones."""
    words = re.split(r"(\W)", print_rules(draw(rule_files())[0]))
    for _ in range(draw(st.integers(0, 3))):
        words[draw(st.integers(0, len(words) - 1))] = draw(pieces | st.sampled_from(words))
    return "".join(words)


@settings(max_examples=300)
@given(mangled_files() | st.builds(str.join, st.sampled_from([" ", ""]), st.lists(pieces)))
def test_any_text_gives_rules_or_a_clear_error(text):
    try:
        rules = treerules.parse(text)
    except treerules.RuleFileError as error:
        assert str(error).startswith("<rules>:")
    else:
        assert treerules.parse(rules.to_text()).document.statements == rules.document.statements
        assert all(render(finding, rules.document.source) for finding in rules.check(notes=True))
        python_module(rules.to_python())


def test_a_tree_s_size_does_not_multiply_by_its_categories():
    random = np.random.default_rng(0)
    employers = np.arange(30_000) % 1000
    frame = pd.DataFrame({"employer": employers.astype(str), "x": random.random(len(employers))})
    model = treerules.TreeClassifier(prune="none").fit(frame, labels := random.random(len(employers)) < 0.4)
    assert (model.predict(frame) == labels).all()
    assert len(pickle.dumps(model)) < 200 * len(frame)
