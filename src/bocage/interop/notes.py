"""What every export says of how its model was made."""

from bocage.model.model import Model
from bocage.model.record import score_in_view
from bocage.views.language.score_names import edit_lines
from bocage.views.language.wording import Wording


def notes_on(model: Model) -> list[str]:
    """Sentences in English, with no text of the user's in them, so that any comment can hold them."""
    return edit_lines(score_in_view(model.record), Wording())
