"""What browser tests share: a Firefox to drive, and a check that a tree can be read."""

import json
import re
import subprocess
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

#: The texts of a page's tree that are under 11 px, outside their container, or wider than their own box.
ILLEGIBLE = """[...document.querySelectorAll(".tree text")].filter((text) => {
    const [own, room] = [text, text.closest(".tree").parentNode].map((one) => one.getBoundingClientRect());
    const box = text.parentNode.querySelector(":scope > rect")?.getBoundingClientRect() ?? room;
    const size = text.getAttribute("font-size") * text.getScreenCTM().a;
    const leaves = (around) => own.left < around.left - 1 || own.right > around.right + 1;
    return size < 10.99 || leaves(room) || leaves(box);
}).map((text) => text.textContent)"""

_PATIENCE = 120
#: WebDriver's codes for the keys that have no character.
_KEYS = {"Enter": "\ue007", "ArrowRight": "\ue014", "ArrowDown": "\ue015"}


class Firefox:
    """One tab, over WebDriver BiDi. Playwright drives only a build of Firefox that it downloads itself."""

    def __init__(self, socket):
        self._socket, self._ids = socket, count()
        #: What pages threw, or logged as errors.
        self.errors = []
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._tab = self._send("browsingContext.create", type="tab")["context"]

    def _send(self, method, **params):
        number = next(self._ids)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(_PATIENCE))).get("id") != number:
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def visit(self, url, width=1280, height=800):
        size = {"width": width, "height": height}
        self._send("browsingContext.setViewport", context=self._tab, viewport=size)
        self._send("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def evaluate(self, expression):
        code = f"(async () => JSON.stringify(await ({expression}) ?? null))()"
        reply = self._send(
            "script.evaluate", expression=code, target={"context": self._tab}, awaitPromise=True
        )
        assert reply["type"] == "success", reply
        return json.loads(reply["result"]["value"])

    def wait_for(self, condition):
        self.evaluate(
            f"new Promise(function poll(done) {{ ({condition}) ? done() : setTimeout(poll, 20, done) }})"
        )

    def click(self, selector):
        element = f"document.querySelector({json.dumps(selector)})"
        self.evaluate(f"{element}.scrollIntoView({{ block: 'center', behavior: 'instant' }})")
        box = self.evaluate(f"{element}.getBoundingClientRect()")
        middle = {"x": round(box["x"] + box["width"] / 2), "y": round(box["y"] + box["height"] / 2)}
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._act("pointer", [{"type": "pointerMove", **middle}, *presses])

    def press(self, key):
        self._act("key", [{"type": kind, "value": _KEYS.get(key, key)} for kind in ("keyDown", "keyUp")])

    def _act(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self._send("input.performActions", context=self._tab, actions=[source])


@contextmanager
def running_firefox(program, profile):
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line)))
            with connect(f"{address}/session", proxy=None, max_size=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()
