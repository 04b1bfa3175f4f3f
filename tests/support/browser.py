"""Headless Chromium, driven by real clicks and keys through the DevTools protocol on a pipe."""

import base64
import json
import os
import select
import shutil
import subprocess

from support import tools

FLAGS = ("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
         "--disable-component-update --disable-sync --remote-debugging-pipe").split()
KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "PageDown": 34, "End": 35,
             "Home": 36, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}
SHIFT = 8
PATIENCE = 180


class Tab:
    """What tests do in any browser. `complaints` and `requests` gather what the open page has
    logged and asked for."""

    def open(self, path, scheme="light", size=(1280, 800),
             ready="'ready' in document.body.dataset", place=""):
        """place: the address's fragment, with its #."""
        self.navigate("about:blank")
        self.set_looks(scheme, size)
        self.complaints, self.requests, self.url = [], [], path.as_uri()
        self.navigate(self.url + place)
        loaded = f"document.URL != 'about:blank' && document.readyState == 'complete' && {ready}"
        tools.wait_for(lambda: self.value(loaded) or self.complaints, "the page")
        self.check_quiet()
        return self

    def go(self, steps):
        """Back or forward in the page's own history."""
        self.value("new Promise(done => { addEventListener('popstate', () => done(), {once: true});"
                   f"history.go({steps}); }})")

    @staticmethod
    def point(box, across):
        return box["x"] + across * box["width"], box["y"] + min(box["height"] / 2, 12)

    def check_quiet(self):
        """Nothing was logged, and nothing but the page itself was asked for."""
        self.value("0")
        assert self.complaints == []
        # Firefox loads the marker of <details> from a data: address of its own.
        others = [url for url in self.requests
                  if url.split("#")[0] != self.url and not url.startswith("data:")]
        assert not others, others

    def each(self, selector, expression):
        """The expression's value for each visible element, which it calls `e`."""
        return self.value(f"[...document.querySelectorAll({json.dumps(selector)})]"
                          f".filter(e => e.checkVisibility()).map(e => {expression})")

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def text(self, selector):
        [text] = self.texts(selector)
        return text

    def rows(self, selector):
        return self.each(selector, "[...e.children].map(cell => cell.textContent)")

    def box(self, selector, text=None):
        """The rectangle of the first such element whose text starts like that."""
        boxes = self.each(selector, "[e.textContent, e.getBoundingClientRect().toJSON()]")
        found = [box for own, box in boxes if own.startswith(text or "")]
        assert found, f"no {selector} with the text {text}"
        return found[0]

    def hover(self, selector, text=None):
        self.mouse("mouseMoved", self.box(selector, text))

    def click(self, selector, text=None):
        box = self.box(selector, text)
        for action in ("mousePressed", "mouseReleased"):
            self.mouse(action, box, button="left", clickCount=1)

    def drag(self, selector, start, end):
        """Between two fractions of an element's width."""
        box = self.box(selector)
        for action, across in (("mousePressed", start), ("mouseMoved", end),
                               ("mouseReleased", end)):
            self.mouse(action, box, across, button="left", clickCount=1)


class Browser(Tab):
    """Chromium."""

    def __init__(self, folder):
        command = [os.environ.get("CHROMIUM") or shutil.which("chromium"), *FLAGS,
                   f"--user-data-dir={folder}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        assert command[0], "chromium is not on PATH"
        # Chromium wants the pipe on descriptors 3 and 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", *command], bufsize=0,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.received, self.last_id, self.session = b"", 0, {}
        self.complaints, self.requests = [], []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self):
        self.process.stdin.close()
        try:
            self.process.wait(30)
        finally:
            self.process.kill()
            self.process.stdout.close()

    def next_message(self):
        while b"\0" not in self.received:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "Chromium is silent"
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium has exited"
            self.received += more
        message, self.received = self.received.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, **params):
        self.last_id += 1
        request = {"id": self.last_id, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self.next_message()).get("id") != self.last_id:
            if message.get("method") == "Network.requestWillBeSent":
                self.requests.append(message["params"]["request"]["url"])
            elif message.get("method") in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled",
                                           "Log.entryAdded", "Page.javascriptDialogOpening"):
                self.complaints.append(message["params"])
        assert "error" not in message, message
        return message["result"]

    def value(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        assert "exceptionDetails" not in answer, (expression, answer)
        return answer["result"].get("value")

    def navigate(self, url):
        self.call("Page.navigate", url=url)

    def set_looks(self, scheme, size):
        self.call("Emulation.setDeviceMetricsOverride", width=size[0], height=size[1],
                  deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])

    def mouse(self, action, box, across=0.5, **more):
        x, y = self.point(box, across)
        self.call("Input.dispatchMouseEvent", type=action, x=x, y=y, **more)

    def press(self, *keys, shift=False):
        """Each key is a character or a name of KEY_CODES."""
        for key in keys:
            text = {"Enter": "\r"}.get(key, "" if key in KEY_CODES else key)
            for action in ("keyDown", "keyUp"):
                self.call("Input.dispatchKeyEvent", type=action, key=key, modifiers=SHIFT * shift,
                          text=text if action == "keyDown" else "",
                          windowsVirtualKeyCode=KEY_CODES.get(key, 0))

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
