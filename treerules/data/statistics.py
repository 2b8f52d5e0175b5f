"""The files of SAS, SPSS, Stata and Weka, each read by its library."""

import codecs
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from treerules.data.arrow import PLAIN_INTEGER, ArrowRows, LoadedFile, as_texts
from treerules.data.options import TableFile
from treerules.data.storage import Format, Storage
from treerules.data.table import Array, Table, TablePart, error_at
from treerules.errors import TreeRulesError
from treerules.ir.document import Column
from treerules.ir.values import EXACT_INTEGERS, Kind, Value, number_text
from treerules.messages import N_, _
from treerules.util.encoding import decoding, encoding_of

# Text that is read in this encoding has a character for each byte, and can be decoded afterwards.
_UNDECODED = "ISO-8859-1"


@dataclass(frozen=True)
class _Dataset:
    frame: pd.DataFrame
    value_labels: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)
    is_decoded: bool = False
    encoding: str | None = None  # As the file declares it.
    coded: Sequence[str] = ()  # The columns of categories that are numbers, and have no labels.


class StatisticsFile(LoadedFile):
    def __init__(self, storage: Storage, file: TableFile, form: Format) -> None:
        dataset = _read(storage, file, form)
        encoding = "utf-8" if dataset.is_decoded else file.encoding or dataset.encoding or _detected(dataset, file.name)

        def text(stored: str) -> str:
            """Without its padding, or the part of a character at which the column's width cut it."""
            if not (dataset.is_decoded or stored.isascii()):
                stored = codecs.getincrementaldecoder(encoding)().decode(stored.encode(_UNDECODED))
            return stored.strip(" ")

        with decoding(file.name, encoding):
            columns = [_column(series, text) for _, series in dataset.frame.items()]
            super().__init__(storage, file, pa.table(columns, list(map(text, dataset.frame.columns))))
            self.value_labels = {
                text(name): {code: text(label) for code, label in labels.items()}
                for name, labels in dataset.value_labels.items()
                if dataset.frame[name].dtype.kind in "fiu"
            }
        self._coded = list(dataset.coded)
        # Columns with a label for every value are categories. The others are quantities: income, with 0 as "none".
        self.fully_labelled = [
            name
            for name, labels in self.value_labels.items()
            if labels.keys() >= set(self.table[name].drop_null().unique().to_pylist())
        ]

    @property
    def categorical(self) -> list[str]:
        return self._coded

    def whole(self) -> TablePart:
        return _LabelledRows(self)

    def with_labels(self, names: Iterable[str]) -> ArrowRows:
        """These columns have their value labels in place of their codes."""
        table = self.table
        for name in names:
            table = table.set_column(self.names.index(name), name, _labelled(table[name], self.value_labels[name]))
        return ArrowRows(self, table)


@dataclass(frozen=True)
class _LabelledRows(TablePart):
    """A column of categories is read as its labels, and as its codes where numbers are asked for."""

    source: StatisticsFile

    def typed(self, columns: Mapping[str, Column]) -> Table:
        labelled = self.source.value_labels.items()
        names = [name for name, labels in labelled if name in columns and _takes_labels(columns[name], labels.values())]
        return self.source.with_labels(names).typed(columns)

    def inferred(self, names: Iterable[str], kinds: Mapping[str, Kind], missing: Collection[str] = ()) -> Table:
        labelled = [name for name in self.source.fully_labelled if kinds.get(name) is not Kind.NUMBER]
        return self.source.with_labels(labelled).inferred(names, kinds, missing)

    def labels(self, name: str) -> tuple[list[Value], Array]:
        return self.source.with_labels({name}.intersection(self.source.fully_labelled)).labels(name)

    def cells(self) -> Any:
        return self.source.with_labels(self.source.fully_labelled).cells()


def _labelled(codes: Any, labels: Mapping[Any, str]) -> Any:
    return as_texts(codes, lambda code: labels.get(code) or number_text(float(code)))


def _takes_labels(column: Column, labels: Iterable[str]) -> bool:
    """False if the rules name only non-labels, such as "1". Reading codes then gives an error, not a silent miss."""
    named = {*column.known, *column.compared_with}
    return column.kind is Kind.TEXT and not (named and named.isdisjoint(labels))


