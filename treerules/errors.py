"""The errors that users can cause."""

from collections.abc import Sequence
from typing import Any


class TreeRulesError(Exception):
    """Bad input. The message names the place and the cause."""


class DataError(TreeRulesError, ValueError):
    """A table that cannot be read, or that does not fit the rules."""


class OptionError(TreeRulesError, ValueError):
    """An option with a value that makes no sense."""


class ModelError(TreeRulesError):
    """A model that cannot be imported exactly."""


class MismatchError(ModelError):
    """Imported rules that do not decide as their model does."""


class UndecidedError(TreeRulesError):
    """An exact analysis reached its work limit."""


class RuleFileError(TreeRulesError):
    """Every syntax, name and type error of one rule file. `diagnostics` has each as a `Diagnostic`."""

    def __init__(self, message: str, diagnostics: Sequence[Any] = ()) -> None:
        super().__init__(message)
        self.diagnostics = diagnostics
