"""An event or a treatment, read beside the target."""

import numpy as np
import polars as pl
import pytest

from bocage import BocageError
from bocage.data.dataset import learn_dataset, match_dataset
from bocage.engine.runtime.threads import ThreadBudget

FLAGS = [True, False, False, True]


def read(role, cells, days=(3, 5, 0, 8), **options):
    table = pl.DataFrame({"age": [30, 40, 50, 60], "days": days, "flag": cells})
    return learn_dataset(table, "days", classify=False, threads=ThreadBudget(), **{role: "flag"}, **options)


@pytest.mark.parametrize("role", ["event", "treatment"])
@pytest.mark.parametrize("no, yes", [(False, True), (0, 1), (0.0, 1.0), ("No", "Yes"), ("non", "oui")])
def test_every_way_to_say_yes_reads_alike(role, no, yes):
    data = read(role, [yes if flag else no for flag in FLAGS])
    assert getattr(data, role).tolist() == FLAGS
    assert getattr(data.take(np.array([3, 1])), role).tolist() == [True, False]
    assert (data.schema.names, data.roles) == (("age",), {role: "flag"})
    assert data.fingerprint == read(role, FLAGS).fingerprint != read(role, [True] + [False] * 3).fingerprint


@pytest.mark.parametrize(
    "role, cells, options, message",
    [
        ("event", [1, 2, 2, 1], {}, "coded 1 and 2"),
        ("event", ["dead", "alive"] * 2, {}, "holds 'alive'"),
        ("event", [1, None, 0, 1], {}, "missing in 1 row, first in row 2"),
        ("event", FLAGS, {"days": [1, 2, -3, 4]}, "'days' is negative in 1 row"),
        ("treatment", [1, 2, 2, 1], {}, "Say which is the control"),
        ("treatment", ["a", "b", "c", "a"], {}, "two arms"),
        ("treatment", ["a", "b"] * 2, {"control": "c"}, "'c' is neither"),
    ],
)
def test_what_cannot_be_read_is_refused(role, cells, options, message):
    with pytest.raises(BocageError, match=message):
        read(role, cells, **options)


def test_other_rows_keep_the_arms_of_training():
    assert read("treatment", ["mail", "placebo"] * 2).target.arms == ("placebo", "mail")
    data = read("treatment", ["a", "b"] * 2, control="b")
    other = pl.DataFrame({"age": [1], "days": [2], "flag": ["a"]})
    found = match_dataset(other, "days", data.schema, data.target, threads=ThreadBudget(), treatment="flag")
    assert (found.treatment.tolist(), found.target.arms) == ([True], ("b", "a"))
