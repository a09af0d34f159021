from bocage.cli.console import emit, working_on
from bocage.cli.options import (
    AS_FOUND,
    AS_NAMED,
    HERE,
    ClusterOptions,
    Column,
    DisplayOptions,
    FileOptions,
    Json,
    SavedModel,
)


def evaluate(
    model: SavedModel,
    file: str,
    /,
    *,
    by: Column = None,
    label: str | None = None,
    display: DisplayOptions = AS_NAMED,
    json: Json = False,
    reading: FileOptions = AS_FOUND,
    cluster: ClusterOptions = HERE,
) -> None:
    """
    Parameters
    ----------
    file
        A table with the model's columns and its target.
    by
        Also show actual against predicted in each group of this column. Numbers are binned.
    label
        The class of interest. By default the second of two, or the commonest of many.
    """
    from bocage.cli.source import open_source
    from bocage.study.evaluate import evaluation

    with working_on(model) as fitted, open_source([file], reading, cluster) as source:
        rows = source.labelled(fitted, file, by)
        style = display.style(fitted, others=list(rows.columns))
        result = evaluation.evaluate(fitted, rows, by=by, label=label, **style)
    emit(result, json)
