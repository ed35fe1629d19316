"""Headless Chromium on local files and on tdview, driven over its DevTools pipe."""

import base64
import fcntl
import json
import os
import select
import shutil
import subprocess
import time

FLAGS = [
    "--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-quic", "--no-first-run",
    "--disable-background-networking", "--disable-component-update", "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
TIMEOUT = 60
SHIFT = 8
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27}


def find_chromium():
    for name in (os.environ.get("CHROMIUM"), "chromium", "chromium-browser", "google-chrome"):
        if name and shutil.which(name):
            return shutil.which(name)
    raise RuntimeError("Chromium is not on PATH: run 'make setup test-browser', or set $CHROMIUM")


class Browser:
    """One page. Since open(), `errors` has what went wrong in it and `requests` what it asked for."""

    def __init__(self, profile):
        commands, self.commands = os.pipe()
        self.replies, replies = os.pipe()

        def place_pipes():  # Chromium reads descriptor 3 and writes 4
            copies = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 5) for end in (commands, replies)]
            os.dup2(copies[0], 3)
            os.dup2(copies[1], 4)

        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        self.process = subprocess.Popen(
            [find_chromium(), *FLAGS, *as_root, f"--user-data-dir={profile}", "about:blank"],
            preexec_fn=place_pipes, close_fds=False, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        os.close(commands)
        os.close(replies)
        self.pending, self.session, self.last_id = b"", {}, 0
        self.errors, self.requests, self.loaded = [], [], []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")
        self.call("Page.setLifecycleEventsEnabled", enabled=True)

    def close(self):
        os.close(self.commands)  # Chromium quits when its pipe closes
        try:
            self.process.wait(TIMEOUT)
        finally:
            self.process.kill()
            os.close(self.replies)

    def receive(self):
        while b"\0" not in self.pending:
            assert select.select([self.replies], [], [], TIMEOUT)[0], "Chromium does not answer"
            chunk = os.read(self.replies, 1 << 20)
            assert chunk, "Chromium has quit"
            self.pending += chunk
        text, self.pending = self.pending.split(b"\0", 1)
        message = json.loads(text)
        event = message.get("method")
        if event in ("Runtime.exceptionThrown", "Log.entryAdded"):
            self.errors.append(message["params"])
        elif event == "Network.requestWillBeSent":
            self.requests.append(message["params"]["request"]["url"])
        elif event == "Page.lifecycleEvent" and message["params"]["name"] == "load":
            self.loaded.append(message["params"]["loaderId"])
        return message

    def call(self, method, **params):
        self.last_id += 1
        command = {"id": self.last_id, "method": method, "params": params, **self.session}
        os.write(self.commands, json.dumps(command).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.last_id:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def open(self, path, scheme="light", width=1200):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1,
                  mobile=False)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.go("about:blank")  # or a URL that differs only in its fragment would not load
        self.go(path if isinstance(path, str) else path.as_uri())

    def go(self, url):
        self.errors, self.requests, self.loaded = [], [], []
        loader = self.call("Page.navigate", url=url)["loaderId"]
        while loader not in self.loaded:  # the page before may report its own load late
            self.receive()
        self.next_frame()

    def follow(self, link):
        """Click a link to another page."""
        self.loaded = []
        self.click(link)
        while not self.loaded:
            self.receive()

    def next_frame(self):
        """By then, what observes sizes and scrolling has run."""
        self.call("Runtime.evaluate", awaitPromise=True,
                  expression="new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def evaluate(self, script):
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, script="e.textContent"):
        """The value of the script for each element e that the selector finds."""
        return self.evaluate(f"Array.from(document.querySelectorAll({json.dumps(selector)}), e => {script})")

    def click(self, selector, index=0):
        """With the mouse, so that what is hidden or covered cannot be clicked."""
        x, y = self.evaluate(f"""(e => {{
            e.scrollIntoView({{block: "center"}});
            const box = e.getBoundingClientRect();
            return [box.x + box.width / 2, box.y + box.height / 2];
        }})(document.querySelectorAll({json.dumps(selector)})[{index}])""")
        self.click_at(x, y)

    def mouse(self, kind, x, y, **more):
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", x=x, y=y, **more)

    def click_at(self, x, y, times=1):
        self.mouse("Moved", x, y)
        for count in range(1, times + 1):
            self.mouse("Pressed", x, y, button="left", clickCount=count)
            self.mouse("Released", x, y, button="left", clickCount=count)

    def drag(self, start, end, shift=False):
        held = {"button": "left", "modifiers": SHIFT if shift else 0}
        self.mouse("Moved", *start)
        self.mouse("Pressed", *start, clickCount=1, **held)
        self.mouse("Moved", (start[0] + end[0]) / 2, (start[1] + end[1]) / 2, buttons=1, **held)
        self.mouse("Moved", *end, buttons=1, **held)
        self.mouse("Released", *end, clickCount=1, **held)

    def press(self, key):
        """A key as KeyboardEvent.key names it."""
        code = f"Key{key.upper()}" if len(key) == 1 and key.isalpha() else key
        text = "\r" if key == "Enter" else key if len(key) == 1 else ""
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key, code=code, text=text,
                      windowsVirtualKeyCode=KEY_CODES.get(key, 0))

    def wait_for(self, script, timeout=TIMEOUT):
        deadline = time.monotonic() + timeout
        while not (value := self.evaluate(script)):
            assert time.monotonic() < deadline, f"never true: {script}"
            time.sleep(0.03)
        return value

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def type(self, selector, text):
        self.click(selector)
        self.call("Input.insertText", text=text)
