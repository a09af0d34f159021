from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

from bocage.cli.console import emit, naming_options, working_on
from bocage.cli.options import AS_NAMED, NO_EXTRAS, DisplayOptions, Extras, Json, Positive, SavedModel
from bocage.errors import flag


def show(
    model: SavedModel,
    /,
    *,
    max_leaves: Positive = None,
    extras: Annotated[Extras, Parameter(name="*")] = NO_EXTRAS,
    display: DisplayOptions = AS_NAMED,
    json: Json = False,
) -> None:
    """
    Parameters
    ----------
    max_leaves
        How many leaves to show before folding the rest: by default 20, or two per class if that is more.
    """
    from bocage.study.describe.description import describe

    with working_on(model) as fitted, naming_options({name: flag(name) for name in asdict(extras)}):
        result = describe(fitted, max_leaves=max_leaves or "auto", **asdict(extras), **display.style(fitted))
    emit(result, json)
