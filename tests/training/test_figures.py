"""Accuracy and recall, and the headings of a summary's figures."""

import numpy as np
import pytest

import treerules
from treerules.training import summary
from treerules.util.classification import accuracy, recall


def test_a_decision_that_is_no_class_is_never_right():
    confusion = np.array([[3, 1, 0], [0, 2, 0], [0, 0, 0], [1, 1, 0]])
    assert accuracy(confusion) == 5 / 8
    assert recall(confusion) == pytest.approx([3 / 4, 2 / 4, np.nan], nan_ok=True)
    assert np.isnan(accuracy(confusion * 0))


def test_labels_are_translated_and_keys_are_not(examples, monkeypatch):
    monkeypatch.setattr(summary, "_", lambda message, **fields: f"«{message}»".format(**fields))
    labels = treerules.train(examples / "loans.csv", "是否批准").summary.labels
    assert labels == {key: f"«{key}»" for key in labels} and any(key.startswith("recall of") for key in labels)
    columns = treerules.compare(examples / "loans.csv", "是否批准", algorithms="cart").columns
    assert [summary.figure_label(key) for key in columns] == [f"«{key}»" for key in columns]
