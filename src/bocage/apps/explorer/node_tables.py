"""What a node and its two branches show in the training rows, beside what they show in held-out ones."""

from typing import Any, NamedTuple

import numpy as np

from bocage.apps.explorer.live_tree import LiveTree, rows_at
from bocage.model.conditions import branches
from bocage.study.base.rows import Rows
from bocage.task.moments import Moments
from bocage.views.drawing.colour_scale import ColourScale
from bocage.views.language.phrases import phrase
from bocage.views.language.values import weight_format
from bocage.views.language.wording import capital

_MOST_LISTED = 3


class _Observation(NamedTuple):
    """A node in one set of rows."""

    #: None if no row reaches it.
    moments: Moments | None
    n_rows: int
    #: Those of the whole set.
    all_rows: int


class NodeTables:
    """Tables with a column for the training rows, and one for any that are `held_out`."""

    def __init__(self, live: LiveTree, held_out: Rows | None, answers: ColourScale) -> None:
        self.live, self.held_out, self.answers, self.words = live, held_out, answers, answers.words
        self.task = live.model.task

    def _observed(self, node: int) -> list[_Observation]:
        model = self.live.model
        if model.observed is None:
            found = [self._measured(Rows(model, self.live.data), node)]
        else:
            rows = model.observed.rows
            found = [_Observation(model.observed.take([node]), int(rows[node]), int(rows[0]))]
        return found + ([self._measured(self.held_out, node)] if self.held_out else [])

    def _measured(self, rows: Rows, node: int) -> _Observation:
        data = rows.data.without_features().take(rows_at(rows, node))
        moments = self.task.moments(data, np.zeros(data.n_rows, np.intp), 1) if data.n_rows else None
        return _Observation(moments, data.n_rows, rows.data.n_rows)

    def table(self, node: int) -> list[dict[str, Any]]:
        """Lines of a name and its cells. A cell is a figure and a note on it."""
        words, values, task = self.words, self.answers.format, self.task
        observed = self._observed(node)
        counts = [
            [words.count(one.n_rows), words.percent(one.n_rows / one.all_rows, 0) if node else ""]
            for one in observed
        ]
        lines: list[dict[str, Any]] = [{"name": capital(words.say("rows")), "cells": counts}]
        if self.live.data.weight is not None:
            weight = weight_format(float(self.live.data.weights.sum()), words)
            cells = [[weight(float(one.moments.weight[0]) if one.moments else 0.0), ""] for one in observed]
            lines.append({"name": capital(values.weight_name()), "cells": cells})
        followed = self._followed(node)
        for output in task.shown_outputs:
            label = task.label(output)
            lines.append(
                {
                    "name": capital(values.name()) if label is None else words.label(label),
                    "colour": self._colour(output),
                    "followed": output == followed,
                    "cells": [self._value(one, output, with_interval=output == followed) for one in observed],
                }
            )
        return lines

    def _colour(self, output: int) -> str | None:
        """None unless the tree has a colour for this class, as it has not among many if one is followed."""
        answers = self.answers
        if answers.by_class or len(answers.classes) == 2:
            return answers.colour(np.eye(self.task.n_outputs)[output])
        return None

    def _followed(self, node: int) -> int:
        return int(self.task.followed(self.live.model.tree.value[node]))

    def _value(self, observed: _Observation, output: int, *, with_interval: bool) -> list[str]:
        if observed.moments is None:
            return ["–", ""]
        value, low, high = (float(one[0]) for one in self.task.interval(observed.moments.of_output(output)))
        values = self.answers.format
        return [values(value), values.between(low, high) if with_interval and not np.isnan(low) else ""]

    def branches(self, node: int, path: str) -> list[dict[str, Any]]:
        """The same for the two children, with one figure each."""
        model, words = self.live.model, self.words
        if not (children := model.tree.children(node)):
            return []
        output = self._followed(node)
        return [
            {
                "path": path + step,
                "name": phrase(condition, words, _MOST_LISTED),
                "cells": [
                    [self._value(one, output, with_interval=False)[0], words.rows(one.n_rows)]
                    for one in self._observed(child)
                ],
            }
            for step, child, condition in zip(
                "LR", children, branches(model.tree, model.schema, node), strict=True
            )
        ]

    def measure_name(self, node: int) -> str:
        """What the figures of `branches` and of levels are."""
        return self.answers.format.full_name(self.task.label(self._followed(node)))
