"""Fitting, beside scikit-learn's DecisionTreeClassifier and one tree of LightGBM."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from lightgbm import LGBMClassifier

import treerules
from benchmarks.tables import numbers, peer_for, shapes
from benchmarks.timing import beside, duration, heading, memory, row, timed

SIZES = (1000, 100_000, 1_000_000)


def by_size() -> None:
    heading(
        "Rows", "Depth", "scikit-learn", "CART fit, unpruned", "The same as rules", "ID3", "C4.5", "Default `train`"
    )
    for rows in SIZES:
        X, y = numbers(rows)
        frame = X.assign(y=y)
        for depth in (8, None):
            peer_time, peer = timed(partial(peer_for(X, depth).fit, X, y))
            cart_time, cart = timed(partial(treerules.TreeClassifier(max_depth=depth, prune="none").fit, X, y))
            assert abs(cart.score(X, y) - peer.score(X, y)) < 0.005
            others = [
                timed(partial(treerules.TreeClassifier(each, max_depth=depth).fit, X, y))[0] for each in ("id3", "c45")
            ]
            to_rules, default = (
                timed(partial(treerules.train, frame, "y", max_depth=depth, prune=each))[0] for each in ("none", None)
            )
            row(
                f"{rows:,}",
                depth or "any",
                duration(peer_time),
                *(beside(each, peer_time) for each in (cart_time, to_rules)),
                *(f"{each / cart_time:.1f} × CART" for each in others),
                beside(default, peer_time),
            )


def fit_memory() -> float:
    """The most that a fit adds to a fresh process, as a multiple of the table's size."""
    model = treerules.TreeClassifier(max_depth=8, prune="none").fit(*numbers(1000))
    X, y = numbers(SIZES[-1])
    Path("/proc/self/clear_refs").write_text("5")  # Resets the high-water mark.
    before = memory("VmRSS")
    model.fit(X, y)
    return (memory() - before) / X.memory_usage().sum()


def beside_lightgbm() -> None:
    X, y = numbers(SIZES[-1])
    peer = LGBMClassifier(n_estimators=1, max_depth=8, num_leaves=256, learning_rate=1, verbose=-1)
    peer_time = timed(partial(peer.fit, X, y))[0]
    own_time, own = timed(partial(treerules.TreeClassifier(max_depth=8, prune="none").fit, X, y))
    assert own.score(X, y) > peer.score(X, y) - 0.005
    with ProcessPoolExecutor(1, get_context("spawn")) as child:
        peak = child.submit(fit_memory).result()
    heading("Rows", "Depth", "One LightGBM tree", "CART fit", "Our peak memory, above the table")
    row(f"{len(X):,}", 8, duration(peer_time), beside(own_time, peer_time), f"{peak:.2f} × the table")


def by_shape() -> None:
    heading("Table", "Rows", "scikit-learn fit", "Our fit", "Its `predict`", "Ours, from the rules")
    for name, depth, X, y in shapes():
        peer_time, peer = timed(partial(peer_for(X, depth).fit, X, y))
        own_time, own = timed(partial(treerules.TreeClassifier(max_depth=depth, prune="none").fit, X, y))
        assert own.score(X, y) > peer.score(X, y) - 0.01
        rules = own.to_rules()
        assert (rules.predict(X) == own.predict(X)).all()
        theirs, ours = (timed(partial(each.predict, X))[0] for each in (peer, rules))
        row(
            name,
            f"{len(X):,}",
            duration(peer_time),
            beside(own_time, peer_time),
            duration(theirs),
            beside(ours, theirs),
        )


def main() -> None:
    for algorithm in ("cart", "id3", "c45"):  # Compiling is not timed.
        treerules.TreeClassifier(algorithm).fit(*numbers(100))
    by_size()
    beside_lightgbm()
    by_shape()
