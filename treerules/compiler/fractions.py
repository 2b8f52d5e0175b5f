"""Whether a number is a fraction, which no set of intervals can say.

Formulas see it as one more column: a hidden boolean, which each back end works out from the real column.
"""

from collections.abc import Iterable, Mapping

from treerules.ir.rules import Column
from treerules.ir.values import Kind

_MARK = "\ud800"  # A lone surrogate, which no rule file can hold.


def fraction_flag(name: str) -> str:
    """The name of the hidden column that is TRUE where this one holds a fraction."""
    return _MARK + name


def flagged(name: str) -> str | None:
    """The real column behind a hidden one, or None if this name is a real one."""
    return name[1:] if name.startswith(_MARK) else None


def with_flags(columns: Mapping[str, Column], tested: Iterable[str]) -> dict[str, Column]:
    """The columns, and then the hidden ones that are among those tested."""
    flags = {name: Column(name, Kind.BOOLEAN, known={False: None}) for name in tested if flagged(name)}
    return {**columns, **flags}
