"""Joining rules that differ in one column."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import partial
from random import Random
from typing import TypeVar

from treerules.ir.sets import Numbers, ValueSet
from treerules.ir.values import above

T = TypeVar("T")


def join_neighbours(
    rules: Iterable[T],
    kind_of: Callable[[T], Hashable],
    sets_of: Callable[[T], Mapping[str, Hashable]],
    absorb: Callable[[T, T, str], bool],
) -> list[T]:
    """The rules that are left after one pass.

    Each is offered to `absorb` after the latest earlier one of its kind that differs from it in one column alone.
    """
    # With a random number for each test, the sum of a rule's tests less one stands for all the others.
    marks: dict[tuple[str, Hashable], int] = defaultdict(partial(Random(0).getrandbits, 60))
    latest: dict[Hashable, dict[tuple[str, int], T]] = defaultdict(dict)
    kept = []
    for rule in rules:
        sets, alike = sets_of(rule), latest[kind_of(rule)]
        own = [marks[test] for test in sets.items()]
        total = sum(own)
        keys = [(name, total - mark) for name, mark in zip(sets, own, strict=True)]
        for key in filter(alike.__contains__, reversed(keys)):
            keeper, name = alike[key], key[0]
            if {**sets_of(keeper), name: sets[name]} == sets and name in sets_of(keeper) and absorb(keeper, rule, name):
                break
        else:
            alike.update(dict.fromkeys(keys, rule))
            kept.append(rule)
    return kept


def joins_up(first: ValueSet, second: ValueSet) -> bool:
    """Whether their union has no more separate ranges than one of them."""
    if not (isinstance(first, Numbers) and isinstance(second, Numbers)):
        return True
    return _ranges(first | second) <= max(_ranges(first), _ranges(second), 1)


def _ranges(numbers: Numbers) -> int:
    return sum(low is None or above(low) != high for low, high in numbers.intervals())
