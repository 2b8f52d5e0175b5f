"""All that a report says, before it is put into words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from treerules.analysis.changes import Change
from treerules.analysis.findings import Finding
from treerules.compiler.plan import Program
from treerules.review.evaluation import Evaluation
from treerules.review.swaps import Swaps
from treerules.review.verification import Verification


@dataclass(frozen=True)
class Version:
    """Some rules, and the file that they are in."""

    program: Program
    name: str | None  # None for rules in memory.
    sha256: str


@dataclass(frozen=True)
class Sample:
    """The data, and what the rules do to it."""

    name: str | None  # None for a DataFrame.
    sha256: str
    evaluation: Evaluation
    rows_by_leaf: Sequence[int]
    missing: Sequence[str]  # Cells that were read as blanks, beyond those that the rules name.
    is_chosen: bool  # Whether the user named the positive class.


@dataclass(frozen=True)
class Comparison:
    version: Version
    changes: Sequence[Change] | None  # None where the analysis could not finish.
    complete: bool
    swaps: Swaps | None


@dataclass(frozen=True)
class Evidence:
    """True when `check` found no error and every form was verified."""

    version: Version
    day: date
    findings: list[Finding]
    verification: Verification
    engines: Mapping[str, str]  # The version of what ran each form.
    sample: Sample | None
    protected: Mapping[str, Evaluation | None]  # By group, where there is data.
    previous: Comparison | None

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    @property
    def ok(self) -> bool:
        compared = self.previous is None or self.previous.changes is not None
        return self.verification.ok and not self.errors and compared

    def __bool__(self) -> bool:
        return self.ok
