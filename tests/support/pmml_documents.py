"""Small PMML documents on the fields x and c, written out or drawn at random."""

import itertools

from hypothesis import strategies as st

RANGE = '<Interval closure="closedOpen" leftMargin="0" rightMargin="3"/><Value value="-9" property="missing"/>'


def document(model, body, attributes="", x="", c="", x_type="double", x_values=RANGE):
    """`x` and `c` are attributes of the MiningFields."""
    return f"""<PMML xmlns="http://www.dmg.org/PMML-4_4" version="4.4"><Header/><DataDictionary>
      <DataField name="x" optype="continuous" dataType="{x_type}">{x_values}</DataField>
      <DataField name="c" optype="categorical" dataType="string"><Value value="a"/><Value value='b "q"'/></DataField>
      <DataField name="y" optype="categorical" dataType="integer"/></DataDictionary>
      <{model} functionName="classification" {attributes}><MiningSchema><MiningField name="x" {x}/>
      <MiningField name="c" {c}/><MiningField name="y" usageType="target"/></MiningSchema>{body}</{model}></PMML>"""


def compare(field, operator, value):
    return f'<SimplePredicate field="{field}" operator="{operator}" value="{value}"/>'


def among(items, operator="isIn", array='type="string"'):
    inside = f"<Array {array}>{items}</Array>"
    return f'<SimpleSetPredicate field="c" booleanOperator="{operator}">{inside}</SimpleSetPredicate>'


def stump(predicate, otherwise='<Node score="0"><True/></Node>'):
    return f'<Node><True/><Node score="1">{predicate}</Node>{otherwise}</Node>'


def casts(*types):
    """The field d, which is x cast to each type in turn."""
    names = ["x", *(f"{each}{at}" for at, each in enumerate(types[:-1])), "d"]
    fields = (
        f'<DerivedField name="{name}" optype="continuous" dataType="{kind}"><FieldRef field="{source}"/></DerivedField>'
        for kind, (source, name) in zip(types, itertools.pairwise(names), strict=True)
    )
    return f"<LocalTransformations>{''.join(fields)}</LocalTransformations>"


def priors(*shares):
    values = (f'<TargetValue value="{at + 7}" priorProbability="{each}"/>' for at, each in enumerate(shares))
    return f'<Targets><Target field="y">{"".join(values)}</Target></Targets>'


SIMPLE = [
    *(compare("x", each, value) for each in ("equal", "lessThan", "greaterOrEqual", "greaterThan") for value in (1, 2)),
    *(compare(name, each, 1.1) for name in "xd" for each in ("lessOrEqual", "greaterOrEqual")),
    compare("d", "notEqual", 1.1),
    *(
        f'<SimplePredicate field="{name}" operator="{each}"/>'
        for name in "xcd"
        for each in ("isMissing", "isNotMissing")
    ),
    *(among(r'"b \"q\"" z', each) for each in ("isIn", "isNotIn")),
    *(compare("c", "notEqual", "a"), "<True/>", "<False/>"),
]
predicates = st.recursive(
    st.sampled_from(SIMPLE),
    lambda inner: st.builds(
        lambda how, parts: f'<CompoundPredicate booleanOperator="{how}">{"".join(parts)}</CompoundPredicate>',
        st.sampled_from(["and", "or", "xor", "surrogate"]),
        st.lists(inner, min_size=2, max_size=3),
    ),
    max_leaves=4,
)
NUMBERS = [None, -9.0, -1.0, 0.0, 1.0, 1.09999995, 1.1, 1.10000005, 1.5, 2.0, 2.99999999, 3.0]
ROWS = [{"x": x, "c": c} for x, c in itertools.product(NUMBERS, [None, "a", 'b "q"', "z", "w"])]


def treatments(replacement):
    invalid = [
        "",
        *(f'invalidValueTreatment="{each}"' for each in ("asIs", "asMissing")),
        *(f'invalidValueTreatment="{each}" invalidValueReplacement="{replacement}"' for each in ("asValue", "asIs")),
    ]
    replaced, rejected = f'missingValueReplacement="{replacement}"', 'missingValueTreatment="returnInvalid"'
    return st.sampled_from(
        [f"{each} {blank}" for each in invalid for blank in ("", replaced, rejected, f"{replaced} {rejected}")]
    )


@st.composite
def nodes(draw, name="n", depth=2):
    children = "".join(
        draw(nodes(f"{name}{at}", depth - 1)) for at in range(draw(st.integers(2 * (depth == 2), 3 * bool(depth))))
    )
    predicate = "<True/>" if name == "n" and draw(st.integers(0, 4)) < 4 else draw(predicates)
    return f'<Node id="{name}" score="{draw(st.integers(0, 3))}" defaultChild="{name}0">{predicate}{children}</Node>'


@st.composite
def documents(draw):
    fields = draw(treatments(1)), draw(treatments("a")), draw(st.sampled_from(["double", "float", "integer"]))
    derived = casts(*draw(st.lists(st.sampled_from(["float", "double"]), min_size=1, max_size=2)))
    if draw(st.integers(0, 2)) < 2:
        strategy = draw(st.sampled_from(["none", "lastPrediction", "nullPrediction", "defaultChild"]))
        last = draw(st.sampled_from(["returnLastPrediction", "returnNullPrediction"]))
        body = draw(st.sampled_from(["", priors(0.3, 0.7)])) + derived + draw(nodes())
        return document("TreeModel", body, f'missingValueStrategy="{strategy}" noTrueChildStrategy="{last}"', *fields)
    first, *rest = (f'<SimpleRule score="{at}">{draw(predicates)}</SimpleRule>' for at in range(3))
    rules = f"{first}<CompoundRule>{draw(predicates)}{''.join(rest)}</CompoundRule>"
    rule_set = f'<RuleSet defaultScore="9" defaultConfidence="1"><RuleSelectionMethod criterion="firstHit"/>{rules}'
    return document("RuleSetModel", f"{derived}{rule_set}</RuleSet>", "", *fields)
