import numpy as np
import pytest
from drifting import drifting, fading

import bocage
from bocage import BoostingClassifier, ForestClassifier, TreeClassifier, TreeRegressor

TABLE = drifting()
EARLIER, LATER = TABLE[:5_000], TABLE[5_000:]


def test_a_fit_with_a_time_tells_how_the_rate_moved(tmp_path):
    model = TreeClassifier(ccp_alpha="cv").fit(TABLE, "y", time="t")
    model.save(tmp_path / "model.bocage")
    loaded = bocage.load(tmp_path / "model.bocage")
    moved = f"from {EARLIER['y'].mean():.1%} in the earlier periods to {LATER['y'].mean():.1%} in the last"
    for result in (bocage.describe(model), bocage.describe(loaded), bocage.evaluate(loaded, TABLE)):
        text = " ".join(str(result).split())
        assert moved in text
        assert "still ranks" in text
        assert "no better" not in text


@pytest.mark.parametrize(
    "model", [TreeClassifier(max_depth=1), ForestClassifier(n_estimators=20), BoostingClassifier(max_iter=5)]
)
def test_later_rows_can_be_ranked_well_at_the_wrong_level(model):
    result = bocage.evaluate(model.fit(EARLIER[["a", "y"]], "y"), LATER)
    assert result.scores["skill"].value < 0
    assert result.drift["ranks"]
    assert result.drift["before"][1] == pytest.approx(EARLIER["y"].mean(), abs=0.003)
    assert result.drift["after"][1] == pytest.approx(LATER["y"].mean())
    assert not bocage.evaluate(model, LATER.assign(a=1 - LATER["a"])).drift["ranks"]
    assert bocage.evaluate(model, drifting(seed=1)[:5_000]).drift is None


def test_the_report_does_not_call_a_tree_useless_that_ranks_later_rows(tmp_path):
    model = TreeClassifier(max_depth=1).fit(EARLIER, "y", time="t")
    bocage.report(model, EARLIER, test=LATER, path=tmp_path / "report.html", ensembles=False)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "still ranks" in page
    assert "Do not act on it" not in page


def test_pruning_keeps_a_question_that_ranks_although_its_answers_lose():
    model = TreeClassifier(ccp_alpha="cv").fit(fading(), "y", time="t")
    assert model.pruning_.cv_score[1] < 0
    assert model.get_n_leaves() == 2


@pytest.mark.slow
def test_no_random_walk_is_said_to_rank_another():
    ranks = []
    for seed in range(30):
        walks = np.random.default_rng(seed).normal(size=(600, 4)).cumsum(axis=0)
        model = TreeRegressor(ccp_alpha="cv").fit(walks[:, 1:], walks[:, 0], time=np.arange(600))
        ranks.append(model.model_.record.get("drift", {}).get("ranks", False))
    assert not any(ranks)
