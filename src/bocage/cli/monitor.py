from pathlib import Path

from bocage.cli.console import emit, notice, working_on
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

_ALERTED = 1


def monitor(
    model: SavedModel,
    file: str,
    /,
    *,
    by: Column = None,
    label: str | None = None,
    report: Path | None = None,
    fail_on_alert: bool = False,
    display: DisplayOptions = AS_NAMED,
    json: Json = False,
    reading: FileOptions = AS_FOUND,
    cluster: ClusterOptions = HERE,
) -> int:
    """
    Parameters
    ----------
    file
        New rows, of any number, with the columns that the model asks about. If it has the target, outcomes
        are compared too.
    by
        Also compare each period of this date, or each value of this column.
    label
        The class whose rate is shown. By default the one that the model follows, or the commonest of many.
    report
        Also write the comparison as an HTML page.
    fail_on_alert
        Exit with status 1 if there is any alert.
    """
    from bocage.apps.report.writing import check_destination
    from bocage.cli.source import open_source
    from bocage.data.files.writing import refuse_overwrite
    from bocage.study.base.style import style_for
    from bocage.study.monitor.monitoring import monitor_counts

    refuse_overwrite([report], [model, file])
    if report:
        check_destination(report)
    with working_on(model) as fitted:
        fitted.task.focus(label)  # Refuses an unknown class before any row is read.
        style = style_for(fitted, use="monitor", **display.style(fitted, others=[by] if by else []))
        with open_source([file], reading, cluster, [report]) as source:
            request, counts = source.count_for_monitoring(fitted, file, by)
        result = monitor_counts(request.reference, counts, label, style)
    if report:
        notice(f"Wrote the report to {result.to_html(report)}.")
    emit(result, json)
    return _ALERTED if fail_on_alert and result.alerts else 0
