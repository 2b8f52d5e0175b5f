"""Opening whatever a user gives as a table."""

import os
from collections.abc import Collection

from treerules.data.arrow import LoadedFile, read_whole
from treerules.data.excel.reading import worksheet
from treerules.data.frames import Frame, InMemory
from treerules.data.options import TableFile
from treerules.data.parquet import Parquet, data_files
from treerules.data.statistics import StatisticsFile
from treerules.data.storage import Format, format_of
from treerules.data.table import TableSource, missing_in, stands_for_blank
from treerules.data.text.delimited import Delimited
from treerules.data.text.text_table import TextTable
from treerules.errors import OptionError
from treerules.ir.policy import Rules
from treerules.messages import N_, _, notices
from treerules.util.files import StrPath

Data = InMemory | StrPath | TableFile | TableSource


def open_for(rules: Rules, data: Data) -> TableSource:
    """Opens a table to run rules on. Warns of a --missing code that the rules do not declare."""
    if isinstance(data, TableSource):
        return data
    columns = rules.inputs.values()
    words = [word for each in columns for word in each.blank_words]
    values = [each for known in rules.known_values.values() for each in known if isinstance(each, str)]
    source = open_table(data, rules.inputs, [*values, *words])
    for text in source.missing:
        codes = [(code, each) for each in columns for code in missing_in(each.name, [text], source.names)]
        if codes and not any(stands_for_blank(*each) for each in codes):
            code = codes[0][0]
            message = N_("{text} is read as a blank here, but exported code takes it so only after MISSING ({code})")
            notices.warning(_(message, text=text, code=code))
    return source


def open_table(data: Data, wanted: Collection[str] = (), values: Collection[str] = ()) -> TableSource:
    """The `wanted` columns help to find a file's sheet and its row of names, and known `values` its encoding."""
    if isinstance(data, TableSource):
        return data
    if not isinstance(data, str | os.PathLike | TableFile):
        return Frame(data)
    file = data if isinstance(data, TableFile) else TableFile(data)
    files = data_files(file)
    storage = files[0].storage
    form = format_of(storage)
    if form is Format.WORKBOOK:
        return TextTable(worksheet(storage, file, wanted), file, wanted, values)
    if file.sheet is not None:
        raise OptionError(_("{path} is not a workbook, so it has no sheet {sheet}", path=file.name, sheet=file.sheet))
    if form is Format.TEXT:
        return TextTable(Delimited(storage, file, wanted, values), file, wanted, values)
    if file.names or file.header is False:
        message = _("{path} is {format}, whose columns have their own names", path=file.name, format=form.description)
        raise OptionError(message)
    if form is Format.PARQUET:
        return Parquet(files, file)
    if form in (Format.FEATHER, Format.ORC):
        return LoadedFile(storage, file, read_whole(storage, form))
    return StatisticsFile(storage, file, form)
