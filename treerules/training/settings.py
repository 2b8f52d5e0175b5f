"""The options of training. Each algorithm is a preset of the same tree grower."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

from treerules.errors import OptionError
from treerules.ir.values import Value, number_text
from treerules.language.limits import MOST_MISSING_CODES
from treerules.messages import N_, _, nearest, option

CRITERIA = ("gini", "entropy")
PRUNINGS = ("none", "pessimistic", "reduced-error", "cost-complexity")
FALLBACKS = ("none", "majority")
# The least value of each option that is a count. A size may also be given as a share of the rows.
_SIZES = {"min_samples_leaf": 1, "min_samples_split": 2}
_COUNTS = {"max_depth": 0, **_SIZES, "random_state": 0, "max_rules": 1, "n_bins": 2, "max_bins": 2}
_RANGES = (
    ("ccp_alpha", 0, math.inf, N_("{option} must be a number of at least 0, not {value!r}")),
    ("min_weight_fraction_leaf", 0, 0.5, N_("{option} must be from 0 to 0.5, not {value!r}")),
    ("confidence", 1e-9, 0.5, N_("{option} must be above 0 and at most 0.5, not {value!r}")),
    ("test_size", 1e-9, 1 - 1e-9, N_("{option} must be a share between 0 and 1, not {value!r}")),
)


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
            if similar := nearest(name, known):
                raise OptionError(_("there is no option {name!r}; did you mean {similar}?", name=name, similar=similar))
            raise OptionError(_("there is no option {name!r}", name=name))
        given = {name: value for name, value in options.items() if value is not None}
        for name in given.keys() & {"drop", "keep", "categorical", "numeric"}:
            given[name] = tuple(map(str, [given[name]] if isinstance(given[name], str | int) else given[name]))
        if "missing" in given:
            given["missing"] = _code_texts(given["missing"])
        if isinstance(given.get("cutoff"), Mapping):  # NumPy's scalars become Python's.
            given["cutoff"] = {
                rate: each.item() if hasattr(each, "item") else each for rate, each in given["cutoff"].items()
            }
        return cls(**given)

    def __post_init__(self) -> None:
        if isinstance(self.algorithm, str) and algorithm_name(self.algorithm) in ALGORITHMS:
            object.__setattr__(self, "algorithm", algorithm_name(self.algorithm))
        choices = {"algorithm": ALGORITHMS, "criterion": CRITERIA, "prune": PRUNINGS, "fallback": FALLBACKS}
        for name, allowed in choices.items():
            message = N_("{option} must be one of {choices}, not {value!r}")
            self._require(name, _is_among(getattr(self, name), allowed), message, choices=", ".join(allowed))
        for name, least in _COUNTS.items():
            is_valid = _is_count(getattr(self, name), least) or (name in _SIZES and _is_share(getattr(self, name)))
            message = N_("{option} must be a whole number of at least {least}, not {value!r}")
            self._require(name, is_valid, message, least=least)
        for name, low, high, message in _RANGES:
            self._require(name, _is_number(getattr(self, name), low, high), message)
        features, weights, cutoff = self.max_features, self.class_weight, self.cutoff
        is_valid = _is_among(features, ("sqrt", "log2")) or _is_count(features, 1) or _is_number(features, 1e-9, 1)
        self._require("max_features", is_valid, N_("{option} must be a count, a share, sqrt or log2, not {value!r}"))
        is_table = isinstance(weights, Mapping) and all(_is_number(each, 0, math.inf) for each in weights.values())
        message = N_("{option} must be balanced, or a weight for each class, not {value!r}")
        self._require("class_weight", is_table or _is_among(weights, ["balanced"]), message)
        is_valid = isinstance(cutoff, Mapping) and 0 in cutoff and len(cutoff) > 1
        message = N_("{option} must be decisions by rate, from 0 to 1, with one for 0 and one more, not {value!r}")
        self._require("cutoff", is_valid and all(_is_number(rate, 0, 1) for rate in cutoff or ()), message)
        is_valid = isinstance(self.bins, Mapping) and all(map(_are_edges, self.bins.values()))
        self._require("bins", is_valid, N_("{option} must be a list of numbers for each column, not {value!r}"))
        message = N_("{option} must be at most {most} codes, not {value!r}")
        self._require("missing", len(self.missing) <= MOST_MISSING_CODES, message, most=MOST_MISSING_CODES)
        self._require_agreement()

    @property
    def by_rate(self) -> bool:
        """Whether a leaf decides by the rate of one class, rather than by its majority."""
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
        if self.by_rate or self.ccp_alpha is not None:
            method = method._replace(prune="cost-complexity")
        elif self.confidence:
            method = method._replace(prune="pessimistic")
        return method._replace(
            criterion=self.criterion or ("entropy" if self.by_rate else method.criterion),
            prune=self.prune or method.prune,
            min_samples_leaf=self.min_samples_leaf or method.min_samples_leaf,
        )

    def for_rows(self, rows: int) -> Self:
        """With sizes that were given as shares turned into rows."""
        shares = {name: getattr(self, name) for name in _SIZES if _is_share(getattr(self, name))}
        counts: dict[str, Any] = {name: max(math.ceil(share * rows), _SIZES[name]) for name, share in shares.items()}
        return replace(self, **counts)

    def with_categorical(self, names: Sequence[str]) -> Self:
        return replace(self, categorical=tuple(dict.fromkeys([*self.categorical, *names])))

    def _require(self, name: str, is_valid: bool, message: str, **details: object) -> None:
        if not is_valid and getattr(self, name) is not None:
            raise OptionError(_(message, option=option(name), value=getattr(self, name), **details))

    def _require_agreement(self) -> None:
        method = self.method
        if self.fallback == "majority" and self.else_ is not None:
            raise OptionError(_("the majority fallback decides every row, so it cannot go with an ELSE"))
        if self.ccp_alpha is not None and method.prune != "cost-complexity":
            raise OptionError(_("{option} is for cost-complexity pruning", option=option("ccp_alpha")))
        if self.confidence is not None and method.prune != "pessimistic":
            raise OptionError(_("{option} is for pessimistic pruning", option=option("confidence")))
        if self.by_rate and method.prune == "pessimistic":
            raise OptionError(_("pessimistic pruning counts errors, so it cannot keep the segments that rates need"))
        if (self.cutoff is None) != (self.positive is None):
            raise OptionError(_("cutoffs and a positive class go together"))
        if self.score is not None and self.cutoff is not None:
            raise OptionError(_("rules give either a score or a decision by cutoffs"))
        if set(self.drop) & set(self.keep):
            raise OptionError(_("a column cannot be both dropped and kept"))
        if (self.bins or self.n_bins) and not method.binned:
            raise OptionError(_("only id3 bins numbers"))
        if method.gain_ratio and method.criterion != "entropy":
            raise OptionError(_("gain ratio is defined on entropy, so Gini is for cart and id3"))


def _code_texts(given: object) -> tuple[str, ...]:
    """Empty text and NaN are blanks already. Sorting gives a set of codes the same record on every run."""
    if isinstance(given, Mapping):
        return tuple(f"{name}={code}" for name, own in given.items() for code in _code_texts(own))
    codes: list[Any] = list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]
    if not all(isinstance(code, str | Real) and not isinstance(code, bool) for code in codes):
        raise OptionError(
            _("{option} must be a list of texts or numbers, not {value!r}", option=option("missing"), value=given)
        )
    texts = [
        str(code) if isinstance(code, str | Integral) else number_text(float(code)) for code in codes if code == code
    ]
    if any(text.lower().lstrip("+-") in ("inf", "infinity") for text in texts):
        raise OptionError(_("a rule file cannot name infinity as a code for a blank; empty those cells instead"))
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
