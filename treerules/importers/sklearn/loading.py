"""Opening a saved scikit-learn model."""

import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

from treerules.errors import ModelError
from treerules.messages import _, notices
from treerules.util.files import StrPath

# Trees, their preprocessing and searches need these, beyond what skops trusts by itself.
NEEDED_TYPES = re.compile(
    r"builtins\.(object|str|int|float|bool)|numpy\.(dtype|number|integer|floating|object_)|sklearn\.tree\._tree\.Tree"
    r"|sklearn\.(compose\._column_transformer|model_selection\._split|metrics\._scorer)\.\w+"
    r"|sklearn\.metrics\._\w+\.\w+_(score|error|loss)"
)


def load_model(path: StrPath, trust: bool) -> Any:
    if not Path(path).is_file():
        raise ModelError(_("{path}: there is no such file", path=path))
    is_skops = zipfile.is_zipfile(path)
    if not is_skops and Path(path).suffix.lower() in (".csv", ".tsv", ".txt", ".rules", ".json"):
        raise ModelError(_("{path} is no saved model; import takes a .skops, .joblib, .pkl or .pmml file", path=path))
    if not is_skops and not trust:
        raise ModelError(
            _(
                "{path}: opening a pickle or joblib file runs any code that is in it. Add --trust if you know "
                "where it came from, or save the model with skops, which needs no trust",
                path=path,
            )
        )
    try:
        from sklearn import __version__ as installed
        from sklearn.exceptions import InconsistentVersionWarning

        with warnings.catch_warnings(record=True, action="always", category=InconsistentVersionWarning) as caught:
            model = _load_skops(path, trust) if is_skops else _load_pickle(path)
    except ModelError:
        raise
    except ImportError as error:
        raise ModelError(
            _("{path}: {error}; the sklearn extra installs what saved models need", path=path, error=error)
        ) from error
    except Exception as error:  # A damaged file can fail in any way.
        raise ModelError(
            _("{path}: cannot load it: {type}: {error}", path=path, type=type(error).__name__, error=error)
        ) from error
    for saved in {
        each.message.original_sklearn_version
        for each in caught or ()
        if isinstance(each.message, InconsistentVersionWarning)
    }:
        notices.warning(
            _(
                "{path} was saved by scikit-learn {saved}, and its steps are run as {installed} runs them",
                path=path,
                saved=saved,
                installed=installed,
            )
        )
    return model


def _load_pickle(path: StrPath) -> Any:
    import joblib

    return joblib.load(path)


def _load_skops(path: StrPath, trust: bool) -> Any:
    from skops import io

    types = io.get_untrusted_types(file=path)
    if not trust and (unknown := [name for name in types if not NEEDED_TYPES.fullmatch(name)]):
        raise ModelError(
            _(
                "{path} holds {unknown}, which could run code. Add --trust if you know them",
                path=path,
                unknown=", ".join(unknown),
            )
        )
    return io.load(path, trusted=types)
