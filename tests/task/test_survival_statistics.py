import numpy as np
import pytest
from lifetimes import harrell, kaplan_meier, patients
from scipy.optimize import minimize

from bocage.data.dataset import learn_dataset
from bocage.engine.runtime.threads import ThreadBudget
from bocage.task.hazards import ProportionalHazards
from bocage.task.intervals import share_interval
from bocage.task.kaplan_meier import KaplanMeier
from bocage.task.scorer import Scorer
from bocage.task.survival_scores import concordance


def read(rows, **roles):
    return learn_dataset(rows, "days", classify=False, threads=ThreadBudget(), event="died", **roles)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_risks", [1, 7, 200])
def test_the_curve_and_the_concordance_equal_their_definitions(weighted, n_risks):
    rows, random = patients(200), np.random.default_rng(1)
    weight, risk = random.uniform(0.2, 3, 200) if weighted else None, random.integers(0, n_risks, 200)
    data = read(rows, sample_weight=weight)
    table = KaplanMeier(data)
    assert table.survival == pytest.approx(kaplan_meier(rows.days, rows.died, table.times, weight))
    assert concordance(Scorer(data), risk).value == pytest.approx(harrell(rows.days, rows.died, risk, weight))


def test_rows_of_different_folds_make_no_pair():
    rows, fold = patients(100), np.arange(100) % 2
    within = concordance(Scorer(read(rows)), rows.age.to_numpy(), fold)
    assert concordance(Scorer(read(rows)), rows.age.to_numpy() + 100 * fold, fold) == within


def test_the_band_has_greenwoods_variance():
    table = KaplanMeier(read(patients(150)))
    kept = (table.survival > 0) & (table.survival < 1)
    share, failed, at_risk = table.survival[kept], table.failed[kept], table.at_risk[kept]
    variance = share**2 * np.cumsum(failed / at_risk / (at_risk - failed))
    expected = share_interval(share, share * (1 - share) / variance)
    assert np.array(table.band())[:, kept] == pytest.approx(np.array(expected))


def test_a_curve_is_not_certain_before_its_first_event():
    table = KaplanMeier(read(patients(30).assign(days=10)))
    assert table.at(table.band().low, 5) == pytest.approx(share_interval(1, 30).low)


def test_copies_within_a_group_narrow_no_interval():
    rows = patients(150)
    once = read(rows)
    thrice = read(rows.loc[rows.index.repeat(3)].reset_index(), groups="index")
    bands, errors = [], []
    for data in (once, thrice):
        table, is_old = KaplanMeier(data), data.matrix.columns[0] > 60
        bands.append(np.array(table.band()))
        errors.append(ProportionalHazards(table, is_old.astype(int), 2).error(np.array([False, True])))
    assert bands[1] == pytest.approx(bands[0], abs=0.01)
    assert errors[1] == pytest.approx(errors[0], rel=0.15)


def test_hazard_ratios_are_those_of_coxs_model():
    rows = patients(300, whole=False)
    group = ((rows.age > 60) * (1 + (rows.stage > 2))).to_numpy()
    at_risk = rows.days.to_numpy() >= rows.days[rows.died].to_numpy()[:, None]

    def partial_loss(logs):
        scores = np.append(0, logs)[group]
        return np.log(at_risk @ np.exp(scores)).sum() - scores[rows.died].sum()

    ratios = ProportionalHazards(KaplanMeier(read(rows)), group, 3).ratios
    assert ratios[1:] / ratios[0] == pytest.approx(np.exp(minimize(partial_loss, [0, 0]).x), rel=0.02)


def test_heavy_ties_do_not_hide_a_hazard_ratio():
    rows = patients(6_000, ratios=(1, 2, 2))
    rows = rows[rows.died | (rows.days > 120)].assign(days=lambda rows: np.ceil(rows.days.clip(0, 121) / 30))
    fine = patients(6_000, ratios=(1, 2, 2)).loc[rows.index]
    found = [
        ProportionalHazards(KaplanMeier(read(one)), (one.age > 60).to_numpy(int), 2).ratios
        for one in (rows, fine)
    ]
    assert found[0] == pytest.approx(found[1], rel=0.03)
