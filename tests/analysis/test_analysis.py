"""`check`, `diff`, `simplify` and `explain` against brute force over small domains."""

import itertools
from dataclasses import replace

import pytest
from forms import frame_of, reference
from hypothesis import given
from hypothesis import strategies as st
from strategies import Domain, conditions

import treerules
from treerules.analysis import queries, solver
from treerules.data.frames import Frame
from treerules.ir.conditions import Not, Operator, comparisons, without_not
from treerules.ir.document import Column, Document, Otherwise, Rule, Unexpected
from treerules.ir.values import Kind
from treerules.language.printer import print_rules
from treerules.runtime.reference import Judge

# A value from every cell that the constants below can make.
CELLS = {"x": [None, -2, -1, 0, 0.5, 1, 1.5, 2, 2.5, 3], "c": [None, "a", "b", "z"], "f": [None, False, True]}
ROWS = [dict(zip(CELLS, cells, strict=True)) for cells in itertools.product(*CELLS.values())]
FRAME = frame_of(ROWS)


@pytest.fixture(autouse=True, params=["as small files", "as large files"])
def size(request, monkeypatch):
    if request.param == "as large files":
        for module in (solver, queries):
            monkeypatch.setattr(module, "FEW", 1)
        for name in ("MOST_BUCKETS", "MOST_SIFTED"):
            monkeypatch.setattr(queries, name, 2)


@st.composite
def declarations(draw):
    kind = draw(st.sampled_from([Kind.NUMBER, Kind.INTEGER, Kind.FLOAT32]))
    known, codes = draw(st.sampled_from([{}, {"a": None, "b": None}])), draw(st.sampled_from([(), (-1.0,)]))
    return [
        Domain(Column("x", kind, None, {}, draw(st.booleans()), codes), [1.0, 2.0]),
        Domain(Column("c", Kind.TEXT, None, known, draw(st.booleans())), ["a", "b"]),
        Domain(Column("f", Kind.BOOLEAN, None, {}, draw(st.booleans())), [False, True]),
    ]


def rule_lists(domains):
    outcomes, reasons = st.sampled_from(["yes", "no"]), st.sampled_from([None, None, None, "why"])
    rule = st.builds(
        Rule,
        conditions(domains, 2),
        outcomes,
        reasons,
        override=st.sampled_from([False, False, True]),
        beside=st.sampled_from(["", "# note"]),
    )
    return st.tuples(
        st.lists(rule, min_size=1, max_size=5),
        st.lists(st.builds(Otherwise, outcomes, reasons), max_size=1),
        st.sampled_from([[], [], [Unexpected()], [Unexpected()], [Unexpected("no")], [Unexpected("yes", "why")]]),
    ).map(lambda drawn: [each for statements in drawn for each in statements])


def assembled(domains, statements):
    columns = {each.column.name: each.column for each in domains}
    return treerules.parse(print_rules(Document((*columns.values(), *statements), columns, Kind.TEXT)))


rule_sets = declarations().flatmap(lambda domains: rule_lists(domains).map(lambda each: assembled(domains, each)))


def matching(rules, condition, rows=ROWS):
    """The positions of the rows on which the condition is true."""
    judge = Judge(
        rules.policy.main.columns, Frame(FRAME if rows is ROWS else frame_of(rows)).typed(rules.policy.main.columns)
    )
    return set(judge.unpack(judge.truth(condition)[0]).nonzero()[0].tolist())


def where(rules, text):
    """The rows that a condition in the rule language describes."""
    if not text:
        return set(range(len(ROWS)))
    if "FRACTION" in text:  # No rule can say this, but these rows have few fractions.
        text = text.replace("x IS A FRACTION", "x IN (0.5, 1.5, 2.5)")
    declared = "".join(line for line in rules.to_text().splitlines(True) if line.startswith("COLUMN"))
    described = treerules.parse(f"{declared}IF {text} THEN a")
    return matching(described, described.policy.main.written[0].condition)


def effects(rules, rows=ROWS):
    return [(decision, reason) for decision, _, reason in reference(rules, rows)]


def is_blank(column, value):
    return value is None or value in column.missing_codes


def is_usual(column, value):
    return value in (column.known or [value]) and (column.kind is not Kind.INTEGER or value % 1 == 0)


def is_expected(rules, row):
    return all(
        column.optional if is_blank(column, row[name]) else is_usual(column, row[name])
        for name, column in rules.policy.main.inputs.items()
    )


def whole(example):
    return dict.fromkeys(CELLS) | example


