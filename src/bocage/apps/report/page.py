"""Writing the report."""

import base64
import hashlib
import os
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from bocage.apps.report import opening, sections, segments, tree_panel, whatif
from bocage.apps.report.card_panel import card_panel
from bocage.apps.report.contents import ModelStudies, ReportContents, gather, study_model
from bocage.apps.report.parts import PageHeader
from bocage.apps.report.rule_lists import RuleLister
from bocage.apps.report.writing import FOLDER, check_destination, template
from bocage.apps.web import assets
from bocage.apps.web.map import MapScene
from bocage.apps.web.size_slider import MOST_SPLITS
from bocage.apps.web.tree import tree_layout, tree_scene
from bocage.data.atomic import replacing
from bocage.errors import BocageError, Setting
from bocage.model.model import as_model
from bocage.model.record import is_refined
from bocage.study.base.style import Names, Units, style_for
from bocage.study.describe.card import describe_card
from bocage.views.drawing.colour_scale import ColourScale
from bocage.views.drawing.svg import tree_svg
from bocage.views.language.wording import Wording

MOST_BYTES = 1_500_000
_SPARE_BYTES = 20_000
#: A tree that is shown whole takes the page's full width if it has more.
_MOST_LEAVES_BESIDE_A_MAP = 11
#: On paper, a tree of this size fits on the first page under so many cautions.
_BRIEF_DEPTH, _BRIEF_LEAVES, _BRIEF_CAUTIONS = 4, 8, 2


def report(
    model: Any,
    X: Any,
    y: Any = None,
    path: str | os.PathLike[str] = "report.html",
    *,
    test: Any = None,
    by: Any = None,
    axes: str | Sequence[str] = (),
    title: str | None = None,
    ensembles: bool = True,
    show_rows: bool = False,
    sample_weight: Any = None,
    groups: Any = None,
    exposure: Any = None,
    time: Any = None,
    event: Any = None,
    treatment: Any = None,
    strata: Any = None,
    lang: str | None = None,
    names: Names = None,
    units: Units = None,
) -> Path:
    """Write one offline page that explains a model to someone who was not there, and return its path.

    Parameters
    ----------
    model
        Any fitted model. A forest or boosting model is shown through a tree that mimics it.
    X, y
        The rows that it learnt from, and their target: a series or a column's name, by default the
        training one. Other rows are labelled as supplied.
    path
        Where to write. An old file stays whole if writing fails.
    test
        Rows to score on, in place of folds: a table that holds the target, or a pair `(X_test, y_test)`.
    by
        A column's name or a series. Adds actual against predicted in each of its groups.
    axes
        The map's two columns, or the staircase's one. By default those that show the tree best.
    title
        The page's heading.
    ensembles
        Whether the comparison also fits the other kinds: a tree, a scorecard, a forest and boosting.
    show_rows
        Puts a sample of the rows on the map. Otherwise the page holds aggregates only.
    sample_weight, groups, exposure, time, event, treatment, strata
        As in `fit`. By default, the columns that played these roles in training.
    lang, names, units
        As in `describe`.
    """
    path = Path(path)
    axes = [axes] if isinstance(axes, str) else list(axes)
    if len(axes) > 2:
        raise BocageError(f"axes takes one or two columns, not {len(axes)}.")
    check_destination(path)
    style = style_for(model, lang, names, units, use="report")
    roles = {"sample_weight": sample_weight, "groups": groups, "exposure": exposure, "time": time}
    roles |= {"event": event, "treatment": treatment, "strata": strata}
    options = {"test": test, "by": by, "ensembles": ensembles, **roles}
    task, is_card = as_model(model).task, as_model(model).family == "scorecard"
    if (is_card or task.home) and (axes or show_rows):
        kind, option = "a scorecard" if is_card else task.model_name, "axes" if axes else "show_rows"
        raise BocageError(f"The report of {kind} has no map. Leave out ", Setting(option), ".")
    if task.home:
        own = import_module(f"bocage.apps.report.{task.home}")
        page = own.render(model, X, y, style, title, test=test, by=by, **roles).encode()
    elif is_card:
        page = render_card(study_model(model, X, y, style, **options), title).encode()
    else:
        # Only very long names, in a deep tree, ever call for a second try.
        for most_splits in (MOST_SPLITS, MOST_SPLITS // 4, MOST_SPLITS // 16):
            contents = gather(model, X, y, style, axes=axes, most_splits=most_splits, **options)
            page = render(contents, title, show_rows).encode()
            if len(page) < MOST_BYTES:
                break
    with replacing(path) as stream:
        stream.write(page)
    return path


def _shared_context(
    studies: ModelStudies, answers: ColourScale, title: str | None, main: str
) -> dict[str, Any]:
    words, script = answers.words, assets.script(FOLDER, main)
    return {
        "lang": studies.style.lang,
        "title": title or words.say("What predicts “{target}”?", target=answers.format.target),
        "header": opening.header(studies, answers),
        "contents": words.say("Contents"),
        "footer": words.say("Made with Bocage. This file works offline, and sends nothing anywhere."),
        "styles": assets.styles(FOLDER),
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }


def render_card(studies: ModelStudies, title: str | None = None) -> str:
    card = describe_card(studies.rows.model, studies.style)
    values = [card.average, card.estimate]
    answers = ColourScale(card.task, card.average, values, Wording(studies.style), provenance="estimated")
    panel = card_panel(card, studies.rows, answers)
    return template("card.html").render(
        _shared_context(studies, answers, title, "card.js"),
        panel=panel,
        say={"heading": panel.heading},
        sections=sections.card_sections(studies, answers),
        is_brief=True,
        highlights=None,
        panels=[],
        scenes=panel.routes,
    )


def _fits_first_page(contents: ReportContents, header: PageHeader) -> bool:
    tree = contents.description
    is_small = tree.depth <= _BRIEF_DEPTH and tree.n_leaves <= _BRIEF_LEAVES
    return is_small and len(header.cautions) <= _BRIEF_CAUTIONS


def render(contents: ReportContents, title: str | None = None, show_rows: bool = False) -> str:
    layout = tree_layout(contents.slider, contents.style, contents.drawn_numbers)
    answers, words = layout.answers, layout.words
    dots: Literal["rows", "bins"] = "rows" if show_rows else "bins"
    is_whole = is_refined(contents.tree.settings) and not contents.description.is_folded
    scenes = {
        "tree": tree_scene(contents.slider, layout),
        "maps": [MapScene(one, answers, dots=dots).build() for one in contents.maps],
        "whole": is_whole,
        "sizes": tree_panel.size_captions(contents, words),
    }
    lister = RuleLister(words)
    context = _shared_context(contents, answers, title, "main.js")
    context |= {
        "is_brief": _fits_first_page(contents, context["header"]),
        "is_wide": is_whole and contents.description.n_leaves > _MOST_LEAVES_BESIDE_A_MAP,
        "say": tree_panel.wording(contents, layout),
        "panels": tree_panel.panels(contents, layout),
        "highlights": segments.highlights(contents, answers, lister),
        "sections": sections.sections(contents, answers, lister),
        "still": tree_svg(contents.description),
    }
    page = template("page.html").render(context, scenes=scenes, form=None)
    if contents.fidelity or not contents.tree.used_columns:
        return page
    # The form's tests get whatever room the rest leaves.
    form = whatif.form(contents, answers, MOST_BYTES - _SPARE_BYTES - len(page.encode()))
    return template("page.html").render(context, scenes=scenes | {"routes": form.routes}, form=form)