def _read(storage: Storage, file: TableFile, form: Format) -> _Dataset:
    try:
        if form is Format.SAS:
            return _read_sas(storage)
        return _read_arff(storage, file) if form is Format.ARFF else _read_with_readstat(storage, file, form)
    except ImportError as error:
        problem = _('reading {format} needs an extra: pip install "treerules[stats]"', format=form.description)
        raise error_at(file.name, problem) from error
    except TreeRulesError:
        raise
    except Exception as error:  # A damaged file can make these libraries raise anything.
        problem = N_("cannot read it as {format} ({cause}); save it as .csv instead")
        raise error_at(file.name, _(problem, format=form.description, cause=error)) from error


def _read_sas(storage: Storage) -> _Dataset:
    reader: Any
    with pd.read_sas(storage.path, format="sas7bdat", encoding=_UNDECODED, compression=None, iterator=True) as reader:
        is_declared = not reader.inferred_encoding.startswith(("ascii", "unknown"))
        return _Dataset(reader.read(), encoding=reader.inferred_encoding if is_declared else None)


def _read_with_readstat(storage: Storage, file: TableFile, form: Format) -> _Dataset:
    import pyreadstat

    read: Any = {Format.SPSS: pyreadstat.read_sav, Format.STATA: pyreadstat.read_dta}.get(form, pyreadstat.read_xport)
    is_unicode_stata = re.match(rb"<stata_dta><header><release>(?!117)", storage.start(40))
    is_decoded = not file.encoding and (form is Format.SPSS or bool(is_unicode_stata))
    with storage.path.open("rb") as stream:
        frame, about = read(stream, encoding=None if is_decoded else _UNDECODED)
    # It gives singles as doubles, and whole numbers with a blank among them as objects.
    types = {"float": np.float32, "int8": np.float64, "int16": np.float64, "int32": np.float64}
    for name, stored in about.readstat_variable_types.items():
        if stored in types and pd.api.types.infer_dtype(frame[name]) in ("floating", "integer", "empty"):
            frame[name] = frame[name].astype(types[stored])
    return _Dataset(frame, about.variable_value_labels, is_decoded)


def _read_arff(storage: Storage, file: TableFile) -> _Dataset:
    import arff

    with storage.open() as stream:
        data = stream.read()
    with decoding(file.name, encoding := file.encoding or encoding_of(data, file.name)):
        text = data.decode(encoding).removeprefix("\ufeff")
    # The library has no dates, and would cut the fraction from an integer, which to Weka is any number.
    for kind, instead in ((r"date\b.*", "string"), (r"integer\s*$", "numeric")):
        text = re.sub(rf"""(?im)^(@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+){kind}""", rf"\1{instead}", text)
    relation = arff.loads(text)
    kinds = dict(relation["attributes"])
    frame, coded = pd.DataFrame(relation["data"], columns=list(kinds)), []
    for name, values in kinds.items():
        if values in (["TRUE", "FALSE"], ["FALSE", "TRUE"]):
            frame[name] = frame[name].map({"TRUE": True, "FALSE": False})
        elif isinstance(values, list) and all(re.fullmatch(PLAIN_INTEGER, each or "") for each in values):
            frame[name] = pd.to_numeric(frame[name])
            coded.append(name)
    return _Dataset(frame, is_decoded=True, coded=coded)


def _detected(dataset: _Dataset, name: str) -> str:
    texts = [*dataset.frame.columns, *(label for each in dataset.value_labels.values() for label in each.values())]
    texts += [text for _, series in dataset.frame.items() if _holds_text(series) for text in series.dropna().unique()]
    return encoding_of("\n".join(text for text in texts if not text.isascii()).encode(_UNDECODED), name)


def _holds_text(series: "pd.Series[Any]") -> bool:
    return pd.api.types.infer_dtype(series) == "string"


def _column(series: "pd.Series[Any]", text: Callable[[str], str]) -> Any:
    """These formats have no integer type and no null text, so both are inferred from the cells."""
    cells = pa.array(series, from_pandas=True)
    if _holds_text(series):
        return as_texts(cells, lambda cell: text(cell) or None)
    if series.dtype.kind == "f":
        numbers = series.dropna().to_numpy()
        if len(numbers) and (np.abs(numbers) < EXACT_INTEGERS).all() and not (numbers % 1).any():
            return cells.cast(pa.int64())
    return cells
