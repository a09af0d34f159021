import pickle

import pytest

import bocage
from bocage.errors import Option, Setting

OPTIONS = {"max_depth": "--max-depth", "search": "--search", "loss": "--criterion"}


@pytest.mark.parametrize(
    ("parts", "in_python", "in_command"),
    [
        (
            [Setting("search", "optimal"), " is slow."],
            "search='optimal' is slow.",
            "--search optimal is slow.",
        ),
        ([Setting("loss"), " must be 'a'."], "loss must be 'a'.", "--criterion must be 'a'."),
        (["Try ", Setting("max_depth", 20), "."], "Try max_depth=20.", "Try --max-depth 20."),
        ([Setting("tol"), " has no option."], "tol has no option.", "tol has no option."),
        (["No max_depth in a/max_depth."], "No max_depth in a/max_depth.", "No max_depth in a/max_depth."),
    ],
)
def test_an_error_names_a_parameter_or_its_option(parts, in_python, in_command):
    error = pickle.loads(pickle.dumps(bocage.BocageError(*parts)))
    assert (str(error), error.for_command(OPTIONS)) == (in_python, in_command)


@pytest.mark.parametrize(
    ("part", "in_python", "in_command"),
    [
        (Option("date_order", "dmy", is_word=True), "date_order='dmy'", "--date-order dmy"),
        (Option("date_order"), "date_order=", "--date-order"),
        (Option("text", "a b"), "text='a b'", "--text 'a b'"),
        (Option("header_row", 0), "header_row=0", "--header-row 0"),
        (Option("ignore"), "columns=", "--ignore"),
    ],
)
def test_a_reading_error_names_an_option_or_its_parameter(part, in_python, in_command):
    error = pickle.loads(pickle.dumps(bocage.BocageError("Give ", part, ".")))
    assert (error.for_python(), str(error)) == (f"Give {in_python}.", f"Give {in_command}.")


def test_a_file_whose_name_holds_an_option_keeps_it(tmp_path):
    (path := tmp_path / "a --text b.csv").write_text("x\n1\n")
    with pytest.raises(bocage.BocageError, match=r"^header_row= is 9, but .*a --text b\.csv has 2 rows"):
        bocage.read_table(path, header_row=9)
