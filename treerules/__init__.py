"""Decision trees to editable rules, and rules to Python, SQL and policy text that decide alike."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from treerules.errors import (
    DataError,
    MismatchError,
    ModelError,
    OptionError,
    RuleFileError,
    TreeRulesError,
    UndecidedError,
)

if TYPE_CHECKING:
    from treerules.api.build import build
    from treerules.api.importing import from_pmml, from_sklearn
    from treerules.api.train import compare, train
    from treerules.data.options import TableFile
    from treerules.estimator import TreeClassifier as TreeClassifier  # Needs scikit-learn, so not in `__all__`.
    from treerules.ruleset import RuleSet, load, parse

__all__ = [
    "DataError",
    "MismatchError",
    "ModelError",
    "OptionError",
    "RuleFileError",
    "RuleSet",
    "TableFile",
    "TreeRulesError",
    "UndecidedError",
    "build",
    "compare",
    "from_pmml",
    "from_sklearn",
    "load",
    "parse",
    "train",
]

# Imported on first use, so that work on a rule file never waits for pandas or numba.
_HOMES = {
    "RuleSet": "ruleset",
    "load": "ruleset",
    "parse": "ruleset",
    "train": "api.train",
    "compare": "api.train",
    "from_sklearn": "api.importing",
    "from_pmml": "api.importing",
    "build": "api.build",
    "TreeClassifier": "estimator",
    "TableFile": "data.options",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'treerules' has no attribute {name!r}")  # untranslated
    return getattr(import_module(f"treerules.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*__all__, *_HOMES})
