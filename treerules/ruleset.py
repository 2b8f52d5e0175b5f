"""`RuleSet`: everything that can be done with rules. Slow libraries are imported where they are needed."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from treerules.backends.prose import to_table
from treerules.compiler.plan import Program
from treerules.errors import OptionError, TreeRulesError
from treerules.forms import BACKENDS
from treerules.ir.diagnostics import Source
from treerules.ir.document import Document
from treerules.ir.policy import Policy, Verdict
from treerules.ir.tree import Tree
from treerules.ir.values import Value
from treerules.language import parser
from treerules.language.limits import MOST_BYTES
from treerules.language.printer import print_rules
from treerules.language.provenance import with_stale_counts_marked
from treerules.language.resolver import require_no_column_as_text
from treerules.language.saving import save_rules
from treerules.messages import _
from treerules.util.encoding import decoded, encoded
from treerules.util.files import StrPath, read_bytes, require_replaceable, suffix_among, write_file

if TYPE_CHECKING:
    import pandas as pd

    from treerules.analysis.diff import Change
    from treerules.backends.explanation import Explanation
    from treerules.data.opening import Data
    from treerules.data.table import TableSource
    from treerules.evaluate.evaluation import Evaluation
    from treerules.evaluate.swaps import Swaps
    from treerules.ir.diagnostics import Diagnostic
    from treerules.report.evidence import Evidence, Version
    from treerules.runtime.batch import Batch
    from treerules.verify.comparison import Verification


def parse(text: str) -> RuleSet:
    """Read rule text. Raises `RuleFileError` with every mistake in it."""
    if not isinstance(text, str):
        raise OptionError(_("parse takes rule text, not {type}; load takes a path", type=type(text).__name__))
    return RuleSet(parser.parse(text))


def load(path: StrPath) -> RuleSet:
    """Read a rule file. Raises `RuleFileError` with every mistake in it."""
    data = read_bytes(path, MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise TreeRulesError(
            _("{path}: a rule file has at most {value} MB; is this a table?", path=path, value=MOST_BYTES // 10**6)
        )
    return RuleSet(parser.parse(decoded(data, path), str(path)), saved=data)


@dataclass(frozen=True)
class Diff:
    changes: list[Change]  # Empty exactly when the files give every input the same decision and reason.
    complete: bool  # False where there are more regions than are listed.
    swaps: Swaps | None = None


class RuleSet:
    """An ordered list of rules, where the first that matches decides."""

    def __init__(self, document: Document, tree: Tree | None = None, saved: bytes | None = None) -> None:
        self.document = document
        self.policy = Policy.of(document)
        self.program = Program(self.policy)
        self.tree = tree  # What the rules were lowered from, while they are still in memory.
        self.saved = saved  # The file that they were read from.

    def __len__(self) -> int:
        return len(self.policy.main.written)

    def __bool__(self) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RuleSet) and self.to_text() == other.to_text()

    def __hash__(self) -> int:
        return hash(self.to_text())

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return f"<RuleSet: {len(self)} rules on {len(self.policy.inputs)} columns>"  # untranslated

    def __reduce__(self) -> tuple[Any, ...]:
        return parse, (self.to_text(),)

    def to_text(self) -> str:
        was_text = bool(self.document.source.lines)  # Rules fresh from training have had no edit.
        return print_rules(with_stale_counts_marked(self.document) if was_text else self.document)

    def save(self, path: StrPath) -> None:
        """A file that is there, and may hold somebody's edits, is first copied to NAME.1.bak."""
        save_rules(path, self.to_text())

    def export(self, form: str, **options: Any) -> str:
        """Any form that `treerules export --to` writes. The methods below describe each."""
        if options.get("data") is not None:
            options["data"] = self._rows_by_leaf(options["data"])
        return str(resolve_name(BACKENDS[form].writer)(self.program, **options))

    def to_python(self) -> str:
        """A module with `decide(row)` and `explain(row)` that needs only the standard library."""
        return self.export("python")

    def to_sql(
        self,
        dialect: str = "sqlite",
        *,
        style: str | None = None,
        table: str | None = None,
        view: str | None = None,
        dbt: bool = False,
        prefix: str = "",
    ) -> str:
        """One CASE expression or, with `table`, a SELECT that adds decision, rule and reason to its rows.

        `view` makes that a CREATE VIEW, `dbt` makes it a dbt model, and `prefix` goes before the three names.
        """
        return self.export("sql", dialect=dialect, style=style, table=table, view=view, dbt=dbt, prefix=prefix)

    def to_policy(self, lang: str | None = None) -> str:
        """Plain sentences in "zh" or "en"; by default in the language of the column names."""
        return self.export("policy", lang=lang)

    def to_tree(self) -> str:
        return self.export("tree")

    def to_dot(self, data: Data | None = None, *, max_depth: int | None = None, lang: str | None = None) -> str:
        """The picture of `to_svg`, for Graphviz."""
        return self.export("dot", data=data, max_depth=max_depth, lang=lang)

    def to_svg(self, data: Data | None = None, *, max_depth: int | None = None, lang: str | None = None) -> str:
        """A picture of the decision logic, with the data's rows on each branch. A large one is cut at some depth."""
        return self.export("svg", data=data, max_depth=max_depth, lang=lang)

    def predict(self, data: Data) -> pd.Series[Any]:
        """Each row's decision, on the frame's index, with None where there is none."""
        return self._results(data, ["decision"])["decision"]

    def decide(self, data: Data) -> pd.DataFrame:
        """Each row's decision, rule and reason."""
        import pandas as pd

        return pd.DataFrame(self._results(data, list(Verdict._fields)))

    def save_decisions(self, data: Data, path: StrPath) -> None:
        """Write the table's rows as they were, then decision, rule and reason. It need not fit in memory."""
        from treerules.runtime.decisions import write_decisions

        require_replaceable(path, [data, self.document.source.name])
        write_decisions(self._batch, self._open(data), path)

    def verify(
        self,
        data: Data | None = None,
        *,
        database: str | None = None,
        table: str | None = None,
        style: str | None = None,
    ) -> Verification:
        """Run the emitted Python and SQL on the data and on generated rows, and compare them with the rules.

        With the URL of a `database`, run the SQL there. With a `table` too, only read that table, and use its rows.
        """
        from treerules.database.connections import connected
        from treerules.verify.comparison import own_forms, verify, verify_on
        from treerules.verify.stored import verify_table

        if table is not None and (database is None or data is not None):
            raise OptionError(_("--table goes with --database, and without --data"))
        rows = None if data is None else self._open(data).typed(self.policy.inputs)
        if database is None:
            forms = own_forms(self.program, self.tree)
            for runner in filter(None, (backend.runner for backend in BACKENDS.values())):
                forms |= resolve_name(runner)(self.program, style)
            return verify(self.program, forms, rows)
        with connected(database, read_only=table is not None) as connection:
            if table is None:
                return verify_on(self.program, connection, rows, style)
            return verify_table(self.program, connection, table, style)

    def check(self, notes: bool = False) -> list[Diagnostic]:
        """Errors, then warnings. With `notes`, also the expected inputs that reach ELSE."""
        from treerules.analysis.check import check

        # Findings point into text, which rules fresh from training or simplifying do not have yet.
        return check((self if self.document.source.lines else parse(self.to_text())).program, notes)

    def simplify(self) -> tuple[RuleSet, list[str]]:
        """Fewer and shorter rules with the same decisions and reasons, and a line for each step taken."""
        from treerules.analysis.simplify import simplify

        document, steps = simplify(self.document, self.program)
        return RuleSet(replace(with_stale_counts_marked(document), source=Source())), steps

    def diff(
        self,
        other: RuleSet,
        data: Data | None = None,
        *,
        target: str | None = None,
        positive: Value | None = None,
        output: StrPath | None = None,
        every_region: bool = False,
        database: str | None = None,
        table: StrPath | None = None,
    ) -> Diff:
        """What changes from these rules to the other ones, on every possible input and on some rows.

        The rows are as for `evaluate`. `output` gets those that change.
        """
        from treerules.analysis.diff import MOST_CHANGES, changes

        if not isinstance(other, RuleSet):
            raise OptionError(
                _("diff takes other rules, not {type}; use treerules.load or parse", type=type(other).__name__)
            )
        has_rows = any(each is not None for each in (data, database, table))
        if not has_rows and any(each is not None for each in (target, positive, output)):
            raise OptionError(_("--target, --positive and -o need --data"))
        found, complete = changes(self.policy.main, other.policy.main, None if every_region else MOST_CHANGES)
        if not has_rows:
            return Diff(found, complete)
        from treerules.data.table import TableSource
        from treerules.evaluate.counting import countable
        from treerules.evaluate.swaps import swaps
        from treerules.runtime.decisions import write_changes

        with countable(self.policy.main, data, database, table) as source:
            if output is not None:
                if not isinstance(source, TableSource):
                    raise OptionError(_("a database's rows stay there, so -o cannot write those that change"))
                require_replaceable(output, [data, self.document.source.name, other.document.source.name])
                write_changes(self._batch, other._batch, source, output)
            return Diff(found, complete, swaps(self.program, other.program, source, target, positive))

    def evaluate(
        self,
        data: Data | None = None,
        *,
        target: str | None = None,
        positive: Value | None = None,
        by: str | None = None,
        baseline: Data | None = None,
        database: str | None = None,
        table: StrPath | None = None,
    ) -> Evaluation:
        """Figures for each rule, each decision and the whole, as DataFrames.

        `data` may be a Spark DataFrame. Or else give a `database`'s URL, and the `table` and any `baseline` there.
        By default the target is the column that the rules were trained on, and the positive class is its rarest.
        """
        from treerules.evaluate.counting import countable
        from treerules.evaluate.evaluation import evaluate

        place: tuple[Any, ...] = (baseline,) if database is None else (None, database, baseline)
        with (
            countable(self.policy.main, data, database, table) as source,
            nullcontext() if baseline is None else countable(self.policy.main, *place) as earlier,
        ):
            return evaluate(self.program, source, target, positive, by, earlier)

    def report(
        self,
        path: StrPath,
        data: Data | None = None,
        *,
        target: str | None = None,
        positive: Value | None = None,
        protected: str | Sequence[str] = (),
        previous: RuleSet | None = None,
        lang: str | None = None,
    ) -> Evidence:
        """Check and verify the rules, and write the document for their review, as .html, .docx or .md."""
        from treerules.report.contents import compose
        from treerules.report.formats import FORMATS

        write = FORMATS[suffix_among(path, FORMATS)]
        require_replaceable(path, [data, self.document.source.name])
        evidence = self.evidence(
            data, target=target, positive=positive, protected=protected, previous=previous, lang=lang
        )
        write_file(path, write(compose(evidence, lang)))
        return evidence

    def evidence(
        self,
        data: Data | None = None,
        *,
        target: str | None = None,
        positive: Value | None = None,
        protected: str | Sequence[str] = (),
        previous: RuleSet | None = None,
        lang: str | None = None,
    ) -> Evidence:
        """All that `report` says, without the document."""
        from treerules.report.evidence import gather

        if not isinstance(previous, RuleSet | None):
            raise OptionError(
                _("previous takes rules, not {type}; use treerules.load or parse", type=type(previous).__name__)
            )
        source = None if data is None else self._open(data)
        return gather(
            self._version(),
            lambda: (self.check(), self.verify(source)),
            source,
            target,
            positive,
            [protected] if isinstance(protected, str) else protected,
            None if previous is None else previous._version(),
            lang,
        )

    def explain(self, row: Mapping[str, Any] | pd.Series[Any], fixed: Collection[str] = ()) -> Explanation:
        """One row's decision, the conditions behind it, and the smallest changes that would give another."""
        import pandas as pd

        from treerules.analysis.explain import explain
        from treerules.backends.explanation import Explanation
        from treerules.data.frames import Frame
        from treerules.data.table import require_columns

        fixed = [fixed] if isinstance(fixed, str) else fixed
        require_columns(fixed, [*self.policy.main.columns, *map(str, row.keys())], _("the row"))
        require_no_column_as_text(self.policy, map(str, row.keys()))
        table = Frame(pd.DataFrame([dict(row)], dtype=object)).typed(self.policy.inputs)
        return Explanation(**vars(explain(self.program, table, fixed)), rules=self.policy.main, row=table.row(0))

    def _repr_html_(self) -> str:
        return to_table(self.policy.main)

    def _version(self) -> Version:
        """Rules in memory have the hash of the file that `save` would write."""
        from treerules.report.evidence import Version

        name = None if self.saved is None else Path(self.document.source.name).name
        return Version(self.program, name, hashlib.sha256(self.saved or encoded(self.to_text())).hexdigest())

    def _open(self, data: Data) -> TableSource:
        from treerules.data.opening import open_for

        source = open_for(self.policy.main, data)
        require_no_column_as_text(self.policy, source.names)
        return source

    def _rows_by_leaf(self, data: Data) -> list[int]:
        from treerules.evaluate.counting import count_leaves
        from treerules.runtime.unexpected import UnexpectedCount

        unexpected = UnexpectedCount(self.policy.main)
        rows = count_leaves(self._open(data), self.program, unexpected)
        unexpected.report()
        return rows

    def _results(self, data: Data, fields: list[str]) -> dict[str, pd.Series[Any]]:
        import numpy as np
        import pandas as pd

        from treerules.runtime.decisions import decided_parts, spread

        parts = [verdicts for _, verdicts in decided_parts(self._batch, self._open(data))]
        verdicts = parts[0] if len(parts) == 1 else np.concatenate(parts)
        index = data.index if isinstance(data, pd.DataFrame) else None
        columns = {
            field: spread([getattr(each, field) for each in self.policy.main.verdicts], verdicts) for field in fields
        }
        return {field: pd.Series(cells, index, cells.dtype, field, copy=False) for field, cells in columns.items()}

    @cached_property
    def _batch(self) -> Batch:
        from treerules.runtime.batch import Batch

        return Batch(self.policy.main, self.program.plan())
