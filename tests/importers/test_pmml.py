"""Imported PMML decides exactly as the file says."""

import pandas as pd
import pytest
from forms import decisions, frame_of
from hypothesis import given
from pmml_documents import ROWS, among, casts, compare, document, documents, priors, stump

import treerules
from treerules.analysis.boundaries import boundary_rows

SCORED = "knime/DecisionTreeAudit knime/DecisionTreeAuto knime/DecisionTreeIris knime/RuleSetAudit knime/RuleSetIris"
SCORED += " rpart/DecisionTreeAudit rpart/DecisionTreeAuto rpart/DecisionTreeIris"


@pytest.mark.parametrize("name", SCORED.split())
def test_other_tools_results_are_reproduced(cli, reference_data, name):
    model = reference_data / f"pmml/{name}.pmml"
    table = next(each for each in model.parent.glob("*.input.csv") if name.endswith(each.name.split(".")[0]))
    rules = treerules.parse(cli("import", model, "--data", table).stdout)
    expected = pd.read_csv(model.with_suffix(".expected.csv"), dtype=str)[rules.policy.main.decision.name]
    convert = type(rules.policy.main.outcomes[0])
    assert rules.predict(table).tolist() == [None if each != each else convert(each) for each in expected]
    assert rules.verify(table).ok


@pytest.mark.parametrize(
    "name",
    [
        "dmg-spec/dmg_tree_normal.xml",
        *(f"dmg-spec/dmg_tree_missing_{each}.xml" for each in ("defaultChild", "lastPrediction", "nullPredictedValue")),
        *("sas/sas_3.1_iris_tree.xml", "rpart/ScalarVerificationTest.pmml", "rpart/DefaultChildTest.pmml"),
    ],
)
def test_the_rules_agree_with_the_file_on_their_own_boundaries(reference_data, name):
    path = reference_data / "pmml" / name
    rules = treerules.parse(treerules.from_pmml(path).to_text())
    table = boundary_rows(rules.program)
    frame = frame_of(
        [dict.fromkeys(rules.policy.main.columns) | table.row(at) for at in range(0, table.rows, table.rows // 500 + 1)]
    )
    assert treerules.from_pmml(path, data=frame) == rules


@pytest.mark.parametrize(
    ("name", "row", "decision"),
    [
        ("defaultChild", {"outlook": None, "temperature": 40, "humidity": 70}, "no play"),
        ("lastPrediction", {"outlook": "sunny", "temperature": None, "humidity": None}, "will play"),
        ("nullPredictedValue", {"outlook": "sunny", "temperature": None, "humidity": None}, None),
    ],
)
def test_the_specification_s_examples(reference_data, name, row, decision):
    assert decisions(treerules.from_pmml(reference_data / f"pmml/dmg-spec/dmg_tree_missing_{name}.xml"), [row]) == [
        decision
    ]


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("rpart/DecisionTreeXformIris.pmml", "derived field derived_"),
        ("dmg-spec/dmg_tree_missing_aggregateNodes.xml", "aggregateNodes"),
        ("dmg-spec/dmg_tree_missing_value_strategies.xml", "weightedConfidence"),
        ("dmg-spec/dmg_rule_simple.xml", "weightedSum"),
    ],
)
def test_what_has_no_single_path_is_refused_by_name(reference_data, name, said):
    with pytest.raises(treerules.ModelError, match=said):
        treerules.from_pmml(reference_data / "pmml" / name)


@pytest.mark.parametrize("name", ["simple", "compound"])
def test_the_specification_s_rule_sets_by_first_hit(reference_data, write, name):
    text = (reference_data / f"pmml/dmg-spec/dmg_rule_{name}.xml").read_text().replace("weightedSum", "firstHit")
    row = {"BP": "HIGH", "K": 0.0621, "Age": 36, "Na": 0.5023}
    assert decisions(treerules.from_pmml(write("m.pmml", text), data=frame_of([row])), [row]) == ["drugB"]


@given(documents())
def test_random_documents_agree_with_walking_the_file(tmp_path, text):
    (path := tmp_path / "m.pmml").write_text(text)
    try:
        rules = treerules.from_pmml(path, data=frame_of(ROWS))
    except treerules.ModelError as error:
        assert "decides no input" in str(error)
    else:
        assert treerules.parse(rules.to_text()).diff(rules).changes == []


