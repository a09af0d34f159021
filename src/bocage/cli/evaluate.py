from bocage.cli.console import emit, naming_options, working_on
from bocage.cli.effect_options import EFFECT_FLAGS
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
    treatment_cost: float | None = None,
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
    treatment_cost
        For an effect tree, what treating one row costs. By default, that of its fit.
    """
    from bocage.cli.source import open_source
    from bocage.study.evaluate import evaluation

    with working_on(model) as fitted, open_source([file], reading, cluster) as source:
        rows = source.labelled(fitted, file, by)
        style = display.style(fitted, others=list(rows.columns))
        with naming_options(EFFECT_FLAGS):
            result = evaluation.evaluate(fitted, rows, by=by, label=label, cost=treatment_cost, **style)
    emit(result, json)
