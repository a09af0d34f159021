from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from bocage.cli.console import emit, notice, working_on
from bocage.cli.options import AS_FOUND, AS_NAMED, DisplayOptions, FileOptions, Json, SavedModel


def alternatives(
    model: SavedModel,
    file: str,
    /,
    *,
    count: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=100))] = 4,
    tolerance: Annotated[float | None, Parameter(validator=validators.Number(gte=0))] = None,
    max_rows: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 50_000,
    disputed: Path | None = None,
    save: Path | None = None,
    display: DisplayOptions = AS_NAMED,
    json: Json = False,
    reading: FileOptions = AS_FOUND,
) -> None:
    """
    Parameters
    ----------
    file
        The table to grow and judge them on, usually the training file.
    count
        The most trees to show besides the first.
    tolerance
        How much cross-validated skill a tree may lose. By default, one standard error and at least 2%.
    max_rows
        On a larger table, the trees are grown and judged on a sample of this size.
    disputed
        A file for the rows on which the trees disagree, with the answer of each.
    save
        A folder for the trees, as tree-1.bocage, tree-2.bocage and so on.
    """
    import polars as pl

    from bocage.cli.inputs import read_labelled
    from bocage.data.files.writing import refuse_overwrite, write_batches
    from bocage.engine.runtime.threads import ThreadBudget
    from bocage.model.file import save_model
    from bocage.study.stability.alternatives import alternatives as find_alternatives

    paths = [save / f"tree-{number + 1}.bocage" for number in range(count + 1)] if save else []
    refuse_overwrite([disputed, *paths], [model, file])
    with working_on(model) as fitted:
        style = display.style(fitted)
        table = read_labelled(fitted, file, reading)
        found = find_alternatives(fitted, table, count=count, tolerance=tolerance, max_rows=max_rows, **style)
        if disputed:
            rows = table[found.dispute.rows]
            threads = ThreadBudget()
            answers = [
                pl.Series(
                    f"{fitted.target.name}_tree_{number}",
                    tree.answers(tree.encode(rows, threads), threads).tolist(),
                )
                for number, tree in enumerate(found.models, 1)
            ]
            write_batches([rows.with_columns(answers)], disputed)
            notice(f"Wrote the disputed rows to {disputed}.")
        if save:
            save.mkdir(parents=True, exist_ok=True)
            for tree, path in zip(found.models, paths, strict=False):
                save_model(tree, path)
            notice(f"Saved the trees in {save}.")
    emit(found, json)
