"""`import_model`, `from_sklearn` and `from_pmml`: a tree that another tool trained, as rules."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pandas.api.types import is_numeric_dtype

from treerules.analysis.boundaries import boundary_rows
from treerules.analysis.queries import EncodedRules
from treerules.compiler.lowering import lower, rules_of
from treerules.data.arrow import ArrowFile
from treerules.data.frames import Frame
from treerules.data.opening import Data, open_table
from treerules.data.table import Array, Table, TableSource
from treerules.data.text.cells import is_number
from treerules.errors import DataError, MismatchError, ModelError, OptionError, TreeRulesError
from treerules.importers.invalid_values import rejecting
from treerules.importers.pmml import scoring as pmml_scoring
from treerules.importers.pmml.converter import Converter
from treerules.importers.pmml.document import PmmlDocument
from treerules.importers.sklearn.loading import load_model
from treerules.ir.document import Column, Decision, TrainingCounts
from treerules.ir.policy import Rules
from treerules.ir.values import Kind, Value, outcome_kind
from treerules.language.printer import row_text
from treerules.language.provenance import with_record
from treerules.messages import N_, _, notices, option
from treerules.ruleset import RuleSet
from treerules.runtime.reference import first_matches
from treerules.training.settings import Settings
from treerules.util.files import StrPath

PMML_SUFFIXES = (".pmml", ".xml")
SKLEARN_SUFFIXES = (".skops", ".joblib", ".pkl", ".pickle")
BLANK_DUMMIES = ("nan", "<NA>", "NaT")
_FAILS = N_("this model fails when it is run; if another version of scikit-learn saved it, fit it again in this one")

# The rows that a model accepts, and what it decides for them.
Scorer = Callable[[Table], tuple[Array, Sequence[Value | None]]]


def is_model(path: StrPath) -> bool:
    """Whether the file is named as a saved model is."""
    return Path(path).suffix.lower() in (*PMML_SUFFIXES, *SKLEARN_SUFFIXES)


def import_model(path: StrPath, *, data: Data | None = None, trust: bool = False, **options: Any) -> RuleSet:
    """A PMML file or a saved scikit-learn model, with the options of `from_sklearn`. A pickle needs `trust`."""
    is_pmml = Path(path).suffix.lower() in PMML_SUFFIXES
    for name in options:
        if name not in ("dummies", "score", "positive", "cutoff"):
            raise OptionError(_("{option} does not apply when importing a model", option=option(name)))
        if is_pmml:
            raise OptionError(_("{option} is for scikit-learn models", option=option(name)))
    return from_pmml(path, data=data) if is_pmml else from_sklearn(load_model(path, trust), data=data, **options)


def from_sklearn(
    model: Any,
    *,
    data: Data | None = None,
    dummies: Sequence[str] = (),
    score: Value | None = None,
    positive: Value | None = None,
    cutoff: Mapping[float, Value] | None = None,
) -> RuleSet:
    """A fitted tree, alone, in a pipeline or in a search. With `data`, it is compared with the rules on those rows.

    `dummies` names the columns that `pandas.get_dummies` spread before the model saw them.
    """
    try:
        from treerules.importers.sklearn.tree import ScikitModel, input_names
    except ImportError as error:
        raise ModelError(_("importing from scikit-learn needs it installed: pip install scikit-learn")) from error

    settings = Settings.of({"score": score, "positive": positive, "cutoff": cutoff})
    source = None if data is None else open_table(data)
    inputs = input_names(model, source.names if source else [])
    spread = _dummy_columns([dummies] if isinstance(dummies, str) else dummies, inputs, source)
    # The model is fed odd values on purpose.
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"), _refusing_oddities(_(_FAILS)):
        imported = ScikitModel(model, inputs, settings, spread, source.booleans if source else [], _dtypes(source))
        lowered = rejecting(lower(imported.tree(), lambda segment: TrainingCounts(segment.rows)), imported.accepted)
        rules = RuleSet(with_record(lowered, {"imported_from": type(imported.estimator).__name__}))
        if imported.preprocessing:
            _require_agreement(rules.policy.main, imported.decide, boundary_rows(rules.program), quietly=True)
        if source:
            read = {name: Column(name, imported.kinds[name]) for name in source.names if name in imported.read}
            given = source.frame if isinstance(source, Frame) else None
            _require_agreement(
                rules.policy.main, partial(imported.decide, given=given), _typed(source, read | rules.policy.inputs)
            )
    return rules


def from_pmml(path: StrPath, *, data: Data | None = None) -> RuleSet:
    """A TreeModel or a RuleSetModel. With `data`, it is compared with the rules on those rows."""
    with _refusing_oddities(_("{path} is not valid PMML", path=path)):
        document = PmmlDocument(path)
        converter = Converter(document)
        segments = converter.segments()
    columns = converter.columns(segments)
    if not segments:
        raise ModelError(_("{path}: the model decides no input", path=path))
    decision = Decision(document.target, outcome_kind([each.outcome for each in segments]))
    listed = EncodedRules.of(RuleSet(rules_of(segments, columns, decision)).program)
    live = [each for index, each in enumerate(segments) if index == listed.last or listed.is_live(index)]
    lowered = rejecting(rules_of(live or segments, columns, decision), converter.accepted())
    rules = RuleSet(with_record(lowered, {"imported_from": f"PMML {document.model.tag}"}))
    if data is not None:
        _require_agreement(
            rules.policy.main, lambda table: pmml_scoring.decide(document, table), _typed(open_table(data), columns)
        )
    return rules


@contextmanager
def _refusing_oddities(problem: str) -> Iterator[None]:
    """Other tools' models can be malformed, or fail when they are run, in more ways than can be listed."""
    try:
        yield
    except TreeRulesError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise ModelError(f"{problem}: {type(error).__name__}: {error}") from error


