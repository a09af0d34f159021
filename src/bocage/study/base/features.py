"""Rows without a target, read as a model reads them."""

from dataclasses import replace
from typing import Any

import numpy as np

from bocage.data.frames import open_frame
from bocage.data.schema import Target
from bocage.model.model import as_model
from bocage.study.base.rows import Rows, bind, threads_for
from bocage.task.numbers import Mean


def bind_features(model: Any, table: Any, **roles: Any) -> Rows:
    """As `bind`, with zeros for a target. Only the roles that are named, if only as None, are read."""
    fitted, frame = as_model(model), open_frame(table)
    reader = replace(
        fitted,
        task=Mean(Target(fitted.target.name)),
        roles={role: name for role, name in fitted.roles.items() if role in roles},
        settings={"n_jobs": threads_for(model).size},
    )
    rows = bind(reader, frame, np.zeros(frame.n_rows), **roles)
    return Rows(
        replace(fitted, schema=rows.model.schema, trees=rows.model.trees, sizes=rows.model.sizes), rows.data
    )
