"""A table's file, and the options for reading it."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from treerules.errors import OptionError
from treerules.files import StrPath


@dataclass(frozen=True)
class TableFile:
    """Goes wherever a table's path does. docs/tables.md describes each option. The path "-" is standard input."""

    path: StrPath
    _: KW_ONLY
    encoding: str | None = None
    decimal: str | None = None
    sheet: str | int | None = None
    header: bool | None = None
    names: Sequence[str] = ()
    missing: Sequence[str] = ()
    all_rows: bool | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise OptionError(f"decimal must be a point or a comma, not {self.decimal!r}")
        for option in ("names", "missing"):
            given = getattr(self, option)
            texts = given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
            object.__setattr__(self, option, tuple(str(each).strip() for each in texts))

    @property
    def name(self) -> str:
        return "standard input" if self.path == "-" else str(self.path)
