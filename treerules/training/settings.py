"""The options of learning, and the algorithms as settings of the one grower."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

from treerules.errors import OptionError
from treerules.ir.values import Value, number_text
from treerules.language.limits import MOST_MISSING_CODES
from treerules.messages import nearest, option

CRITERIA = ("gini", "entropy")
PRUNINGS = ("none", "pessimistic", "reduced-error", "cost-complexity")
FALLBACKS = ("none", "majority")
_SIZES = {"min_samples_leaf": 1, "min_samples_split": 2}


class Algorithm(NamedTuple):
    criterion: str
    prune: str
    min_samples_leaf: float = 1
    multiway: bool = False  # A branch for each category, and rows with a missing value shared among branches.
    binned: bool = False
    gain_ratio: bool = False
    release8: bool = False  # The further rules of C4.5 Release 8, as Weka has them.


ALGORITHMS = {
    "cart": Algorithm("gini", "cost-complexity"),
    "id3": Algorithm("entropy", "none", multiway=True, binned=True),
    "c45": Algorithm("entropy", "pessimistic", multiway=True, gain_ratio=True),
    "j48": Algorithm("entropy", "pessimistic", 2, multiway=True, gain_ratio=True, release8=True),
}


def algorithm_name(spelling: str) -> str:
    """As `ALGORITHMS` has it: C4.5 is c45."""
    return spelling.lower().replace(".", "")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """docs/learning.md describes each. None leaves the choice to the algorithm."""

    algorithm: str = "cart"
    criterion: str | None = None
    max_depth: int | None = None
    min_samples_leaf: float | None = None
    min_samples_split: float = 2
    min_weight_fraction_leaf: float = 0.0
    max_features: int | float | str | None = None
    random_state: int = 0

    prune: str | None = None
    ccp_alpha: float | None = None
    confidence: float | None = None
    max_rules: int | None = None

    class_weight: str | Mapping[Any, float] | None = None
    positive: Value | None = None
    cutoff: Mapping[float, Value] | None = None
    score: Value | None = None
    fallback: str = "none"
    else_: Value | None = None

    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    missing: Sequence[str] = ()  # COL=CODE is for one column.
    bins: Mapping[str, Sequence[float]] | None = None
    n_bins: int | None = None
    max_bins: int | None = None
    test_size: float | None = None

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """From keyword arguments as users give them."""
        known = [field.name for field in fields(cls)]
        for name in options.keys() - known:
            raise OptionError(
                f"there is no option {name!r}" + (f"; did you mean {each}?" if (each := nearest(name, known)) else "")
            )
        given = {name: value for name, value in options.items() if value is not None}
        for name in given.keys() & {"drop", "keep", "categorical", "numeric"}:
            given[name] = tuple(map(str, [given[name]] if isinstance(given[name], str | int) else given[name]))
        if "missing" in given:
            given["missing"] = _code_texts(given["missing"])
        if isinstance(given.get("cutoff"), Mapping):  # NumPy's scalars become Python's.
            given["cutoff"] = {
                rate: getattr(each, "item", lambda each=each: each)() for rate, each in given["cutoff"].items()
            }
        return cls(**given)

    def __post_init__(self) -> None:
        if isinstance(self.algorithm, str) and algorithm_name(self.algorithm) in ALGORITHMS:
            object.__setattr__(self, "algorithm", algorithm_name(self.algorithm))
        choices = {"algorithm": ALGORITHMS, "criterion": CRITERIA, "prune": PRUNINGS, "fallback": FALLBACKS}
        counts = {
            "max_depth": 0,
            "min_samples_leaf": 1,
            "min_samples_split": 2,
            "random_state": 0,
            "max_rules": 1,
            "n_bins": 2,
            "max_bins": 2,
        }
        for name, allowed in choices.items():
            self._require(name, _is_among(getattr(self, name), allowed), f"one of {', '.join(allowed)}")
        for name, least in counts.items():
            is_share = name in _SIZES and _is_share(getattr(self, name))
            self._require(
                name, is_share or _is_count(getattr(self, name), least), f"a whole number of at least {least}"
            )
        self._require("ccp_alpha", _is_number(self.ccp_alpha, 0, math.inf), "a number of at least 0")
        self._require("min_weight_fraction_leaf", _is_number(self.min_weight_fraction_leaf, 0, 0.5), "from 0 to 0.5")
        self._require("confidence", _is_number(self.confidence, 1e-9, 0.5), "above 0 and at most 0.5")
        self._require("test_size", _is_number(self.test_size, 1e-9, 1 - 1e-9), "a share between 0 and 1")
        features = self.max_features
        is_size = _is_among(features, ("sqrt", "log2")) or _is_count(features, 1) or _is_number(features, 1e-9, 1)
        self._require("max_features", is_size, "a count, a share, sqrt or log2")
        weights = self.class_weight
        is_table = isinstance(weights, Mapping) and all(_is_number(each, 0, math.inf) for each in weights.values())
        self._require(
            "class_weight", is_table or _is_among(weights, ["balanced"]), "balanced, or a weight for each class"
        )
        is_ladder = isinstance(self.cutoff, Mapping) and all(_is_number(rate, 0, 1) for rate in self.cutoff)
        self._require(
            "cutoff",
            is_ladder and 0 in (self.cutoff or ()) and len(self.cutoff or ()) > 1,
            "decisions by rate, from 0 to 1, with one for 0 and one more",
        )
        self._require(
            "bins",
            isinstance(self.bins, Mapping) and all(map(_are_edges, self.bins.values())),
            "a list of numbers for each column",
        )
        self._require("missing", len(self.missing) <= MOST_MISSING_CODES, f"at most {MOST_MISSING_CODES} codes")
        self._require_agreement()

    @property
    def by_rate(self) -> bool:
        return self.cutoff is not None or self.score is not None

    @property
    def rated_class(self) -> Value:
        label = self.positive if self.score is None else self.score
        assert label is not None
        return label

    @property
    def holds_rows_out(self) -> bool:
        return self.method.prune in ("cost-complexity", "reduced-error") and self.ccp_alpha is None

    @property
    def method(self) -> Algorithm:
        """The algorithm, with the options that override it."""
        method = ALGORITHMS[self.algorithm]
        implied = "cost-complexity" if self.by_rate or self.ccp_alpha is not None else self.confidence and "pessimistic"
        return method._replace(
            criterion=self.criterion or ("entropy" if self.by_rate else method.criterion),
            prune=self.prune or implied or method.prune,
            min_samples_leaf=self.min_samples_leaf or method.min_samples_leaf,
        )

    def for_rows(self, rows: int) -> Self:
        """With sizes that were given as shares turned into rows."""
        shares = {name: getattr(self, name) for name in _SIZES if _is_share(getattr(self, name))}
        counts: dict[str, Any] = {name: max(math.ceil(share * rows), _SIZES[name]) for name, share in shares.items()}
        return replace(self, **counts)

    def with_categorical(self, names: Sequence[str]) -> Self:
        return replace(self, categorical=tuple(dict.fromkeys([*self.categorical, *names])))

    def _require(self, name: str, is_sound: bool, expected: str) -> None:
        if not is_sound and getattr(self, name) is not None:
            raise OptionError(f"{option(name)} must be {expected}, not {getattr(self, name)!r}")

    def _require_agreement(self) -> None:
        method = self.method
        clashes = {
            "the majority fallback decides every row, so it cannot go with an ELSE": self.fallback == "majority"
            and self.else_ is not None,
            f"{option('ccp_alpha')} is for cost-complexity pruning": self.ccp_alpha is not None
            and method.prune != "cost-complexity",
            f"{option('confidence')} is for pessimistic pruning": self.confidence is not None
            and method.prune != "pessimistic",
            "pessimistic pruning counts errors, so it cannot keep the segments that rates need": self.by_rate
            and method.prune == "pessimistic",
            "cutoffs and a positive class go together": (self.cutoff is None) != (self.positive is None),
            "rules give either a score or a decision by cutoffs": self.score is not None and self.cutoff is not None,
            "a column cannot be both dropped and kept": set(self.drop) & set(self.keep),
            "only id3 bins numbers": (self.bins or self.n_bins) and not method.binned,
            "gain ratio is defined on entropy, so Gini is for cart and id3": method.gain_ratio
            and method.criterion != "entropy",
        }
        for message in filter(clashes.get, clashes):
            raise OptionError(message)


def _code_texts(given: object) -> tuple[str, ...]:
    """Empty text and NaN are blanks already. Sorting gives a set of codes the same record on every run."""
    if isinstance(given, Mapping):
        return tuple(f"{name}={code}" for name, own in given.items() for code in _code_texts(own))
    codes: list[Any] = list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]
    if not all(isinstance(code, str | Real) and not isinstance(code, bool) for code in codes):
        raise OptionError(f"{option('missing')} must be a list of texts or numbers, not {given!r}")
    texts = [
        str(code) if isinstance(code, str | Integral) else number_text(float(code)) for code in codes if code == code
    ]
    if any(text.lower().lstrip("+-") in ("inf", "infinity") for text in texts):
        raise OptionError("a rule file cannot name infinity as a code for a blank; empty those cells instead")
    return tuple(dict.fromkeys(filter(None, sorted(texts) if isinstance(given, set | frozenset) else texts)))


def _is_among(value: object, choices: Collection[str]) -> bool:
    return isinstance(value, str) and value in choices


def _is_count(value: object, least: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def _is_share(value: object) -> bool:
    return isinstance(value, float) and 0 < value <= 1


def _is_number(value: object, low: float, high: float) -> bool:
    return isinstance(value, Real) and math.isfinite(value) and low <= float(value) <= high


def _are_edges(edges: object) -> bool:
    return (
        isinstance(edges, Collection)
        and len(edges) > 0
        and all(_is_number(each, -math.inf, math.inf) for each in edges)
    )