def test_a_rejected_value_gets_no_decision(write):
    rule = '<SimpleRule score="1"><SimplePredicate field="x" operator="lessThan" value="1"/></SimpleRule>'
    rules = f'<RuleSet defaultScore="0">{rule}</RuleSet>'
    imported = treerules.from_pmml(write("m.pmml", document("RuleSetModel", rules)))
    assert decisions(imported, [{"x": each} for each in (0.5, 2, 3, -9, None)]) == [1, 0, None, 0, 0]


@pytest.mark.parametrize(("operator", "decided"), [("or", [1, None, None]), ("surrogate", [1, None, 1])])
def test_a_tree_fails_on_the_invalid_values_that_it_reads(write, operator, decided):
    parts = compare("x", "lessThan", 1) + compare("c", "equal", "a")
    predicate = f'<CompoundPredicate booleanOperator="{operator}">{parts}</CompoundPredicate>'
    rules = treerules.from_pmml(write("m.pmml", document("TreeModel", stump(predicate))))
    assert decisions(rules, [{"x": 0, "c": "a"}, {"x": 3, "c": "a"}, {"x": 0, "c": "w"}]) == decided


LOW = compare("x", "lessThan", 1)


def tree(before="", predicate=LOW, **options):
    return document("TreeModel", before + stump(predicate), **options)


def output(feature, inside=""):
    return f'<Output><OutputField name="final" feature="{feature}">{inside}</OutputField></Output>'


def rule_set(*methods):
    criteria = "".join(f'<RuleSelectionMethod criterion="{each}"/>' for each in methods)
    return document("RuleSetModel", f'<RuleSet>{criteria}<SimpleRule score="1">{LOW}</SimpleRule></RuleSet>')


RENAMED = '<Targets><Target field="y"><TargetValue value="1" displayValue="reject"/></Target></Targets>'
ON_CAST = compare("d", "lessThan", 1)
REFUSED = {
    "entities are not read": '<!DOCTYPE PMML [<!ENTITY a "b">]><PMML>&a;</PMML>',
    "line 1": "<PMML>",
    "unknown encoding: klingon": '<?xml version="1.0" encoding="klingon"?><PMML/>',
    "declares GBK, but is saved in UTF-8": '<?xml version="1.0" encoding="GBK"?><PMML name="月收入"/>',
    "holds MiningModel": document("MiningModel", ""),
    "should hold one Node": document("TreeModel", ""),
    "weightedMax": rule_set("weightedMax", "firstHit"),
    'rescaleFactor="10" in the Target y': tree('<Targets><Target field="y" rescaleFactor="10"/></Targets>'),
    'feature="transformedValue" in the OutputField final': tree(output("transformedValue")),
    'feature="decision"': tree(output("decision")),
    "MapValues in the OutputField final": tree(output("predictedValue", '<MapValues outputColumn="to"/>')),
    "predictedDisplayValue": tree(output("predictedDisplayValue") + RENAMED),
    "tied or absent priorProbability": document("TreeModel", priors(0.5, 0.5) + stump(LOW, "")),
    "missing value -INF in the DataField x": tree(x_values='<Value value="-INF" property="missing"/>'),
    'isScorable="0"': tree(attributes='isScorable="0"'),
    'isScorable="false"': tree(attributes='isScorable="false"'),
    'x-mathContext="float"': tree(attributes='x-mathContext="float"'),
    'noTrueChildStrategy="guess"': tree(attributes='noTrueChildStrategy="guess"'),
    'x-invalidValueReplacement="0" in the MiningField x': tree(x='x-invalidValueReplacement="0"'),
    'outliers="asExtremeValues"': tree(x='outliers="asExtremeValues" lowValue="1"'),
    "asValue with no invalidValueReplacement": tree(x='invalidValueTreatment="asValue"'),
    "Regression in the Node": tree(predicate="<True/><Regression/>"),
    "anything but one predicate": tree(predicate="<True/><False/>"),
    "ScoreDistribution with no score": document("TreeModel", '<Node><True/><ScoreDistribution value="1"/></Node>'),
    "Interval beside categories": tree(x_values='<Interval closure="openOpen" leftMargin="0"/><Value value="7"/>'),
    "Value with two properties": tree(x_values='<Value value="7"/><Value value="7" property="missing"/>'),
    "order lessThan on categories": tree(x='optype="ordinal"', x_values='<Value value="2"/><Value value="0"/>'),
    "malformed Array": tree(predicate=among(r'"a\\" b')),
    "quote each item that has a space": tree(predicate=among("北京\u3000朝阳")),
    'Array of 2 items with n="1"': tree(predicate=among("a b", array='n="1"')),
    'Array of text with type="int"': tree(predicate=among("01", array='type="int"')),
    "a cast to integer in the DerivedField d": tree(casts("integer"), ON_CAST),
    'mapMissingTo="0"': tree(casts("float").replace('field="x"', 'field="x" mapMissingTo="0"'), ON_CAST),
    "d is used but not declared": tree(casts("float").replace('field="x"', 'field="d"'), ON_CAST),
}


