"""The mistake in a rule file that only a table's column names can show."""

from collections.abc import Iterable

from treerules.errors import Diagnostic, RuleFileError
from treerules.ir.rules import RuleFile
from treerules.language.tokens import quote


def require_no_column_as_text(rules: RuleFile, names: Iterable[str]) -> None:
    """In `city!=home_city`, the bare word is text. Beside a column of that name, it was likely meant as the column."""
    mistakes = [
        Diagnostic(
            rules.bare_texts[name],
            f"{name} is a column of the table, and a column cannot be compared with another column",
            f"if you mean the text, write {quote(name)}, or declare the column on the left with its values",
        )
        for name in names
        if name in rules.bare_texts and name not in rules.columns
    ]
    if mistakes:
        raise RuleFileError(rules.source, mistakes)
