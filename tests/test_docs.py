"""The manual stays true: its code runs, its commands parse, its links lead somewhere."""

import inspect
import re
import shlex
from itertools import takewhile
from urllib.parse import unquote

import matplotlib.pyplot as plt
import pytest
from cyclopts import CycloptsError
from support import ROOT, slow

import bocage
from bocage.cli import _COMMANDS, _app

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
#: The pages that start a cluster, or that take seconds to fit and draw their models.
LONG = {"cluster", "judging", "migrating", "pictures", "report", "scorecards", "tutorial"}
SHELLS = ("sh", "bash", "shell", "console")
ESTIMATORS = [name for name in bocage.__all__ if name.endswith(("Classifier", "Regressor"))]
#: The reference explains these once, for all the studies.
SHARED = {"roles": ["sample_weight", "groups", "exposure", "time"], "style": ["lang", "names", "units"]}

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, *languages):
    """Each block with the number of lines above it."""
    text = read(page)
    for found in FENCE.finditer(text):
        if found[2] in languages:
            yield text.count("\n", 0, found.start(3)), re.sub(f"(?m)^{found[1]}", "", found[3])


def command_lines(block):
    """The arguments of each call of `bocage`, up to any pipe, redirection or comment."""
    for line in re.findall(r"(?m)(?:^|[$|&] |bin/)bocage (.*)", block.replace("\\\n", " ")):
        words = shlex.split(line, comments=True)
        yield list(takewhile(lambda word: not re.match(r"\d?[|&;<>]", word), words))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", FENCE.sub("", read(page)))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [slow(page) if page.stem in LONG else page for page in PAGES], ids=lambda page: page.name
)
def test_the_python_runs_from_top_to_bottom_in_an_empty_folder(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    plt.switch_backend("agg")
    names = {"__name__": "__main__"}
    try:
        for above, code in blocks(page, "python"):
            exec(compile("\n" * above + code, page, "exec"), names)
    finally:
        plt.close("all")


@every_page
def test_the_command_lines_parse(page):
    refused = []
    for _, block in blocks(page, *SHELLS):
        for arguments in command_lines(block):
            try:
                _app().parse_args(arguments, exit_on_error=False, print_error=False)
            except CycloptsError as error:
                refused.append(f"bocage {shlex.join(arguments)}: {error}")
    assert refused == []


def test_command_lines_are_found_wherever_a_shell_runs_them():
    block = "$ bocage show m # why\ncat f | bocage predict m - \\\n  --explain > out\npip install bocage x\n"
    assert list(command_lines(block)) == [["show", "m"], ["predict", "m", "-", "--explain"]]


@every_page
def test_relative_links_and_images_resolve(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", read(page)))
    broken = []
    for link in re.findall(r'(?:\]\(|\b(?:src|href)=")(?!\w+:)([^)"\s]+)', prose):
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_every_image_is_shown_on_some_page():
    manual = "".join(map(read, PAGES))
    assert [path.name for path in (ROOT / "docs/images").iterdir() if path.name not in manual] == []


def signature(function):
    """As the reference writes it: with no annotation, `self` or keyword-only default."""
    parts = []
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            parts.append(f"**{name}")
        elif parameter.kind is parameter.KEYWORD_ONLY:
            parts += [name] if "*" in parts else ["*", name]
        elif name != "self":
            parts.append(name if parameter.default is parameter.empty else f"{name}={parameter.default!r}")
    text = ", ".join(parts).replace("'", '"')
    for short, names in SHARED.items():
        text = text.replace(", ".join(names), f"**{short}")
    return text.replace("*, **", "**")


@pytest.mark.parametrize("name", bocage.__all__)
def test_the_reference_has_every_public_name_and_its_signature(name):
    public = getattr(bocage, name)
    entry = f"`{name}`" if inspect.isclass(public) else f"`{name}({signature(public)})`"
    assert entry in read("docs/api.md")


@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_reference_has_every_parameter_method_and_attribute_of_the_estimators(name):
    estimator, reference = getattr(bocage, name), read("docs/api.md")
    entries = [f"`{parameter}`" for parameter in inspect.signature(estimator).parameters]
    for base in estimator.__mro__:
        for member, value in vars(base).items():
            if base.__module__.startswith("bocage") and not re.match(r"_|set_\w+_request", member):
                if inspect.isfunction(value):
                    entries.append(f"`{member}({signature(value)})`")
                elif isinstance(value, property):
                    entries.append(f"`{member}`")
    assert [entry for entry in entries if entry not in reference] == []


@pytest.mark.parametrize("name", _COMMANDS)
def test_the_command_line_page_has_every_option(name):
    manual = read("docs/command-line.md") + read("docs/files.md")
    options = [argument.name for argument in _app()[name].assemble_argument_collection() if argument.show]
    assert f"## `bocage {name}`" in manual
    assert [option for option in options if option[0] == "-" and not re.search(rf"{option}\b", manual)] == []
