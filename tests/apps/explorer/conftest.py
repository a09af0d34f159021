from contextlib import contextmanager
from threading import Thread

import pytest
from support import FEATURES, mixed_table

from bocage.apps.explorer.server import Explorer
from bocage.apps.explorer.session import Session
from bocage.apps.explorer.sources import TableSource
from bocage.data.dataset import learn_dataset
from bocage.engine.runtime.threads import ThreadBudget


@contextmanager
def running(session, port=0):
    session.warm_up()  # As the command does: a page would give up during the first compile.
    explorer = Explorer(session, port)
    thread = Thread(target=explorer.serve)
    thread.start()
    try:
        yield explorer
    finally:
        explorer.stop()
        thread.join()


def session_on(frame, target, test=None, lang="en", **roles):
    classify = not frame[target].dtype.is_float()
    data = learn_dataset(frame, target, classify=classify, threads=ThreadBudget(), **roles)
    return Session(TableSource("sales.csv", data, frame, test), lang)


@pytest.fixture(scope="session")
def serve():
    return running


@pytest.fixture(scope="session")
def on_table():
    return session_on


@pytest.fixture(scope="session")
def sales():
    return mixed_table().select(*FEATURES, "bought")


@pytest.fixture(scope="session")
def plane():
    return Session(None)


@pytest.fixture(scope="module")
def plane_server(plane):
    with running(plane) as explorer:
        yield explorer
