"""What writing any of the report's pages takes."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from bocage.apps.web import assets
from bocage.errors import BocageError
from bocage.views.language.wording import Wording

FOLDER = Path(__file__).parent


def check_destination(path: Path) -> None:
    if path.is_dir() or not path.parent.is_dir():
        raise BocageError(f"Cannot write the report to {path}. Give a file's name in a folder that exists.")


@cache
def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # Jinja writes "<" as six characters, and scenes are mostly markup. Only "</" and "<!" can end a script.
    environment.filters["embedded"] = lambda value: (
        compact(value).replace("</", "<\\/").replace("<!", "\\u003c!")
    )
    return environment.get_template(name)


def compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def still_page(words: Wording, title: str, header: Any, picture: str, sections: Sequence[Any]) -> str:
    """A page without script: a `PageHeader`, a tree as SVG, then some Sections."""
    return template("still.html").render(
        lang=words.style.lang,
        title=title,
        header=header,
        heading=words.say("The tree"),
        picture=picture,
        sections=sections,
        footer=words.say("Made with Bocage. This file works offline, and sends nothing anywhere."),
        styles=assets.styles(FOLDER),
    )
