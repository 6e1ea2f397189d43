"""A real Firefox, driven over WebDriver BiDi, which it speaks without a driver."""

import json
import os
import subprocess
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

from benchmarks.site import eventually
from tests.browser import requests_ended
from tests.requirements import program

# Firefox would look up its makers' services. It knows localhost without asking.
QUIET = {"network.dns.disabled": True, "network.proxy.type": 0}


@contextmanager
def firefox(profile):
    path = program("firefox-esr", "install it, for example with `apt-get install firefox-esr`")
    profile.mkdir()
    (profile / "user.js").write_text(
        "".join(f'user_pref("{name}", {json.dumps(to)});\n' for name, to in QUIET.items())
    )
    command = [path, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    announcement = profile / "WebDriverBiDiServer.json"
    with (
        requests_ended(),
        (profile / "log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | {"HOME": str(profile)}) as process,
    ):
        try:
            address = json.loads(eventually(lambda: announcement.exists() and announcement.read_text()))
            with connect("ws://{ws_host}:{ws_port}/session".format(**address), proxy=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()


class Firefox:
    def __init__(self, socket):
        self.socket, self.ids = socket, count()
        self.call("session.new", capabilities={"alwaysMatch": {"unhandledPromptBehavior": "accept"}})

    def call(self, method, **params):
        self.socket.send(json.dumps({"id": next(self.ids), "method": method, "params": params}))
        answer = json.loads(self.socket.recv(timeout=120))
        assert answer["type"] == "success", answer
        return answer["result"]

    def set_cookie(self, name, value, domain):
        cookie = {"name": name, "value": {"type": "string", "value": value}, "domain": domain}
        self.call("storage.setCookie", cookie=cookie)

    def new_page(self):
        return Tab(self)


class Tab:
    """The few methods of Playwright's page that a test for both browsers needs."""

    def __init__(self, browser):
        self.call = browser.call
        self.id = self.call("browsingContext.create", type="tab")["context"]
        self.call("browsingContext.setViewport", context=self.id, viewport={"width": 1366, "height": 850})

    def goto(self, url):
        self.call("browsingContext.navigate", context=self.id, url=url, wait="complete")

    def bring_to_front(self):
        self.call("browsingContext.activate", context=self.id)

    def _run(self, expression):
        done = self.call(
            "script.evaluate", expression=expression, target={"context": self.id}, awaitPromise=True
        )
        assert done["type"] == "success", done
        return done["result"]

    def evaluate(self, expression):
        return json.loads(self._run(f"JSON.stringify(({expression}) ?? null)")["value"])

    def click(self, selector):
        node = eventually(
            lambda: self._run(f"document.querySelector({json.dumps(selector)})").get("sharedId")
        )
        steps = [
            {
                "type": "pointerMove",
                "x": 0,
                "y": 0,
                "origin": {"type": "element", "element": {"sharedId": node}},
            },
            {"type": "pointerDown", "button": 0},
            {"type": "pointerUp", "button": 0},
        ]
        self.call(
            "input.performActions",
            context=self.id,
            actions=[{"type": "pointer", "id": "mouse", "actions": steps}],
        )
        # Or the next click on the same place would be the second half of a double click.
        self.call("input.releaseActions", context=self.id)
