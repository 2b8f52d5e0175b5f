"""Deciding a DataFrame beside scikit-learn and ONNX Runtime, and one row beside scikit-learn and m2cgen."""

from collections.abc import Callable
from functools import partial
from random import Random

import m2cgen
import numpy as np
import onnxruntime
import pandas as pd
from skl2onnx import to_onnx

import treerules
from benchmarks.editing import EDITS, edited
from benchmarks.tables import numbers, peer_for, with_texts
from benchmarks.timing import beside, duration, heading, row, timed
from treerules.data.frames import Frame
from treerules.runtime.reference import first_matches

ROWS = 1_000_000
FITTED_ROWS = 100_000
SINGLE_ROWS = 2000


def fitted(X: pd.DataFrame, y: pd.Series) -> tuple[object, treerules.RuleSet]:
    """The same tree for everybody."""
    model = peer_for(X, 8).fit(X[:FITTED_ROWS], y[:FITTED_ROWS])
    return model, treerules.from_sklearn(model)


def with_onnx(model: object, X: pd.DataFrame) -> Callable[[pd.DataFrame], np.ndarray]:
    graph = to_onnx(model, X[:1].to_numpy(np.float32), options={"zipmap": False})
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    return lambda frame: session.run(["label"], {"X": frame.to_numpy(np.float32)})[0]


def batches() -> None:
    heading("Table", "Rows", "scikit-learn", "ONNX Runtime", "treerules", f"After {EDITS} edits")
    for name, (whole, y) in (("20 numbers", numbers(ROWS)), ("10 numbers, 10 texts", with_texts(ROWS))):
        model, rules = fitted(whole, y)
        changed = treerules.parse(edited(rules.to_text(), Random(0)) + "ELSE 0")
        peers = [model.predict, *[with_onnx(model, whole) for _ in range(name == "20 numbers")]]
        for X in (whole[:100], whole):
            assert all((peer(X) == rules.predict(X)).all() for peer in peers)
            verdicts = first_matches(changed.policy.main, Frame(X).typed(changed.policy.main.inputs))
            assert changed.predict(X).tolist() == [changed.policy.main.verdicts[each].decision for each in verdicts]
            theirs = [timed(partial(peer, X))[0] for peer in peers]
            own, after = (timed(partial(each.predict, X))[0] for each in (rules, changed))
            cells = [*map(duration, theirs), ""][:2]
            row(name, f"{len(X):,}", *cells, beside(own, min(theirs)), f"{after / own:.1f} × the time")


def single_rows() -> None:
    X, y = numbers(FITTED_ROWS)
    model, rules = fitted(X, y)
    plain = peer_for(X, 8).fit(X.to_numpy(), y)  # With no names to check, it is faster.
    own, peer, X = {}, {}, X[:SINGLE_ROWS]
    exec(rules.to_python(), own)
    exec(m2cgen.export_to_python(model), peer)
    runs = [
        (own["decide"], X.to_dict("records"), np.array),
        (model.predict, [X[at : at + 1] for at in range(len(X))], np.ravel),
        (plain.predict, list(X.to_numpy()[:, None]), np.ravel),
        (peer["score"], X.to_numpy().tolist(), partial(np.argmax, axis=1)),
    ]
    assert all((decisions(list(map(decide, rows))) == model.predict(X)).all() for decide, rows, decisions in runs)
    ours, *theirs = (timed(lambda run=run: list(map(*run[:2])))[0] / len(X) for run in runs)
    heading("One row", "Its time", "Emitted Python")
    for name, each in zip(
        ("scikit-learn, on a DataFrame", "scikit-learn, on an array", "m2cgen's code"), theirs, strict=True
    ):
        row(name, duration(each), beside(ours, each))


def main() -> None:
    batches()
    single_rows()
