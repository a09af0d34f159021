"""ES modules as one script, for a page that may load nothing."""

import re
from pathlib import Path

FOLDER = Path(__file__).parent

_IMPORT = re.compile(r'^import .* from "(.+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


def bundled(entry: Path) -> str:
    """A module after all that it imports. They share one scope, so their top-level names must differ."""
    sources: dict[Path, str] = {}

    def add(module: Path) -> None:
        if module not in sources:
            source = module.read_text("utf-8")
            for name in _IMPORT.findall(source):
                add((module.parent / name).resolve())
            sources[module] = _EXPORT.sub("", _IMPORT.sub("", source))

    add(entry.resolve())
    return "\n".join(sources.values())
