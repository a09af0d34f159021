"""What depends on what is predicted is asked of the Task. Few lines elsewhere may work it out themselves."""

import ast

import pytest
from support import ROOT

SOURCE = ROOT / "src" / "bocage"
MOST_LINES = 50
#: The last reads the losses and the classes of other libraries' models, which have no Task yet.
EXEMPT = ("engine/", "task/", "interop/importing/")

#: A line branches on the task if it takes one of these as true or false;
FLAGS = {"classes", "n_classes", "classify", "classifies", "per_exposure"}
#: or compares one of these with a literal;
COMPARED = {*FLAGS, "n_outputs", "loss", "measure"}
#: or looks for one of these among some roles; or asks for the type of a task.
ROLES = {"exposure", "event", "treatment"}


def name_of(node):
    node = node.value if isinstance(node, ast.NamedExpr) else node
    return getattr(node, "attr", None) or getattr(node, "id", None)


def is_literal(node):
    return isinstance(node, ast.Constant | ast.Tuple)


def truth_values(node):
    if isinstance(node, ast.If | ast.IfExp | ast.While):
        return [node.test]
    if isinstance(node, ast.comprehension):
        return node.ifs
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return [node.operand]
    if isinstance(node, ast.Call) and name_of(node.func) == "bool":
        return node.args
    # `classes or ()` only spells None as a tuple.
    return node.values if isinstance(node, ast.BoolOp) and ast.unparse(node.values[-1]) != "()" else []


def branches(node):
    yield from (value for value in truth_values(node) if name_of(value) in FLAGS)
    if isinstance(node, ast.Compare):
        left, right = node.left, node.comparators[0]
        is_role = getattr(left, "value", None) in ROLES and isinstance(node.ops[0], ast.In | ast.NotIn)
        if is_role or (name_of(left) in COMPARED and is_literal(right)):
            yield node
    if isinstance(node, ast.Call) and name_of(node.func) == "isinstance" and name_of(node.args[0]) == "task":
        yield node


def branching_lines(source):
    return sorted({found.lineno for node in ast.walk(ast.parse(source)) for found in branches(node)})


@pytest.mark.parametrize(
    ("line", "counts"),
    [
        ("target.classes is None", True),
        ("a if model.target.classes else b", True),
        ("a and not answers.classes", True),
        ("task.n_outputs > 2", True),
        ("task.measure in ('rate', 'share')", True),
        ("'exposure' not in model.roles", True),
        ("isinstance(model.task, Count)", True),
        ("names = task.target.classes or ()", False),
        ("task.n_outputs <= MOST_CARD_CLASSES", False),
        ("task.decide(estimates)", False),
    ],
)
def test_what_counts_as_a_branch(line, counts):
    assert bool(branching_lines(line)) == counts


def test_few_lines_branch_on_the_task():
    lines = [
        f"{path.relative_to(SOURCE)}:{number}"
        for path in sorted(SOURCE.rglob("*.py"))
        if not path.relative_to(SOURCE).as_posix().startswith(EXEMPT)
        for number in branching_lines(path.read_text(encoding="utf-8"))
    ]
    assert len(lines) <= MOST_LINES, "Ask the task instead:\n" + "\n".join(lines)