def _dtypes(source: TableSource | None) -> dict[str, Any]:
    """The type of each column as a model would be given it. Text files and workbooks have none."""
    if isinstance(source, Frame):
        frame = source.frame
    elif isinstance(source, ArrowFile):
        frame = source.schema.empty_table().to_pandas(ignore_metadata=True)
    else:
        return {}
    return {str(name): dtype if is_numeric_dtype(dtype) else np.dtype(float) for name, dtype in frame.dtypes.items()}


def _typed(source: TableSource, columns: Mapping[str, Column]) -> Table:
    """The reader refuses percentages that no declaration explains, but its advice is for people who have rules."""
    try:
        return source.typed(columns)
    except DataError as error:
        numbers = [name for name, column in columns.items() if column.kind.numeric and name in source.names]
        for name, values in source.inferred(numbers, {}).columns.items():
            if values.percent_of:
                raise DataError(
                    _(
                        "{table}: column {column!r} holds percentages, and the model does not say whether it was "
                        "given 65% as 65 or as 0.65; give the data with the plain numbers that the model takes",
                        table=source.name,
                        column=name,
                    )
                ) from error
        raise


def _dummy_columns(
    columns: Sequence[str], inputs: Sequence[str], source: TableSource | None
) -> dict[str, dict[str, Value | None]]:
    """For each column, the model's inputs that were spread from it, with their categories."""
    left, spread = [name for name in inputs if not (source and name in source.names)], {}
    for column in sorted(columns, key=len, reverse=True):
        texts = {name: name[len(column) + 1 :] for name in left if name.startswith(f"{column}_")}
        left = [name for name in left if name not in texts]
        if not texts or not all(texts.values()):
            raise OptionError(
                _(
                    "the model needs inputs called {column}_CATEGORY, and the data must have {column} instead",
                    column=column,
                )
            )
        filled = [text for text in texts.values() if text not in BLANK_DUMMIES]
        if not source and all(map(is_number, filled)):
            raise OptionError(
                _("the categories of {column} could be numbers or text; give the data, to tell which", column=column)
            )
        values = source.inferred([column], {column: Kind.TEXT}).columns[column] if source else None
        # Dummies such as Rate_10% were made of text, though the cells would pass for numbers.
        is_text = values is None or (values.percent_of and not all(map(is_number, filled)))
        kind = values.kind if values and not is_text else Kind.TEXT
        if kind.numeric and not all(map(is_number, filled)):
            raise OptionError(
                _("{column} holds numbers, but not all of {texts} end in one", column=column, texts=", ".join(texts))
            )
        read: Callable[[str], Value] = float if kind.numeric else "True".__eq__ if kind is Kind.BOOLEAN else str
        spread[column] = {name: None if text in BLANK_DUMMIES else read(text) for name, text in texts.items()}
        notices.warning(_("folded {texts} into {column}", texts=", ".join(texts), column=column))
    return spread


def _require_agreement(rules: Rules, source: Scorer, table: Table, quietly: bool = False) -> None:
    rows, expected = source(table)
    decided = [rules.verdicts[index].decision for index in first_matches(rules, table.take(rows)).tolist()]
    if wrong := [at for at, pair in enumerate(zip(expected, decided, strict=True)) if pair[0] != pair[1]]:
        row = int(rows[wrong[0]])
        raise MismatchError(
            _(
                "the rules would differ from the model on {count:,} rows. On {row} ({other_row}) it gives "
                "{expected!r}, and they give {decided!r}",
                count=len(wrong),
                row=table.locate(row),
                other_row=row_text(table.row(row)),
                expected=expected[wrong[0]],
                decided=decided[wrong[0]],
            )
        )
    if not quietly:
        if not len(rows):
            raise ModelError(_("the model accepts none of the data's rows, so nothing was compared"))
        notices.info(_("the rules decide as the model does on all {count:,} rows that it accepts", count=len(rows)))
        if len(rows) < table.rows:
            notices.warning(
                _("the model itself rejects {count:,} rows, so they were not compared", count=table.rows - len(rows))
            )
