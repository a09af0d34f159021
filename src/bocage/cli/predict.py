from pathlib import Path

from bocage.cli.cluster_options import HERE, ClusterOptions
from bocage.cli.console import working
from bocage.cli.display_options import AS_NAMED, DisplayOptions
from bocage.cli.options import AS_FOUND, FileOptions, SavedModel


def predict(
    model: SavedModel,
    file: str,
    /,
    *,
    output: Path | None = None,
    explain: bool = False,
    leaf: bool = False,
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
    """
    from bocage.cli.predictions import predicted_batches, reasons_in
    from bocage.data.files.writing import refuse_overwrite, write_batches
    from bocage.model.file import load_model
    from bocage.study.base.result import Style

    refuse_overwrite([output], [model, file])
    with working():
        fitted = load_model(model)
        style = Style(**display.style(fitted)) if explain else None
        if cluster.serves(file, reading):
            from bocage.cli.folders import predict_folder, working_on

            with working_on(cluster, [file], [output]) as workers:
                predict_folder(workers, fitted, file, output, style, leaf)
            return
        reasons = reasons_in(fitted, style) if style else None
        write_batches(predicted_batches(fitted, file, reading, reasons, leaf), output)
