"""A class name means one thing in the whole package."""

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


def test_no_class_name_is_defined_twice():
    homes = defaultdict(list)
    for module, node in CLASSES:
        homes[node.name].append(module)
    assert "Model" in homes
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}
