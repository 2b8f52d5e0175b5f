"""The folders in which Spark and Hive write one table as many files."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyarrow as pa

from treerules.data.arrow import PLAIN_INTEGER
from treerules.data.options import TableFile
from treerules.data.storage import Format, Storage, format_of
from treerules.errors import DataError
from treerules.util.files import reading

_BLANK_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# Folders which show that the files beside them are not simply the table.
_WARNING_SIGNS = {
    "_temporary": "the job that writes it has not finished",
    "_delta_log": "this is a Delta table, whose files include deleted rows; export it as plain Parquet",
    ".hoodie": "this is a Hudi table, whose files include deleted rows; export it as plain Parquet",
}


class PartFile(NamedTuple):
    storage: Storage
    partition: Mapping[str, Any]  # The Arrow values that its folders' names give each of its rows, as in month=3.


def part_files(file: TableFile) -> list[PartFile]:
    """A folder's files in the order of their names, or else the one file."""
    folder = Path(file.path)
    with reading(file.name):
        if file.path == "-" or not folder.is_dir():
            return [PartFile(Storage(file), {})]
        paths = list(_data_files(folder))
    if not paths:
        raise DataError(f"{file.name}: the folder has no table in it")
    storages = [Storage(TableFile(path)) for path in paths]
    partitions = _typed([_partition(path.parent.relative_to(folder)) for path in paths])
    for storage in storages if len(paths) > 1 or partitions[0] else ():
        if (form := format_of(storage)) is not Format.PARQUET:
            raise DataError(
                f"{storage.name} is {form.value}, and only Parquet files are read together as a folder; name one file, "
                "or write the table as Parquet, or as one file with coalesce(1)"
            )
    return list(map(PartFile, storages, partitions))


def _data_files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name in _WARNING_SIGNS:
            raise DataError(f"{folder} has {path.name}, so {_WARNING_SIGNS[path.name]}")
        if path.name.startswith((".", "_")) and "=" not in path.name:
            continue
        if not path.is_dir():
            yield from [path] if path.stat().st_size else []
        elif "=" in path.name:
            yield from _data_files(path)
        else:
            raise DataError(
                f"{folder} is not one table, since {path.name} is no partition such as month=3; name a file"
            )


def _partition(folders: Path) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in folders.parts)
    return {unquote(name): None if text == _BLANK_PARTITION else unquote(text) for name, text in pairs}


def _typed(partitions: list[dict[str, str | None]]) -> list[dict[str, Any]]:
    """Whole numbers and booleans where every folder's name shows one. 007 stays text."""

    def type_of(name: str) -> Any:
        texts = {text for each in partitions if (text := each.get(name)) is not None}
        if all(re.fullmatch(PLAIN_INTEGER, text) for text in texts):
            return pa.int64()
        return pa.bool_() if texts <= {"true", "false"} else pa.string()

    types = {name: type_of(name) for name in set().union(*partitions)}
    return [
        {name: pa.scalar(text, pa.string()).cast(types[name]) for name, text in each.items()} for each in partitions
    ]
