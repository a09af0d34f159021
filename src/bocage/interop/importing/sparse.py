"""XGBoost reads a cell that a sparse matrix lacks as missing, where Bocage reads it as zero.

Nothing in its model says which kind of table it was fitted on, so only `X` can settle that. Where
neither `X` nor the trees show a sparse one, the converted model is for dense tables alone.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data.frames import Frame
from bocage.interop.importing.foreign import Draft, refusal

#: To part present cells from missing ones, XGBoost cuts this far beyond a bound on the values.
_MARGINS = (1e-5, 1e-6)
#: Where its exact method does so in a column of ones.
_BELOW_ONE = 1 - np.float32(1 + 1e-6)


def _strays(draft: Draft) -> NDArray[np.bool_]:
    """The splits that send zero one way, and missing values the other."""
    zero_left = draft.threshold >= 0
    for node, (unseen_left, codes) in draft.level_splits.items():
        zero_left[node] = unseen_left != (0 in codes)
    return (draft.left >= 0) & (zero_left != draft.missing_left)


def tells_zero_from_missing(drafts: Sequence[Draft]) -> bool:
    return any(_strays(draft).any() for draft in drafts)


def _asks_presence(draft: Draft) -> NDArray[np.bool_]:
    """The splits beyond every value, as far as they can be told: in a column of whole numbers."""
    with np.errstate(over="ignore", invalid="ignore"):
        cuts = np.nextafter(draft.threshold, np.inf).astype(np.float32)
        whole = np.round(cuts)
        above = np.any([cuts == whole + np.float32(margin) for margin in _MARGINS], axis=0)
    beyond = (above & (cuts != whole)) | (cuts == _BELOW_ONE) | np.isinf(cuts)
    return (draft.left >= 0) & beyond


def refuse_if_maybe_sparse(model: Any, drafts: Sequence[Draft]) -> None:
    """Without gaps in training, every split has the same side for them, and none asks only for presence."""
    sides = {side for draft in drafts for side in draft.missing_left[draft.left >= 0].tolist()}
    saw_gaps = len(sides) > 1 or any(_asks_presence(draft).any() for draft in drafts)
    if saw_gaps and tells_zero_from_missing(drafts):
        raise refusal(
            model,
            "it does not record whether its missing values were NaN or the zeros of a sparse matrix. Pass "
            "the table that it was fitted on: convert(model, X)",
        )


def with_zero_as_missing(model: Any, drafts: Sequence[Draft], table: Frame) -> list[Draft]:
    """For a model of this sparse matrix. Its columns of 0 and 1 are then cut at one half."""
    is_indicator = np.array([np.isin(table.series(at), (0, 1)).all() for at in range(table.n_columns)])
    for draft in drafts:
        # A cut among greater values shows that these rows are not all there is.
        is_indicator[draft.column[(draft.left >= 0) & (draft.threshold > 2.5)]] = False
    return [_recut(model, draft, is_indicator) for draft in drafts]


def _recut(model: Any, draft: Draft, is_indicator: NDArray[np.bool_]) -> Draft:
    strays = _strays(draft)
    if (lost := strays & ~(_asks_presence(draft) & is_indicator[draft.column])).any():
        raise refusal(
            model,
            f"in a sparse matrix it reads zero as missing, which takes zero out of its interval in column "
            f"{draft.column[lost][0]}. Fit it on a dense table, as OneHotEncoder(sparse_output=False) gives",
        )
    swapped = strays & ~draft.missing_left
    return replace(
        draft,
        left=np.where(swapped, draft.right, draft.left),
        right=np.where(swapped, draft.left, draft.right),
        threshold=np.where(strays, 0.5, draft.threshold),
        missing_left=draft.missing_left | strays,
    )
