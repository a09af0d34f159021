"""The files that the page offers. Those of an edited tree say which score was in view."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bocage.apps.explorer.sources import TableSource
from bocage.apps.explorer.state import State
from bocage.apps.report.page import report
from bocage.interop.export import export
from bocage.learn.tree.editing import with_score_in_view
from bocage.model.file import save_model
from bocage.model.model import Model

#: Each kind, with its file's extension.
DOWNLOADS = {"model": "bocage", "report": "html", "sql": "sql", "python": "py", "svg": "svg", "png": "png"}
_MOST_PICTURED_LEAVES = 64


def download(kind: str, model: Model, table: TableSource, state: State, lang: str) -> bytes:
    model = model.with_facts(**{**table.record, "leaks": table.leaks(state.sample), **model.record})
    if state.edits and "edits" in model.record:
        model = with_score_in_view(model, "training" if table.test is None else "held-out")
    if kind not in ("model", "report"):
        picture: dict[str, Any] = {"lang": lang, "max_leaves": _MOST_PICTURED_LEAVES}
        options = {"sql": {"table": [Path(table.name).stem]}, "svg": picture, "png": picture}
        written = export(model, kind, **options.get(kind, {}))
        return written.encode() if isinstance(written, str) else written
    with TemporaryDirectory() as folder:
        path = Path(folder, kind)
        if kind == "model":
            save_model(model, path)
        else:
            report(model, table.frame, path=path, test=table.test, axes=state.axes, lang=lang)
        return path.read_bytes()
