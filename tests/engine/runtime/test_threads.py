import joblib
import pytest

from bocage.engine.runtime import threads


@pytest.mark.parametrize(("n_jobs", "size"), [(-1, 37), (-2, 36), (-50, 1), (3, 3), (None, 1)])
def test_every_core_means_those_that_joblib_finds_within_the_quota(n_jobs, size, monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 37)
    monkeypatch.setattr(threads, "_available_cores", threads._available_cores.__wrapped__)
    assert threads.ThreadBudget.of(n_jobs).size == size
