from dataclasses import replace
from typing import Annotated

from cyclopts import Parameter, validators

from bocage.cli.console import emit, working_on
from bocage.cli.options import (
    AS_FOUND,
    AS_NAMED,
    ColumnList,
    DisplayOptions,
    FileOptions,
    Json,
    SavedModel,
    split_names,
)


def explain(
    model: SavedModel,
    file: str,
    /,
    *,
    row: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 1,
    fixed: ColumnList = (),
    label: str | None = None,
    display: DisplayOptions = AS_NAMED,
    json: Json = False,
    reading: FileOptions = AS_FOUND,
) -> None:
    """
    Parameters
    ----------
    file
        CSV, TSV, Excel or Parquet; - is standard input.
    row
        Which row: the first below the header is 1.
    fixed
        Columns that the smallest change may not touch.
    label
        The class to follow, and to aim the change at.
    """
    from bocage.cli.inputs import read_row
    from bocage.study.explain.explanation import explain as explain_rows

    with working_on(model) as fitted:
        style = display.style(fitted)
        cells = read_row(fitted, file, reading, row)
        found = explain_rows(fitted, cells, fixed=split_names(fixed), label=label, **style)
        explanation = replace(found, cases=(replace(found.cases[0], row=row),))
    emit(explanation, json)
