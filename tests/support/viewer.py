"""A running tdview, and its page in a browser."""

import http.client
import json
import signal
import subprocess
from urllib.parse import parse_qs, urlencode, urlsplit

from support.tools import tool

AT_REST = "document.body.getAttribute('aria-busy') === 'false'"


class Server:
    def __init__(self, *args, **options):
        self.process = subprocess.Popen([tool("tdview"), *map(str, args)], stdin=subprocess.DEVNULL,
                                        stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)
        self.url = self.process.stdout.readline().strip()
        assert self.url, self.process.stderr.read()
        self.parts = urlsplit(self.url)
        self.page = self.url.partition("#")[0]

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.stop()

    def stop(self):
        """As Ctrl-C does. Gives the exit status."""
        if self.process.returncode is None:
            self.process.send_signal(signal.SIGTERM)
            try:
                self.messages = self.process.communicate(timeout=30)[1]
            finally:
                self.process.kill()
        return self.process.returncode

    def connect(self):
        return http.client.HTTPConnection(self.parts.hostname, self.parts.port, timeout=60)

    def request(self, path, method="GET", **headers):
        """The response, with its text. A path without a leading slash is below the secret."""
        connection = self.connect()
        try:
            connection.request(method, path if path.startswith("/") else self.parts.path + path, headers=headers)
            response = connection.getresponse()
            response.text = response.read().decode()
            return response
        finally:
            connection.close()

    def try_to_ask(self, what, **parameters):
        return self.request(f"api/{what}?{urlencode(parameters)}")

    def ask(self, what, **parameters):
        response = self.try_to_ask(what, **parameters)
        assert response.status == 200, response.text
        return json.loads(response.text)


def seconds(ts):
    return f"{ts // 10**9}.{ts % 10**9:09}"


class Page:
    """The page as a user has it: tracks are found by their names, and the view is read from the URL."""

    def __init__(self, browser, url, scheme="light", width=1400):
        self.browser = browser
        browser.open(url, scheme, width)
        self.settle()

    def settle(self):
        self.browser.next_frame()
        self.browser.wait_for(AT_REST)

    def link(self):
        self.settle()
        return {name: value for name, [value] in parse_qs(self.browser.evaluate("location.hash.slice(1)")).items()}

    def view(self):
        link = self.link()
        return tuple(int(link[edge].replace(".", "")) for edge in ("from", "to"))

    def box(self, selector):
        return self.browser.each(selector, "e.getBoundingClientRect().toJSON()")[0]

    def x(self, ts):
        (start, end), canvas = self.view(), self.box("#tracks")
        return canvas["x"] + (ts - start) / (end - start) * canvas["width"]

    def point(self, track, ts, below=9):
        return self.x(ts), self.box(f'#names [data-track="{track}"]')["y"] + below

    def tracks(self):
        self.settle()
        return [track for _, track in sorted(self.browser.each("#names > div", "[e.offsetTop, e.dataset.track]"))]

    def text(self, selector):
        self.settle()
        return self.browser.each(selector, "e.innerText")[0]

    def rows(self, panel):
        self.settle()
        return self.browser.each(f"{panel} tbody tr", "Array.from(e.cells, cell => cell.textContent)")

    def facts(self, panel="#selection"):
        self.settle()
        return dict(self.browser.each(f"{panel} dt", "[e.textContent, e.nextElementSibling.textContent]"))

    def hover(self, point):
        self.browser.mouse("Moved", *point)
        self.settle()
        return "".join(self.browser.each("#tooltip:not([hidden])"))

    def colors(self, points):
        """The red, green and blue that are drawn at each point."""
        self.settle()
        return self.browser.evaluate(f"""{json.dumps(points)}.map(([x, y]) => {{
            const canvas = document.getElementById("tracks"), box = canvas.getBoundingClientRect();
            return [...canvas.getContext("2d").getImageData(x - box.x, y - box.y, 1, 1).data].slice(0, 3);
        }})""")
