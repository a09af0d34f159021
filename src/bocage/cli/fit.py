from dataclasses import replace
from typing import Annotated

from cyclopts import Parameter

from bocage.cli.cluster_options import HERE, ClusterOptions
from bocage.cli.column_options import EVERY_COLUMN, ColumnOptions
from bocage.cli.console import emit, naming_options, working
from bocage.cli.display_options import AS_NAMED, DisplayOptions
from bocage.cli.model_options import DEFAULT_MODEL, ModelOptions
from bocage.cli.options import AS_FOUND, COLUMNS, SCORING, FileOptions, Json, Share
from bocage.cli.output_options import NO_FILES, OutputOptions
from bocage.errors import BocageError


def fit(
    file: str,
    /,
    *,
    target: Annotated[str, Parameter(metavar="COLUMN", group=COLUMNS)],
    columns: ColumnOptions = EVERY_COLUMN,
    outputs: OutputOptions = NO_FILES,
    settings: ModelOptions = DEFAULT_MODEL,
    test: Annotated[str | None, Parameter(metavar="FILE", group=SCORING)] = None,
    holdout: Annotated[Share, Parameter(group=SCORING)] = None,
    display: DisplayOptions = AS_NAMED,
    json: Json = False,
    reading: FileOptions = AS_FOUND,
    cluster: ClusterOptions = HERE,
) -> None:
    """
    Parameters
    ----------
    file
        CSV, TSV, Excel or Parquet; - is standard input. A folder or glob of Parquet files is learnt on Dask.
    target
        The column to predict.
    test
        Another file, to score the tree on.
    holdout
        A share of the rows, such as 0.25, to set aside and score the tree on.
    """
    if test and holdout:
        raise BocageError("Give --test or --holdout, not both.")
    if columns.exposure and settings.criterion not in (None, "poisson"):
        raise BocageError("--exposure makes the target a count, which needs --criterion poisson.")
    request = columns.request(target, outputs.by)
    parameters = settings.parameters()

    from bocage.cli.delivery import check_outputs, deliver
    from bocage.cli.inputs import read_with_groups
    from bocage.cli.training import prepare
    from bocage.engine.runtime.threads import ThreadBudget
    from bocage.learn.fitting import fit_model

    check_outputs(outputs, settings.model, inputs=[file, test])
    with working(), naming_options(settings.options()):
        if cluster.serves(file, reading):
            if outputs.report:
                raise BocageError("--report needs the rows on one machine. Leave it out, or fit a sample.")
            from bocage.cli.folders import fit_folder, working_on

            with working_on(cluster, [file, test], outputs.paths) as workers:
                fitted, score = fit_folder(workers, file, request, settings.model, parameters, test, holdout)
            description = deliver(fitted, None, None, outputs, display.style(fitted))
            if score:
                description = replace(description, scores=(*description.scores, score))
        else:
            training = prepare(
                file, reading, request, holdout, settings.seed, ThreadBudget.of(settings.threads or -1)
            )
            if settings.objective and training.data.target.classes is None:
                raise BocageError("--objective is for classes, and this target is a number. Leave it out.")
            style = display.style_for(training.frame.columns)
            parameters["categorical_features"] = training.categorical or None
            fitted = fit_model(settings.model, training.data, parameters, validate=True)
            fitted = fitted.with_facts(**training.record)
            held_out = read_with_groups(fitted, test, reading, outputs.by) if test else training.held_out
            description = deliver(fitted, training.frame, held_out, outputs, style)
    facts = {key: fitted.record[key] for key in ("identifiers", "leaks", "cluster") if key in fitted.record}
    emit(description, json, **facts)
