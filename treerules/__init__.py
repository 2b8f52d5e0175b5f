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
    from treerules.building import build
    from treerules.estimator import TreeClassifier as TreeClassifier  # Needs scikit-learn, so not in `__all__`.
    from treerules.importing import from_pmml, from_sklearn
    from treerules.learning import compare, train
    from treerules.ruleset import RuleSet, load, parse
    from treerules.tables.options import TableFile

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
    "train": "learning",
    "compare": "learning",
    "from_sklearn": "importing",
    "from_pmml": "importing",
    "build": "building",
    "TreeClassifier": "estimator",
    "TableFile": "tables.options",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'treerules' has no attribute {name!r}")
    return getattr(import_module(f"treerules.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*__all__, *_HOMES})