def about(findings, kind):
    return {finding.rules[0]: finding for finding in findings if finding.kind == kind}


@given(rule_sets)
def test_gaps_and_else_regions_are_the_expected_inputs_that_no_rule_matches(rules):
    findings = [
        each
        for each in rules.check(notes=True)
        if each.kind in ("gap", "else") and each.example is not None and "unexpected" not in each.message
    ]
    expected = {at for at, row in enumerate(ROWS) if is_expected(rules, row)}
    unmatched = {at for at, (_, rule, _) in enumerate(reference(rules, ROWS)) if rule in (None, "ELSE")} & expected
    listed = set()
    for finding in findings:
        assert reference(rules, [whole(finding.example)])[0][1] == ("ELSE" if finding.kind == "else" else None)
        assert is_expected(rules, whole(finding.example))
        listed |= where(rules, finding.message.partition(" where ")[2].partition(" (and in")[0]) & expected
    assert listed <= unmatched
    assert listed == unmatched or any("not listed" in finding.message for finding in findings)


@given(rule_sets)
def test_dead_rules_and_conflicts_are_exact(rules):
    findings, file = rules.check(), rules.policy.main
    deciders = [rule for _, rule, _ in reference(rules, ROWS)]
    matches = [matching(rules, rule.condition) for rule in file.written]
    unexpected = {at for at, decider in enumerate(deciders) if decider == "UNEXPECTED"}
    for index, rule in enumerate(file.written):
        name = f"#{index + 1}"
        decided = {at for at, decider in enumerate(deciders) if decider == name}
        rivals = [
            at
            for at in range(index + 1, len(matches))
            if file.written[at].outcome != rule.outcome and matches[at] & decided
        ]
        assert (name in about(findings, "impossible")) == (not matches[index])
        assert (name in about(findings, "unreachable")) == bool(matches[index] and not decided)
        assert (name in about(findings, "conflict")) == bool(rivals and not rule.override)
        if finding := about(findings, "unreachable").get(name):
            assert matching(rules, rule.condition, [whole(finding.example)])
            takers = (
                unexpected if other == "UNEXPECTED" else matches[int(other[1:]) - 1] for other in finding.rules[1:]
            )
            assert matches[index] <= set().union(*takers)
        if finding := about(findings, "conflict").get(name):
            assert reference(rules, [whole(finding.example)])[0][1] == name
            assert matching(rules, file.written[int(finding.rules[1][1:]) - 1].condition, [whole(finding.example)])
            assert set(finding.rules[1:]) == {f"#{at + 1}" for at in rivals}


def slips_past(rules, index, rows):
    """The rows that a blank lets past this rule, to one that decides otherwise and does not name that blank."""
    file, rule = rules.policy.main, rules.policy.main.written[index]
    unknown = set(range(len(rows))) - matching(rules, rule.condition, rows) - matching(rules, Not(rule.condition), rows)
    for at, (decision, decider, _) in enumerate(reference(rules, rows)):
        if at not in unknown or decision in (None, rule.outcome) or decider == "UNEXPECTED":
            continue
        blanks = {
            each.column
            for each in comparisons(rule.condition)
            if is_blank(file.columns[each.column], rows[at][each.column])
        }
        if decider == "ELSE":
            yield from [at] * is_expected(rules, rows[at])
        elif int(decider[1:]) > index:
            tests = comparisons(without_not(file.written[int(decider[1:]) - 1].condition))
            yield from [at] * (not blanks & {each.column for each in tests if each.operator is Operator.MISSING})


@given(rule_sets)
def test_skipped_rules_are_exact(rules):
    findings, deciders = about(rules.check(), "skipped"), {rule for _, rule, _ in reference(rules, ROWS)}
    for index in range(len(rules)):
        finding = findings.get(f"#{index + 1}")
        assert bool(finding) == (f"#{index + 1}" in deciders and bool(list(slips_past(rules, index, ROWS))))
        assert not finding or list(slips_past(rules, index, [whole(finding.example)]))


@given(rule_sets)
def test_a_redundant_rule_is_one_whose_loss_changes_nothing(rules):
    file, findings = rules.policy.main, rules.check()
    dead = {*about(findings, "impossible"), *about(findings, "unreachable")}
    idle = {each.rules[0] for each in findings if each.kind == "redundant" and each.example is not None}
    for number, rule in enumerate(file.written, 1):
        gone = [rule, *(each for at, each in enumerate(file.written, 1) if f"#{at}" in dead)]
        rest = [each for each in file.rules if not any(each is other for other in gone)]
        without = treerules.RuleSet(replace(rules.document, statements=(*rest, *rules.document.each(Otherwise))))
        can_go = f"#{number}" not in dead and effects(without) == effects(rules)
        # The guard depends on which columns the rules read, and test for blanks.
        same_guard = replace(file, written=[each for each in file.written if each is not rule]).guard == file.guard
        if f"#{number}" in idle:
            assert can_go and same_guard
        elif not file.guard and file.continues:
            assert not can_go


