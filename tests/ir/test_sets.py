"""The value-set algebra, against membership of single values."""

import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from treerules.ir.sets import Categories, Numbers
from treerules.ir.values import Kind, above, cuts_around
from treerules.training.thresholds import short_cuts

numbers = st.builds(Numbers, st.sets(st.integers(0, 5)).map(sorted).map(tuple), st.booleans(), st.booleans())
categories = st.builds(Categories, st.frozensets(st.sampled_from("abcd")), st.booleans(), st.booleans())


@given(st.tuples(numbers, numbers, st.just(range(7))) | st.tuples(categories, categories, st.just("abcde")))
def test_operations_agree_with_python_sets(drawn):
    left, right, present = drawn
    universe = {None, *present}

    def members(values):
        return {value for value in universe if value in values}

    assert members(left & right) == members(left) & members(right)
    assert members(left | right) == members(left) | members(right)
    assert members(left - right) == members(left) - members(right)
    assert members(~left) == universe - members(left)
    assert bool(left) == bool(members(left))
    assert (left == right) == (members(left) == members(right))


@given(
    st.floats(width=32, allow_nan=False, allow_infinity=False) | st.integers(-149, 127).map(lambda power: 2.0**power),
    st.sampled_from([1, -1]),
)
def test_single_precision_cuts_are_the_exact_rounding_boundaries(size, sign):
    number = size * sign
    low, high = cuts_around(number, Kind.FLOAT32)
    with np.errstate(over="ignore"):
        assert np.float32(low) < np.float32(above(low)) == number == np.float32(high) < np.float32(above(high))


@given(st.lists(st.floats(allow_nan=False), min_size=2, max_size=2, unique=True).map(sorted))
def test_a_threshold_parts_its_neighbours(pair):
    [cut] = short_cuts(np.array(pair[:1]), np.array(pair[1:]))
    assert pair[0] <= cut < pair[1]
    assert cut < math.inf


def test_thresholds_are_short():
    low, high = np.array([[25000, 30000], [0.1, 0.2], [0.36, 0.403], [1.23456789, 1.3], [-1, 1], [1, 2]]).T
    assert short_cuts(low, high).tolist() == [27500, 0.15, 0.3815, 1.267, 0, 1.5]
