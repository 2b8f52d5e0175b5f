"""From a fitted scikit-learn tree to Python source, beside m2cgen."""

import m2cgen
from sklearn.tree import DecisionTreeClassifier

import treerules
from benchmarks.tables import numbers
from benchmarks.timing import heading, row, timed


def compare(leaves: int) -> None:
    X, y = numbers(50_000)
    model = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0).fit(X, y)
    own_time, own = timed(lambda: treerules.from_sklearn(model).to_python())
    peer_time, _ = timed(lambda: m2cgen.export_to_python(model))
    module: dict = {}
    exec(own, module)
    assert list(map(module["decide"], X.to_dict("records"))) == model.predict(X).tolist()
    row(f"{leaves:,}", f"{own_time:.3f} s", f"{peer_time:.3f} s")


def main() -> None:
    heading("Leaves", "Import, and export to Python", "m2cgen's export")
    for leaves in (50, 2000):
        compare(leaves)