@given(rule_sets)
def test_simplifying_changes_no_decision_or_reason(rules):
    simpler, steps = rules.simplify()
    saved = treerules.parse(simpler.to_text())
    assert effects(saved) == effects(rules)
    assert len(saved) == len(rules) - sum(step.startswith("merged") for step in steps)
    assert saved.policy.main.guard == rules.policy.main.guard
    assert saved.to_text().count("# note") == rules.to_text().count("# note")
    assert saved.simplify()[1] == []
    assert len(about(saved.check(), "unreachable")) <= len(about(rules.check(), "unreachable"))
    assert not [each for each in saved.check() if "changes nothing in" in each.message]


def omissions(condition):
    """The condition without each of its parts."""
    if isinstance(condition, Not):
        yield from map(Not, omissions(condition.part))
    for at, part in enumerate(parts := getattr(condition, "parts", ())):
        for kept in ((), *zip(omissions(part))):
            yield type(condition)((*parts[:at], *kept, *parts[at + 1 :]))


@given(declarations().flatmap(lambda domains: st.tuples(st.just(domains), conditions(domains))))
def test_a_lone_rule_has_a_redundant_condition_exactly_when_one_can_go(drawn):
    rules = assembled(drawn[0], [Unexpected(), Rule(drawn[1], "yes")])
    matched = matching(rules, drawn[1])
    can_go = bool(matched) and any(matching(rules, rest) == matched for rest in omissions(drawn[1]))
    assert ("#1" in about(rules.check(), "redundant")) == can_go


@st.composite
def pairs(draw):
    """Two files that share some rules, and may declare their columns differently."""
    domains = draw(declarations())
    old = draw(rule_lists(domains))
    new = [each for each in old if draw(st.integers(0, 3))]
    at = draw(st.integers(0, sum(isinstance(each, Rule) for each in new)))
    new.insert(at, draw(st.sampled_from([old[0], draw(rule_lists(domains))[0]])))
    return assembled(domains, old), assembled(draw(st.just(domains) | declarations()), new)


@given(pairs())
def test_diff_lists_exactly_the_inputs_that_change(pair):
    old, new = pair
    before, after = reference(old, ROWS), reference(new, ROWS)
    listed = set()
    for change in old.diff(new).changes:
        assert tuple(reference(each, [whole(change.example)])[0] for each in pair) == change.verdicts
        region = {at for at in range(len(ROWS)) if (before[at], after[at]) == change.verdicts}
        if old.policy.main.columns == new.policy.main.columns:
            guarded = {
                at
                for at in range(len(ROWS))
                for verdicts, rule in ((before, change.old_rule), (after, change.new_rule))
                if verdicts[at][1] == "UNEXPECTED" != rule
            }
            assert where(new, change.condition) - guarded == region
        listed |= region
    assert listed == {
        at for at, (first, second) in enumerate(zip(effects(old), effects(new), strict=True)) if first != second
    }


@given(rule_sets, st.sampled_from(ROWS), st.sampled_from([(), ("x",), ("c", "f")]))
def test_explain_finds_the_fewest_changes(rules, row, fixed):
    explanation, inputs = rules.explain(row, fixed), rules.policy.main.inputs
    assert [(explanation.decision, explanation.rule, explanation.reason)] == reference(rules, [row])
    assert explanation.to_text("zh") != explanation.to_text("en")
    fewest = {}
    for other, (decision, rule, _) in zip(ROWS, reference(rules, ROWS), strict=True):
        if "UNEXPECTED" in (rule, explanation.rule):
            continue
        changed = [name for name in inputs if other[name] != row[name]]
        usual = all(not is_blank(inputs[name], other[name]) and is_usual(inputs[name], other[name]) for name in changed)
        if decision not in (None, explanation.decision) and usual and not set(changed) & set(fixed):
            fewest[decision] = min(fewest.get(decision, 9), len(changed))
    assert {(each.decision, len(each.changes)) for each in explanation.alternatives} == set(fewest.items())
    for each in explanation.alternatives:
        assert reference(rules, [row | each.changes])[0][:2] == (each.decision, each.rule)
