"""Every form decides exactly as the tree, or the hand-written rules, do."""

import itertools
from random import Random

import pytest
from forms import decisions, disagreeing, frame_of, reference
from hypothesis import given
from hypothesis import strategies as st
from strategies import rows, rule_files, trees

import treerules
from treerules import RuleSet
from treerules.analysis.boundaries import boundary_rows
from treerules.compiler.formulas import all_of
from treerules.compiler.lowering import lower
from treerules.language.printer import print_rules
from treerules.runtime.reference import first_matches

seeds = st.integers(0, 1000).map(Random)


def plain(row):
    return {name: None if value == "" or value != value else value for name, value in row.items()}


@given(rule_files(), seeds)
def test_every_form_of_hand_written_rules_agrees(drawn, random):
    file, domains = drawn
    rules, cases = treerules.parse(print_rules(file)), rows(domains, random)
    assert rules.document.statements == file.statements
    assert rules.policy.main.outcome_kind == file.outcome_kind
    assert reference(rules, cases) == reference(RuleSet(file), cases)
    assert disagreeing(rules, cases) == []


@given(trees(), seeds)
def test_every_form_decides_as_the_tree(drawn, random):
    tree, domains = drawn
    rules, cases = treerules.parse(print_rules(lower(tree))), rows(domains, random)
    assert decisions(rules, cases) == [tree.decide(plain(row)) for row in cases]


@given(trees())
def test_lowered_rules_are_conjunctions_that_never_overlap(drawn):
    formulas = RuleSet(lower(drawn[0])).program.formulas
    assert not any(formula.choices for formula in formulas if not formula.never)
    assert all(all_of(pair).never for pair in itertools.combinations(formulas, 2))


@given(rule_files(), seeds)
def test_verify_passes_and_its_rows_reach_every_rule_that_random_rows_do(drawn, random):
    rules, cases = treerules.parse(print_rules(drawn[0])), rows(drawn[1], random)
    verification = rules.verify(frame_of(cases))
    assert verification.ok, verification
    reached = {
        rules.policy.main.verdicts[index].rule
        for index in first_matches(rules.policy.main, boundary_rows(rules.program))
    }
    assert reached >= {rule for _, rule, _ in reference(rules, cases)}


FAULTY = "IF x<=5 OR x IS MISSING THEN low\nELSE high"
FAULTS = [
    ("to_python", "<=", "<", {"python"}),
    ("to_python", " or isnan(x)", "", {"python"}),
    ("to_sql", "<=", "<", {"sqlite flat", "sqlite nested", "duckdb flat", "duckdb nested"}),
    ("to_sql", "IS NULL", "= 0", {"sqlite flat", "sqlite nested", "duckdb flat", "duckdb nested"}),
    ("to_policy", "is at most", "is less than", {"policy en"}),
    ("to_policy", " or [x] is blank", "", {"policy en"}),
    ("to_policy", "不超过", "小于", {"policy zh"}),
    ("to_policy", "，或者【x】为空", "", {"policy zh"}),
]


@pytest.mark.parametrize(("method", "right", "wrong", "caught"), FAULTS)
def test_the_comparison_catches_a_planted_fault(monkeypatch, method, right, wrong, caught):
    emit = getattr(RuleSet, method)
    monkeypatch.setattr(RuleSet, method, lambda *args, **options: emit(*args, **options).replace(right, wrong))
    assert set(disagreeing(treerules.parse(FAULTY), [{"x": 5.0}, {"x": 6.0}, {"x": None}])) == caught
