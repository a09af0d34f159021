import math

from bocage.views.language.wording import Wording
from bocage.views.table import Bars, Cell, Table
from bocage.views.text.grid import table_text


def test_print_shows_intervals_and_leaves_out_bars_and_small_type():
    words = Wording()
    table = Table(words, "Caption", ["A note."])
    table.add("name", ["a", Cell("b", note="small", indent=1)], "text")
    table.add("", map(Bars([10]).cell, [1, 10]), "bar")
    table.add("rows", ["1", "10"])
    table.add_intervals([(0, 2), (math.nan, math.nan)], words.count)
    assert table_text(table).split("\n") == [
        "Caption",
        "name  rows  95% interval",
        "a        1        0 to 2",
        "  b     10",
        "A note.",
    ]
    assert [column.page_head for column in table.columns] == ["Name", "", "Rows", None]
