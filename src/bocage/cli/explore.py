from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from bocage.cli.column_options import EVERY_COLUMN, ColumnOptions
from bocage.cli.console import notice, working
from bocage.cli.options import AS_FOUND, COLUMNS, Column, FileOptions, Language, Share
from bocage.errors import BocageError

_Port = Annotated[int, Parameter(validator=validators.Number(gte=0, lte=65535))]


def explore(
    file: str | None = None,
    /,
    *,
    target: Annotated[Column, Parameter(group=COLUMNS)] = None,
    model_file: Annotated[str | None, Parameter(name="--open", metavar="MODEL")] = None,
    label: Annotated[str | None, Parameter(metavar="CLASS", group=COLUMNS)] = None,
    columns: ColumnOptions = EVERY_COLUMN,
    holdout: Share = None,
    port: _Port = 8765,
    no_browser: bool = False,
    lang: Language = "en",
    reading: FileOptions = AS_FOUND,
) -> None:
    """
    Parameters
    ----------
    file
        CSV, TSV, Excel or Parquet. Without one, a plane of red and blue points.
    target
        The column to predict.
    model_file
        A saved tree to start from. It gives the target and the columns.
    label
        The class that the page follows. Of two, by default yes, true or 1, or else the rarer.
    holdout
        A share of the rows, such as 0.25, to set aside. Unlike folds, they can score an edited tree.
    port
        If it is busy, a free one is used.
    no_browser
        Print the address without opening it.
    lang
        The language of the page.
    """
    if file is None and (target or model_file or label or holdout or columns != EVERY_COLUMN):
        raise BocageError("These options describe a table. Give its file: bocage explore FILE --target COL.")
    if file is not None and target is None and model_file is None:
        raise BocageError("Give the column to predict with --target, or a saved tree with --open.")

    from contextlib import suppress
    from tempfile import TemporaryDirectory

    from bocage.apps.explorer.server import Explorer
    from bocage.apps.explorer.session import Session
    from bocage.cli.explored_table import opened_table, table_to_explore

    with working():
        table = None
        if file is not None and model_file is not None:
            table = opened_table(file, reading, model_file, target, columns, label, holdout)
        elif file is not None and target is not None:
            table = table_to_explore(file, reading, columns.request(target), label, holdout)
        session = Session(table, lang)
        session.warm_up()
    explorer = Explorer(session, port)
    if port not in (0, explorer.port):
        notice(f"Port {port} is not free, so the explorer is on {explorer.port}.")
    print(explorer.url, flush=True)
    notice("Press Ctrl-C to stop.")
    with TemporaryDirectory() as folder, suppress(KeyboardInterrupt):
        if not no_browser:
            open_in_browser(explorer.url, Path(folder))
        explorer.serve()


def open_in_browser(url: str, private_folder: Path) -> None:
    """Through a file that redirects, since other accounts can read a browser's command line."""
    import webbrowser
    from threading import Thread

    page = private_folder / "explorer.html"
    page.write_text(f'<!doctype html><meta http-equiv="refresh" content="0;url={url}">', "utf-8")
    # A browser that runs in the terminal would block until it is closed.
    Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
