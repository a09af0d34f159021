from bocage.cli.console import emit, working
from bocage.cli.options import AS_NAMED, DisplayOptions, Json, Positive, SavedModel


def show(
    model: SavedModel,
    /,
    *,
    max_leaves: Positive = None,
    display: DisplayOptions = AS_NAMED,
    json: Json = False,
) -> None:
    """
    Parameters
    ----------
    max_leaves
        How many leaves to show before folding the rest: by default 20, or two per class if that is more.
    """
    from bocage.model.file import load_model
    from bocage.study.describe.description import describe

    with working():
        fitted = load_model(model)
        result = describe(fitted, max_leaves=max_leaves or "auto", **display.style(fitted))
    emit(result, json)
