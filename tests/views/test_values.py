import pytest
from support import FEATURES, mixed_table

import bocage
from bocage import BoostingRegressor


@pytest.mark.parametrize(
    ("lang", "title", "baseline"),
    [
        ("en", "0.9 quantile of amount", "always the 0.9 quantile"),
        ("fr", "Quantile 0,9 de amount", "toujours le quantile 0,9"),
    ],
)
def test_a_quantile_is_not_called_a_mean(lang, title, baseline):
    table = mixed_table().select(*FEATURES, "amount")
    model = BoostingRegressor(loss="quantile", quantile=0.9, random_state=0).fit(table, "amount")
    assert repr(bocage.regions(model, "age", X=table, lang=lang)).startswith(title)
    assert baseline in repr(bocage.describe(model, lang=lang))
