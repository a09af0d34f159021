"""The fixed words of the page, by the names that its templates and scripts use."""

from bocage.apps.explorer.sources import HELD_OUT_SHARE
from bocage.views.language.wording import Wording


def labels(words: Wording) -> dict[str, str]:
    return _page(words) | _growth(words) | _plane(words) | _table(words) | _node(words)


def _page(words: Wording) -> dict[str, str]:
    return {
        "explorer": words.say("Explorer"),
        "undo": words.say("Undo"),
        "redo": words.say("Redo"),
        "start_over": words.say("Start over"),
        "started_over": words.say("This is the starting tree again. Undo brings your work back."),
        "zoom_in": words.say("Zoom in"),
        "zoom_out": words.say("Zoom out"),
        "fit": words.say("Fit"),
        "keyboard": words.say("Keys"),
        "close": words.say("Close"),
        "anywhere": words.say("Anywhere"),
        "page_keys": words.say("Tab goes to the next control. Ctrl-Z undoes, and Ctrl-Shift-Z redoes."),
        "in_tree": words.say("In the tree"),
        "tree_keys": words.say("Arrows go from node to node, Enter chooses one, and Space folds it."),
        "threshold_keys": words.say("Enter applies what you typed, Escape drops it, and ↑ and ↓ step it."),
        "edits_dropped": words.say("The tree was grown afresh, without your edits. Undo brings them back."),
        "failed": words.say("That is beyond what the explorer can do."),
        "offline": words.say("The explorer has stopped. Run bocage explore again."),
        "work_is_saved": words.say("Your work until it stopped is saved, and the new address will show it."),
        "retry": words.say("Try again"),
    }


def _growth(words: Wording) -> dict[str, str]:
    return {
        "depth": words.say("Depth"),
        "unlimited": words.say("no limit"),
        "min_leaf": words.say("Fewest rows per leaf"),
        "criterion": words.say("Criterion"),
        "entropy": words.say("entropy"),
        "squared_error": words.say("squared error"),
        "absolute_error": words.say("absolute error"),
        "prune": words.say("Leaves kept"),
        "by_cv": words.say("Prune by cross-validation"),
        "resample": words.say("Resample"),
        "next_tree": words.say("Next tree"),
        "all_rows": words.say("All rows"),
        "forest": words.say("Forest"),
        "search": words.say("How the tree is grown"),
        "opened": words.say("Opened"),
        "opened_help": words.say("The tree that was opened with --open."),
        "refined": words.say("Refined"),
        "refined_help": words.say("The default tree: it looks ahead, and smooths its estimates."),
        "greedy": words.say("Greedy"),
        "greedy_help": words.say("Plain CART: each node asks whatever gains most at once."),
        "pairs": words.say("Two-column questions"),
        "pairs_help": words.say("Also ask about ratios and weighted sums of two number columns."),
        "slanted": words.say("Slanted cuts"),
    }


def _plane(words: Wording) -> dict[str, str]:
    return {
        "presets": words.say("Examples"),
        "tools": words.say("What a click does"),
        "blue": words.say("Blue"),
        "red": words.say("Red"),
        "add": words.say("Add"),
        "erase": words.say("Erase"),
        "inspect": words.say("Inspect"),
        "how": words.say("Click to add, drag to move, right-click to erase."),
        "how_by_touch": words.say("Tap to add. To move a point, tap it and then drag it."),
        "on_point": words.say("On a point"),
        "point_keys": words.say(
            "Arrows move it, N goes to the next, and Delete erases it. 1 to 4 pick a tool, and Enter uses it."
        ),
        "last_point": words.say("A tree needs at least one point."),
        "full": words.say("The plane is full. Erase a point first."),
    }


def _table(words: Wording) -> dict[str, str]:
    return {
        "across": words.say("Across"),
        "up": words.say("Up"),
        "no_axis": words.say("the target"),
        "columns": words.say("Columns"),
        "find_column": words.say("Find a column"),
        "all_columns": words.say("Tick all"),
        "no_columns": words.say("Untick all"),
        "apply": words.say("Grow from these columns"),
        "holdout": words.say("Hold out {share}", share=words.percent(HELD_OUT_SHARE, 0)),
        "no_holdout": words.say("Hold rows out before you edit, to check each node on them."),
        "follow": words.say("Follow"),
        "every_class": words.say("every class"),
        "costs": words.say("Costs"),
        "costs_help": words.say("What each error costs. Every leaf then gives its cheapest answer."),
        "actual": words.say("really"),
        "answered": words.say("answered"),
        "no_costs": words.say("Reset the costs"),
        "bad_cost": words.say("A cost is a number of zero or more, and some error must cost something."),
        "unreadable_cost": words.say(
            "Write a number in this way: {example}.", example=words.fixed(1234.5, 1)
        ),
        "download": words.say("Download"),
        "get_model": words.say("Model"),
        "get_report": words.say("Report"),
        "get_sql": "SQL",
        "get_python": "Python",
        "get_svg": words.say("Picture"),
        "get_png": words.say("Picture"),
    }


def _node(words: Wording) -> dict[str, str]:
    return {
        "node": words.say("Chosen node"),
        "parent": words.say("Parent"),
        "collapse": words.say("Collapse"),
        "collapse_help": words.say("Make this node a leaf."),
        "split": words.say("Split once"),
        "split_help": words.say("Give this leaf its best question, even past the limit on depth."),
        "regrow": words.say("Regrow"),
        "regrow_help": words.say("Grow greedily from this node, within the limits that are set."),
        "list_all": words.say("list all"),
        "list_few": words.say("shorten"),
        "rivals": words.say("Questions that it could ask"),
        "threshold": words.say("Threshold"),
        "levels": words.say("Click a level to move it"),
        "find_level": words.say("Find a level"),
        "more_levels": words.say("Type a name to find the levels that are not listed."),
        "move_left": words.say("move it left"),
        "move_right": words.say("move it right"),
        "only": words.say("only"),
        "only_help": words.say("Send every other level to the other side."),
        "missing": words.say("Missing values"),
        "left": words.say("Left"),
        "right": words.say("Right"),
        "alone": words.say("Alone"),
    }
