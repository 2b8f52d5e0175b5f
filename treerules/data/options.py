"""A table's file, and the options for reading it."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import KW_ONLY, dataclass

from treerules.errors import OptionError
from treerules.messages import N_, _
from treerules.util.files import StrPath

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class TableFile:
    """Goes wherever a table's path does. docs/tables.md describes each option. The path "-" is standard input."""

    path: StrPath
    _: KW_ONLY
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    sheet: str | int | None = None
    header: bool | None = None
    names: Sequence[str] = ()
    missing: Sequence[str] = ()  # Or a mapping from a column to its own codes.
    all_rows: bool | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise OptionError(_("decimal must be a point or a comma, not {decimal!r}", decimal=self.decimal))
        if self.delimiter is not None:
            delimiter = _DELIMITER_NAMES.get(self.delimiter.lower(), self.delimiter)
            if len(delimiter) != 1 or delimiter in '"\r\n':
                message = N_("the delimiter must be one character, or tab or space, not {delimiter!r}")
                raise OptionError(_(message, delimiter=self.delimiter))
            object.__setattr__(self, "delimiter", delimiter)
        object.__setattr__(self, "names", _texts(self.names))
        object.__setattr__(self, "missing", missing_texts(self.missing))

    @property
    def name(self) -> str:
        return _("standard input") if self.path == "-" else str(self.path)


def missing_texts(missing: object) -> tuple[str, ...]:
    """The codes for a blank as --missing takes them: {"col": [-1]} is col=-1."""
    if isinstance(missing, Mapping):
        return tuple(f"{name}={code}" for name, codes in missing.items() for code in _texts(codes))
    return _texts(missing)


def _texts(given: object) -> tuple[str, ...]:
    each = given if isinstance(given, Sequence | Set) and not isinstance(given, str) else [given]
    return tuple(str(text).strip() for text in each)
