"""A class name means one thing in the whole package, and a public class says what it is."""

import ast
from collections import defaultdict

from support import ROOT

SOURCE = ROOT / "src" / "bocage"
CLASSES = [
    (path.relative_to(SOURCE).as_posix(), node)
    for path in sorted(SOURCE.rglob("*.py"))
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
    if isinstance(node, ast.ClassDef)
]


def is_documented(node):
    """A docstring that is put together from parts is assigned to `__doc__`."""
    return ast.get_docstring(node) or ast.unparse(node.body[0]).startswith("__doc__ =")


def test_no_class_name_is_defined_twice():
    homes = defaultdict(list)
    for module, node in CLASSES:
        homes[node.name].append(module)
    assert "Model" in homes
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}


def test_every_public_class_has_a_docstring():
    public = [
        (module, node) for module, node in CLASSES if not (node.name.startswith("_") or node.col_offset)
    ]
    assert [f"{module}: {node.name}" for module, node in public if not is_documented(node)] == []
