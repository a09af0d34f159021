from pathlib import Path

from bocage.cli.console import emit, working_on
from bocage.cli.options import (
    AS_FOUND,
    AS_NAMED,
    HERE,
    ClusterOptions,
    DisplayOptions,
    FileOptions,
    Json,
    Positive,
    SavedModel,
    SqlDialect,
)


def rules(
    model: SavedModel,
    file: str | None = None,
    /,
    *,
    label: str | None = None,
    max_rules: Positive = None,
    output: Path | None = None,
    sql: SqlDialect = None,
    display: DisplayOptions = AS_NAMED,
    json: Json = False,
    reading: FileOptions = AS_FOUND,
    cluster: ClusterOptions = HERE,
) -> None:
    """
    Parameters
    ----------
    file
        Rows with their target, whose figures go beside the training ones; - is standard input.
    label
        The class whose rate ranks the rules. By default the second of two, or else each rule's answer.
    max_rules
        How many rules to print: by default 30, or two per class if that is more. JSON holds them all.
    output
        Also write every rule and its figures to a .csv, .tsv, .parquet or .xlsx file.
    """
    from bocage.cli.rule_files import check_dialect, write_rules
    from bocage.cli.source import open_source
    from bocage.data.files.writing import refuse_overwrite
    from bocage.study.describe.rules import rules as rank_rules

    check_dialect(sql, output, "--output")
    refuse_overwrite([output], [model, file])
    with working_on(model) as fitted:
        style = display.style(fitted)
        with open_source([file], reading, cluster) as source:
            rows = None if file is None else source.labelled(fitted, file)
            ranked = rank_rules(fitted, rows, label=label, max_rules=max_rules or "auto", **style)
    if output:
        write_rules(ranked, fitted, output, sql)
    emit(ranked, json)
