import subprocess
import sys

import pytest

from bocage.data.files.options import ReadOptions
from bocage.data.names import find_column
from bocage.errors import BocageError


def test_an_exact_name_wins_over_one_that_differs_by_case():
    assert find_column("age", ["Age", "age"]) == "age"


def test_case_spaces_and_the_form_of_accents_do_not_hide_a_column():
    assert find_column(" anne\u0301e DE\xa0vente", ["prix", "Année de vente "]) == "Année de vente "


@pytest.mark.parametrize(
    ("name", "message"),
    [("AGE", "any of 'Age', 'age'"), ("prise", "Did you mean 'price'"), ("zzz", "columns are 'Age', 'age'")],
)
def test_a_name_that_is_not_found_is_explained(name, message):
    with pytest.raises(BocageError, match=message):
        find_column(name, ["Age", "age", "price"])


@pytest.mark.parametrize(
    "option",
    [{"decimal": ";"}, {"separator": "ab"}, {"encoding": "hex"}, {"date_order": "dym"}, {"header_row": -1}],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(BocageError, match="--" + next(iter(option)).replace("_", "-")):
        ReadOptions(**option)


def test_one_value_stands_for_a_list_of_one():
    assert ReadOptions(text="zip", missing=[-999]) == ReadOptions(text=("zip",), missing=("-999",))


def test_options_and_names_load_no_heavy_library():
    code = "import sys, bocage.data.files.options, bocage.data.names; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"polars", "numpy"} & set(loaded.split())
