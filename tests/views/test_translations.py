import ast
from pathlib import Path
from string import Formatter

from babel.messages.pofile import read_po

import bocage

PACKAGE = Path(bocage.__file__).parent


def as_tuple(message):
    return message if isinstance(message, tuple) else (message,)


def fields(message):
    return {name for _, name, _, _ in Formatter().parse(message) if name}


def said():
    calls = (node for path in PACKAGE.rglob("*.py") for node in ast.walk(ast.parse(path.read_text("utf-8"))))
    n_forms = {"say": 1, "say_count": 2}
    return {
        tuple(map(ast.literal_eval, call.args[: n_forms[call.func.attr]]))
        for call in calls
        if isinstance(call, ast.Call) and getattr(call.func, "attr", None) in n_forms
    }


def catalogued():
    for path in sorted(PACKAGE.glob("views/language/locale/fr/*.po")):
        with path.open("rb") as stream:
            yield from ((as_tuple(entry.id), as_tuple(entry.string)) for entry in read_po(stream) if entry.id)


def test_every_message_has_exactly_one_translation_and_every_translation_is_used():
    assert sorted(english for english, _ in catalogued()) == sorted(said())


def test_translations_keep_their_fields():
    for english, french in catalogued():
        assert all(french)
        assert fields(french[-1]) == fields(english[-1]), english
