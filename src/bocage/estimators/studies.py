"""The studies that also take a Dask table. They know it only as RemoteRows, which it becomes here."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from bocage.data.partitioned import is_partitioned
from bocage.model.model import as_model
from bocage.study.describe.rules import rules as rank_rules
from bocage.study.evaluate import evaluation
from bocage.study.monitor import monitoring

_Study = TypeVar("_Study", bound=Callable[..., Any])


def remote_if_partitioned(table: Any) -> Any:
    if not is_partitioned(table):
        return table
    from bocage.cluster.studies import DaskRows

    return DaskRows(table)


def _taking_dask(study: _Study) -> _Study:
    @wraps(study)
    def run(*arguments: Any, **options: Any) -> Any:
        if any(map(is_partitioned, (*arguments[1:2], options.get("X")))):
            as_model(arguments[0] if arguments else options.get("model"), "Dask")
        if "X" in options:
            options["X"] = remote_if_partitioned(options["X"])
        elif len(arguments) > 1:
            arguments = (arguments[0], remote_if_partitioned(arguments[1]), *arguments[2:])
        return study(*arguments, **options)

    run.__module__ = __name__  # Where pickle looks for it.
    return cast(_Study, run)


evaluate = _taking_dask(evaluation.evaluate)
rules = _taking_dask(rank_rules)
monitor = _taking_dask(monitoring.monitor)
