"""The script and the styles of a page, each joined into one text."""

import re
from pathlib import Path

_IMPORT = re.compile(r'^import .* from "(.+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


def styles(folder: Path) -> str:
    files = Path(__file__).with_name("scenes.css"), folder / "page.css"
    return "".join(file.read_text("utf-8") for file in files)


def script(folder: Path, main: str = "main.js") -> str:
    """`main` after all that it imports. Modules share one scope, so their top-level names must differ."""
    sources: dict[Path, str] = {}

    def add(module: Path) -> None:
        if module not in sources:
            source = module.read_text("utf-8")
            for name in _IMPORT.findall(source):
                add((module.parent / name).resolve())
            sources[module] = _EXPORT.sub("", _IMPORT.sub("", source))

    add((folder / main).resolve())
    return "\n".join(sources.values())
