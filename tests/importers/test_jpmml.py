"""Imported PMML decides as JPMML-Evaluator does, and gives no decision where that gives an error."""

import pandas as pd
import pytest
from forms import frame_of
from hypothesis import given, settings
from pmml_documents import ROWS, among, compare, document, documents, priors, stump

import treerules
from treerules.analysis.boundaries import boundary_rows
from treerules.data.frames import Frame
from treerules.importers.pmml import scoring as pmml_scoring
from treerules.importers.pmml.document import PmmlDocument
from treerules.ir.document import Column
from treerules.ir.values import Kind

pytestmark = pytest.mark.servers

PUBLIC = [
    *(f"{tool}/DecisionTree{table}.pmml" for tool in ("knime", "rpart") for table in ("Audit", "Auto", "Iris")),
    *("knime/RuleSetAudit.pmml", "knime/RuleSetIris.pmml", "dmg-spec/dmg_tree_normal.xml"),
    *("rpart/DefaultChildTest.pmml", "rpart/ScalarVerificationTest.pmml"),
    *(f"dmg-spec/dmg_tree_missing_{each}.xml" for each in ("defaultChild", "lastPrediction", "nullPredictedValue")),
]


@pytest.fixture(scope="module")
def jpmml():
    """Scores rows in one JVM, which is a process of its own so that it cannot disturb the embedded engines."""
    from jpmml_evaluator import make_evaluator
    from jpmml_evaluator.py4j import Py4JBackend

    Py4JBackend.ensureGateway()

    def score(path, rows, target):
        evaluator = make_evaluator(path, backend="py4j")
        evaluator.suppressResultFields(evaluator.getOutputFields())
        results = evaluator.evaluateAll(frame_of(rows)).reindex(columns=[target])
        return [None if pd.isna(each) else each for each in results[target]]

    yield score
    Py4JBackend.destroyGateway()


def require_agreement(jpmml, path, rows):
    """The walk that `data=` compares with must agree too."""
    rules, walked = treerules.parse(treerules.from_pmml(path).to_text()), PmmlDocument(path)
    rows = [{name: row[name] for name in walked.fields or row} for row in rows]
    expected = jpmml(path, rows, walked.target)
    table = Frame(frame_of(rows)).typed({name: Column(name, each.kind) for name, each in walked.fields.items()})
    scored = dict(zip(*pmml_scoring.decide(walked, table), strict=True))
    decided = rules.predict(frame_of(rows)).tolist()
    for at, row in enumerate(rows):
        fractions = {name for name, each in walked.fields.items() if each.kind is Kind.INTEGER and (row[name] or 0) % 1}
        if fractions or (walked.model.tag == "RuleSetModel" and at not in scored):
            # These rows are rejected whether or not JPMML would come to read the value at fault.
            assert decided[at] is None or walked.fields.keys() - rules.policy.main.inputs.keys(), row
        else:
            assert decided[at] == scored.get(at) == expected[at], row
    return expected


@settings(max_examples=settings().max_examples * 2)
@given(documents())
def test_random_documents(jpmml, tmp_path, text):
    (path := tmp_path / "m.pmml").write_text(text)
    try:
        require_agreement(jpmml, path, ROWS)
    except treerules.ModelError as error:
        assert "decides no input" in str(error)


@pytest.mark.parametrize("name", PUBLIC)
def test_public_files_on_blanks_invalid_values_and_every_cut(jpmml, reference_data, name):
    path = reference_data / "pmml" / name
    table, unread = boundary_rows(treerules.from_pmml(path).program), dict.fromkeys(PmmlDocument(path).fields)
    rows = [unread | table.row(at) for at in range(0, table.rows, table.rows // 3000 + 1)]
    # JPMML's integers have 32 bits.
    rows = [row for row in rows if all(abs(each) < 2**31 for each in row.values() if isinstance(each, float))]
    assert len(set(require_agreement(jpmml, path, rows))) > 1


def test_a_cast_as_sklearn2pmml_writes_it(jpmml, faults):
    rows = [{"dti": each} for each in (0.45, 0.450000002, 0.45000001, None)]
    assert require_agreement(jpmml, faults / "cast.pmml", rows) == ["approve", "approve", "reject", "reject"]


@pytest.mark.parametrize("items", [r'"a\\b"', r'"a\b"', r"a\\b", r'"a\"b"', r'"a\\"b"', "a\tb", '"a\u3000b"'])
def test_arrays(jpmml, write, items):
    path = write("m.pmml", document("TreeModel", stump(among(items)), c='invalidValueTreatment="asIs"'))
    rows = [{"c": each} for each in (r"a\\b", r"a\b", 'a"b', r"a\"b", "a", "a\u3000b")]
    assert require_agreement(jpmml, path, rows).count(1) == 1


@pytest.mark.parametrize(
    ("function", "kind", "targets", "decisions"),
    [
        ("classification", "integer", priors(0.3, 0.7), [1, 8]),
        (
            "regression",
            "double",
            '<Targets><Target field="y"><TargetValue defaultValue="0.5"/></Target></Targets>',
            [1, 0.5],
        ),
    ],
)
def test_the_target_s_default(jpmml, write, function, kind, targets, decisions):
    text = document("TreeModel", targets + stump(compare("x", "lessThan", 1), ""))
    text = text.replace("classification", function).replace('"integer"', f'"{kind}"')
    text = text.replace('"y" optype="categorical"', '"y" optype="continuous"') if function == "regression" else text
    assert require_agreement(jpmml, write("m.pmml", text), [{"x": 0.0}, {"x": 2.0}, {"x": 3.0}]) == [*decisions, None]


def test_the_margins_of_a_float_are_doubles(jpmml, write):
    margins = '<Interval closure="closedClosed" leftMargin="0.7" rightMargin="1.1"/>'
    text = document("TreeModel", stump(compare("x", "lessThan", 1)), x_type="float", x_values=margins)
    rows = [{"x": each} for each in (0.7, 0.70000005, 1.0999999, 1.1)]
    assert require_agreement(jpmml, write("m.pmml", text), rows) == [None, 1, 0, None]
