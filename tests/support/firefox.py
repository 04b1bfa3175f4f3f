"""Headless Firefox, driven by real clicks and keys through WebDriver BiDi on loopback."""

import base64
import json
import os
import shutil
import subprocess

import websocket

from support import tools
from support.browser import PATIENCE, Tab

# With no names to look up, Firefox's own services reach nobody.
PREFERENCES = {"network.dns.disabled": True, "network.captive-portal-service.enabled": False,
               "network.connectivity-service.enabled": False,
               "dom.ipc.processPrelaunch.enabled": False}
# WebDriver's code points for the keys that are no characters.
KEYS = {"Backspace": "\ue003", "Tab": "\ue004", "Enter": "\ue006", "Shift": "\ue008",
        "Escape": "\ue00c", "PageDown": "\ue00f", "End": "\ue010", "Home": "\ue011",
        "ArrowLeft": "\ue012", "ArrowUp": "\ue013", "ArrowRight": "\ue014", "ArrowDown": "\ue015"}
BUTTON_ACTIONS = {"mousePressed": "pointerDown", "mouseReleased": "pointerUp"}


class Firefox(Tab):
    def __init__(self, folder):
        program = os.environ.get("FIREFOX") or shutil.which("firefox-esr")
        assert program, "firefox-esr is not on PATH"
        (folder / "user.js").write_text("".join(
            f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items()))
        self.process = subprocess.Popen(
            [program, "--headless", "--no-remote", "--profile", folder, "--remote-debugging-port",
             "0", "about:blank"], env={**os.environ, "HOME": str(folder)},
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.last_id, self.complaints, self.requests = 0, [], []
        try:
            self.connect(folder / "WebDriverBiDiServer.json")
        except BaseException:
            self.process.kill()
            raise

    def connect(self, announcement):
        def announced():
            assert self.process.poll() is None, "Firefox has exited"
            return announcement.exists() and announcement.read_text().rstrip().endswith("}")

        tools.wait_for(announced, "Firefox", PATIENCE)
        port = json.loads(announcement.read_text())["ws_port"]
        self.socket = websocket.create_connection(
            f"ws://127.0.0.1:{port}/session", PATIENCE, suppress_origin=True,
            http_no_proxy=["127.0.0.1"])
        self.call("session.new", capabilities={})
        self.context = self.call("browsingContext.create", type="tab")["context"]
        self.call("session.subscribe", contexts=[self.context], events=[
            "log.entryAdded", "network.beforeRequestSent", "browsingContext.userPromptOpened"])

    def close(self):
        try:
            self.call("browser.close")
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            self.socket.shutdown()

    def call(self, method, **params):
        self.last_id += 1
        self.socket.send(json.dumps({"id": self.last_id, "method": method, "params": params}))
        while (message := json.loads(self.socket.recv())).get("id") != self.last_id:
            if message["method"] == "network.beforeRequestSent":
                self.requests.append(message["params"]["request"]["url"])
            else:
                self.complaints.append(message["params"])
        assert message["type"] == "success", message
        return message["result"]

    def value(self, expression):
        answer = self.call(
            "script.evaluate", target={"context": self.context}, awaitPromise=True,
            expression=f"Promise.resolve({expression}).then(it => JSON.stringify(it ?? null))")
        assert answer["type"] == "success", (expression, answer)
        return json.loads(answer["result"]["value"])

    def navigate(self, url):
        self.call("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def set_looks(self, scheme, size):
        assert scheme == "light", "choose Firefox's theme on the page"
        self.call("browsingContext.setViewport", context=self.context,
                  viewport={"width": size[0], "height": size[1]})

    def perform(self, source, actions):
        self.call("input.performActions", context=self.context,
                  actions=[{"type": source, "id": source, "actions": actions}])

    def mouse(self, action, box, across=0.5, **_):
        x, y = self.point(box, across)
        button = [{"type": BUTTON_ACTIONS[action], "button": 0}] if action in BUTTON_ACTIONS else []
        self.perform("pointer", [{"type": "pointerMove", "x": round(x), "y": round(y)}, *button])

    def press(self, *keys, shift=False):
        strokes = [(action, key) for key in keys for action in ("keyDown", "keyUp")]
        if shift:
            strokes = [("keyDown", "Shift"), *strokes, ("keyUp", "Shift")]
        self.perform("key", [{"type": action, "value": KEYS.get(key, key)}
                             for action, key in strokes])

    def screenshot(self, path):
        answer = self.call("browsingContext.captureScreenshot", context=self.context)
        path.write_bytes(base64.b64decode(answer["data"]))
