import socket
from dataclasses import replace

import httpx
import msgspec
import pytest

from bocage.apps.explorer.downloads import DOWNLOADS
from bocage.apps.explorer.server import MOST_BYTES
from bocage.apps.explorer.state import MOST_POINTS


@pytest.fixture(scope="module")
def plane_server(start_server, plane, tmp_path_factory):
    """One for all of these tests, since none saves any work."""
    with start_server(plane, tmp_path_factory.mktemp("work")) as explorer:
        yield explorer


@pytest.fixture(scope="module")
def client(plane_server):
    address, secret = f"http://127.0.0.1:{plane_server.port}", {"token": plane_server.secret}
    with httpx.Client(base_url=address, params=secret, trust_env=False) as client:
        yield client


@pytest.fixture
def state(plane):
    return msgspec.to_builtins(plane.starts["tie"])


def test_it_listens_on_loopback_and_leaves_a_busy_port_alone(serve, plane):
    with socket.create_server(("127.0.0.1", 0)) as busy, serve(plane, busy.getsockname()[1]) as explorer:
        assert explorer.socket.getsockname() == ("127.0.0.1", explorer.port) != busy.getsockname()
        assert httpx.get(explorer.url, trust_env=False).status_code == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Origin": "http://127.0.0.1:{port}"}, 200),
        ({"Host": "localhost:{port}", "Origin": "http://localhost:{port}"}, 200),
        ({"Host": "example.test:{port}"}, 403),
        ({"Host": "example.test:{port}", "Origin": "http://example.test:{port}"}, 403),
        ({"Host": "127.0.0.1:1"}, 403),
        ({"Origin": "http://example.test"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_it_answers_only_its_own_host_and_origin(client, plane_server, state, headers, status):
    headers = {name: value.format(port=plane_server.port) for name, value in headers.items()}
    assert client.get("/", headers=headers).status_code == status
    assert client.post("/view", json=state, headers=headers).status_code == status


@pytest.mark.parametrize("query", ["", "?token=", "?token=é", "?token={most}"])
def test_only_the_script_and_the_styles_need_no_secret(plane_server, state, query):
    query = query.format(most=plane_server.secret[:-1])
    with httpx.Client(base_url=f"http://127.0.0.1:{plane_server.port}", trust_env=False) as stranger:
        replies = [stranger.get(f"/{query}")]
        replies += [
            stranger.post(f"/{path}{query}", json=state) for path in ("view", "load", "save", *DOWNLOADS)
        ]
        assert {(reply.status_code, reply.text[:22]) for reply in replies} == {
            (403, "Open the whole address")
        }
        assert stranger.get("/explorer.js").status_code == 200


def test_the_secret_is_not_put_where_other_ports_would_get_it(client):
    headers = client.get("/").headers
    assert ("set-cookie" in headers, headers["referrer-policy"]) == (False, "same-origin")


def test_a_large_request_is_refused_whether_or_not_it_declares_its_size(client, plane):
    body = msgspec.json.encode(replace(plane.starts["tie"], chosen="L"))
    assert client.post("/view", content=body.ljust(MOST_BYTES)).status_code == 200
    assert client.post("/view", content=body.ljust(MOST_BYTES + 1)).status_code == 413
    assert client.post("/view", content=iter([body, b" " * MOST_BYTES])).status_code == 413


@pytest.mark.parametrize("path", ["/server.py", "/main.js", "/explorer.js/%2e%2e/page.html"])
def test_no_file_is_served_by_name(client, path):
    assert client.get(path).status_code == 404


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"sample": {"preset": "spiral", "points": [[1, 1, 0]]}}, "preset must be one of"),
        ({"sample": {"preset": "own"}}, "at least one point"),
        ({"sample": {"preset": "own", "points": [[1, 1, 2]]}}, "beyond what"),
        ({"sample": {"preset": "own", "points": [[1, 1, 0]] * (MOST_POINTS + 1)}}, "beyond what"),
        ({"controls": {"criterion": "poisson"}}, "criterion must be"),
        ({"controls": {"criterion": "gini", "max_depth": 0}}, "beyond what"),
        ({"controls": {"criterion": "gini", "prune": 0}}, "beyond what"),
        ({"controls": {"criterion": "gini", "resample": -1}}, "beyond what"),
        ({"edits": [{"kind": "collapse", "path": "LLL"}]}, "no longer in the tree"),
        ({"edits": [{"kind": "cut", "threshold": 99}]}, "the same way"),
        ({"edits": [{"kind": "ask", "column": 7}]}, "cannot separate"),
        ({"edits": [{"kind": "levels", "left": [0]}]}, "another question"),
        ({"edits": [{"kind": "cut", "path": "L"}]}, "is a leaf"),
        ({"controls": {"criterion": "gini", "search": "opened", "prune": "cv"}}, "No model was opened"),
        ({"costs": [[0, 1]]}, "A cost is"),
    ],
)
def test_a_bad_request_gets_a_sentence(client, state, changes, cause):
    reply = client.post("/view", json=state | changes)
    assert reply.status_code == 400
    assert cause in reply.text


def test_the_plane_has_nothing_to_download(client, state):
    assert "need a table" in client.post("/model", json=state).text
