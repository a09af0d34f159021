import pickle

import pytest

import bocage
from bocage.errors import Setting
from bocage.spelling import naming_parameters

OPTIONS = {"max_depth": "--max-depth", "search": "--search", "loss": "--criterion"}


def respelt(respelling, message):
    with pytest.raises(bocage.BocageError) as raised, respelling:
        raise bocage.BocageError(message)
    return str(raised.value)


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


def test_python_names_its_parameters():
    respelling = naming_parameters({"--date-order": "date_order", "--text": "text"}, ["dmy"])
    message = "In 'a --text b', give --date-order dmy, --date-order or --text 'a b'; or --text."
    expected = "In 'a --text b', give date_order='dmy', date_order= or text='a b'; or text=."
    assert respelt(respelling, message) == expected
