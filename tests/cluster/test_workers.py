import operator
import os
import signal

import dask.dataframe as dd
import pytest
from clusters import COLUMNS, assert_same_model, partitioned, start_cluster, table
from distributed import Client, Worker
from sklearn.base import clone

from bocage import BocageError, BoostingRegressor, TreeRegressor
from bocage.cluster.boosting import fit
from bocage.cluster.runtime.relay import Relay
from bocage.cluster.runtime.workers import Job, Workers, add_parts
from bocage.engine.runtime.threads import watching

pytestmark = pytest.mark.slow


def at_second_step(action):
    steps = iter(range(1_000))
    return watching(lambda *_: lambda _: next(steps) == 1 and action())


def kill_a_worker(client, choose):
    os.kill(client.run(os.getpid)[choose(client.has_what())], signal.SIGKILL)


def fullest(held):
    return max(held, key=lambda address: len(held[address]))


@pytest.fixture
def round_by_round(monkeypatch):
    monkeypatch.setattr(fit, "_SECONDS_A_TASK", 0)


BOOSTER = BoostingRegressor(max_iter=5, max_depth=2, early_stopping=False)


@pytest.mark.usefixtures("round_by_round")
@pytest.mark.parametrize(
    ("model", "victim"),
    [(TreeRegressor(max_depth=4, ccp_alpha="cv"), fullest), (BOOSTER, min), (BOOSTER, max)],
    ids=["tree", "the coordinator of boosting", "another worker"],
)
def test_killing_a_worker_in_the_middle_of_a_fit_changes_nothing(client, model, victim):
    client.wait_for_workers(2)
    frame, before = table()[[*COLUMNS, "amount"]], set(client.run(os.getpid).values())
    with at_second_step(lambda: kill_a_worker(client, victim)):
        found = clone(model).fit(partitioned(frame, 7), "amount")
    assert_same_model(found, model.fit(frame, "amount"))
    client.wait_for_workers(2)
    assert len(before - set(client.run(os.getpid).values())) == 1


@pytest.mark.usefixtures("round_by_round")
def test_rows_that_lose_their_scores_catch_up_from_the_trees(client):
    def forget(dask_worker):
        blocks = [part for part in dask_worker.data.values() if getattr(part, "cache", None)]
        for block in blocks:
            block.cache = None
        return len(blocks)

    frame, forgotten = table()[[*COLUMNS, "amount"]], []
    with at_second_step(lambda: forgotten.extend(client.run(forget).values())):
        found = clone(BOOSTER).fit(partitioned(frame, 7), "amount")
    assert sum(forgotten) > 0
    assert_same_model(found, clone(BOOSTER).fit(frame, "amount"))


def test_a_sum_is_relayed_to_more_workers_than_any_one_asks():
    with start_cluster(7, processes=False, protocol="tcp://") as cluster, Client(cluster) as client:
        parts = [
            client.submit(pow, 2, place, workers=address)
            for place, address in enumerate(2 * list(client.nthreads()))
        ]
        with Relay(Workers(client), parts) as relay:
            assert relay.coordinate(operator.call, Job(operator.mul, add_parts, 3)) == 3 * (2**14 - 1)


@pytest.mark.usefixtures("round_by_round")
def test_boosting_outlives_workers_that_restart_on_the_same_ports():
    frame = table()[[*COLUMNS, "amount"]]
    with start_cluster(0, processes=False, protocol="tcp://") as cluster, Client(cluster) as client:
        workers = []

        async def start(ports):
            for port in ports:
                address = cluster.scheduler_address
                workers.append(
                    await Worker(address, host="127.0.0.1", port=port, nthreads=1, dashboard=False)
                )

        async def stop():
            while workers:
                await workers.pop().close()

        def restart():
            ports = [worker.port for worker in workers]
            client.sync(stop)
            client.sync(start, ports)

        client.sync(start, [0, 0])
        before = set(client.nthreads())
        try:
            with at_second_step(restart):
                found = clone(BOOSTER).fit(partitioned(frame, 7), "amount")
            assert set(client.nthreads()) == before
        finally:
            client.sync(stop)
    assert_same_model(found, clone(BOOSTER).fit(frame, "amount"))


@pytest.mark.usefixtures("round_by_round")
def test_boosting_leaves_nothing_on_the_workers_even_if_it_is_interrupted(client):
    def additions(dask_worker):
        return [name for name in (*dask_worker.handlers, *dask_worker.plugins) if "bocage" in name]

    def interrupt():
        assert all(client.run(additions).values())
        raise KeyboardInterrupt

    rows = partitioned(table()[[*COLUMNS, "amount"]], 4)
    with at_second_step(interrupt), pytest.raises(KeyboardInterrupt):
        clone(BOOSTER).fit(rows, "amount")
    clone(BOOSTER).fit(rows, "amount")
    assert not any(client.run(additions).values())


def test_losing_the_scheduler_in_the_middle_of_a_fit_is_explained(client):
    with (
        at_second_step(client.close),
        pytest.raises(BocageError, match=r"scheduler at tcp://.* is unreachable"),
    ):
        TreeRegressor(max_depth=4).fit(partitioned(table(), 2), "amount")


def test_a_dask_table_without_a_client_says_how_to_get_one():
    with pytest.raises(BocageError, match=r"distributed\.Client"):
        TreeRegressor().fit(dd.from_pandas(table(), npartitions=2), "amount")
