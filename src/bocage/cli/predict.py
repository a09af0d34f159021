from pathlib import Path

from bocage.cli.console import working_on
from bocage.cli.options import (
    AS_FOUND,
    AS_NAMED,
    HERE,
    ClusterOptions,
    DisplayOptions,
    FileOptions,
    SavedModel,
)


def predict(
    model: SavedModel,
    file: str,
    /,
    *,
    output: Path | None = None,
    explain: bool = False,
    leaf: bool = False,
    allow_unknown: bool = False,
    display: DisplayOptions = AS_NAMED,
    reading: FileOptions = AS_FOUND,
    cluster: ClusterOptions = HERE,
) -> None:
    """
    Parameters
    ----------
    file
        CSV, TSV, Excel or Parquet, of any size; - is standard input. Or a folder or glob of Parquet files.
    output
        A .csv, .tsv, .parquet or .xlsx file. By default, CSV on standard output. On a cluster, a name
        without an ending is a folder, into which the workers write Parquet files.
    explain
        Add a column, reason, that says in a sentence why each row gets its prediction.
    leaf
        Add a column, leaf, with the number that `bocage rules` gives to each row's segment.
    allow_unknown
        Go on even if most of a column is missing or holds unknown levels, far beyond its share in training.
    """
    from bocage.cli.predictions import PredictionRequest
    from bocage.cli.source import open_source
    from bocage.data.files.writing import refuse_overwrite
    from bocage.study.base.style import style_for

    refuse_overwrite([output], [model, file])
    with working_on(model) as fitted:
        style = style_for(fitted, **display.style(fitted)) if explain else None
        with open_source([file], reading, cluster, [output]) as source:
            source.predict(fitted, file, output, PredictionRequest(style, leaf, allow_unknown))