@pytest.mark.parametrize("said", REFUSED)
def test_what_could_change_a_result_is_refused_by_name(cli, write, said):
    assert said in cli("import", write("m.pmml", REFUSED[said]), status=2).stderr


@pytest.mark.parametrize(
    "before", [output("probability"), output("predictedDisplayValue"), RENAMED, priors(0.5, 0.5), casts("integer")]
)
def test_what_changes_no_result_is_passed_over(write, before):
    assert treerules.from_pmml(write("m.pmml", tree(before))) == treerules.from_pmml(write("plain.pmml", tree()))


def test_the_likeliest_class_stands_in_for_no_prediction(write):
    rules = treerules.from_pmml(write("m.pmml", document("TreeModel", priors(0.3, 0.7) + stump(LOW, ""))))
    assert decisions(rules, [{"x": each} for each in (0, 2, None, 3)]) == [1, 8, 8, None]


def test_a_backslash_escapes_only_a_quote(write):
    text = tree(predicate=among(r'"a\\b" "c\"d"'), c='invalidValueTreatment="asIs"')
    rows = [{"c": each} for each in (r"a\\b", r"a\b", 'c"d')]
    assert decisions(treerules.from_pmml(write("m.pmml", text)), rows) == [1, 0, 1]


def test_a_cast_as_sklearn2pmml_writes_it(cli, faults):
    text = cli("import", faults / "cast.pmml").stdout
    assert "COLUMN dti FLOAT32 OPTIONAL" in text
    assert "IF dti<=0.45 THEN approve" in text
    rows = [{"dti": each} for each in (0.45, 0.45000001, None)]
    assert decisions(treerules.parse(text), rows) == ["approve", "reject", "reject"]


@pytest.mark.parametrize(
    ("x_type", "types", "declared", "condition"),
    [
        ("double", ["float", "double"], "FLOAT32", "x<1.1"),  # The single nearest to 1.1 is above it.
        ("double", ["float"], "FLOAT32", "x<=1.1"),
        ("integer", ["float", "double"], "INTEGER", "x<=1"),
        ("integer", ["double"], "INTEGER", "x<=1"),
    ],
)
def test_casts_keep_constants_short(write, x_type, types, declared, condition):
    text = tree(casts(*types), compare("d", "lessOrEqual", 1.1), x_type=x_type, x_values="")
    rules = treerules.from_pmml(write("m.pmml", text))
    assert f"COLUMN x {declared}" in rules.to_text()
    assert f"IF {condition} THEN 1" in rules.to_text()
    assert decisions(rules, [{"x": 0.5}]) == [None if declared == "INTEGER" else 1]


@pytest.mark.parametrize(
    ("declared", "encoding"),
    [("GBK", "gbk"), ("gb2312", "gbk"), ("Big5", "big5"), ("UTF-16", "utf-16"), ("UTF-8", "utf-8-sig")],
)
def test_the_declaration_names_the_encoding(write, declared, encoding):
    text = tree(predicate=compare("c", "equal", "租房")).replace('"a"', '"租房"').replace('"c"', '"職業"')
    path = write("m.pmml", f'<?xml version="1.0" encoding="{declared}"?>\n{text}'.encode(encoding))
    assert decisions(treerules.from_pmml(path), [{"職業": "租房"}, {"職業": None}]) == [1, 0]


def test_a_word_for_a_blank_among_numbers(write):
    path = write("m.pmml", tree(x_values='<Value value="?" property="missing"/>'))
    table = write("t.csv", "x,c\n0,a\n?,a\n")
    assert treerules.from_pmml(path, data=table).predict(table).tolist() == [1, 0]
