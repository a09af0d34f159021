"""What writing any of the report's pages takes."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from bocage.errors import BocageError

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
