"""Opening a saved scikit-learn model."""

import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

from treerules.errors import ModelError
from treerules.messages import notices
from treerules.util.files import StrPath

# Trees, their preprocessing and searches need these, beyond what skops trusts by itself.
NEEDED_TYPES = re.compile(
    r"builtins\.(object|str|int|float|bool)|numpy\.(dtype|number|integer|floating|object_)|sklearn\.tree\._tree\.Tree"
    r"|sklearn\.(compose\._column_transformer|model_selection\._split|metrics\._scorer)\.\w+"
    r"|sklearn\.metrics\._\w+\.\w+_(score|error|loss)"
)


def load_model(path: StrPath, trust: bool) -> Any:
    if not Path(path).is_file():
        raise ModelError(f"{path}: there is no such file")
    is_skops = zipfile.is_zipfile(path)
    if not is_skops and Path(path).suffix.lower() in (".csv", ".tsv", ".txt", ".rules", ".json"):
        raise ModelError(f"{path} is no saved model; import takes a .skops, .joblib, .pkl or .pmml file")
    if not is_skops and not trust:
        raise ModelError(
            f"{path}: opening a pickle or joblib file runs any code that is in it. Add --trust if you know"
            " where it came from, or save the model with skops, which needs no trust"
        )
    try:
        from sklearn import __version__ as installed
        from sklearn.exceptions import InconsistentVersionWarning

        with warnings.catch_warnings(record=True, action="always", category=InconsistentVersionWarning) as caught:
            model = _load_skops(path, trust) if is_skops else _load_pickle(path)
    except ModelError:
        raise
    except ImportError as error:
        raise ModelError(f"{path}: {error}; the sklearn extra installs what saved models need") from error
    except Exception as error:  # A damaged file can fail in any way.
        raise ModelError(f"{path}: cannot load it: {type(error).__name__}: {error}") from error
    for saved in {
        each.message.original_sklearn_version
        for each in caught or ()
        if isinstance(each.message, InconsistentVersionWarning)
    }:
        notices.warning(f"{path} was saved by scikit-learn {saved}, and its steps are run as {installed} runs them")
    return model


def _load_pickle(path: StrPath) -> Any:
    import joblib

    return joblib.load(path)


def _load_skops(path: StrPath, trust: bool) -> Any:
    from skops import io

    types = io.get_untrusted_types(file=path)
    if not trust and (unknown := [name for name in types if not NEEDED_TYPES.fullmatch(name)]):
        raise ModelError(f"{path} holds {', '.join(unknown)}, which could run code. Add --trust if you know them")
    return io.load(path, trusted=types)
