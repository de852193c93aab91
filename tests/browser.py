"""Open a page in headless Chromium, speaking its DevTools protocol over a pair of pipes."""

import base64
import json
import os
import select
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)

_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
]
_PATIENCE_SECONDS = 120


@dataclass
class Visit:
    """What a page asked for besides itself and its data: URLs, and what reached the console."""

    requests: list
    messages: list


class Browser:
    def __init__(self, commands, replies):
        self._commands, self._replies = commands, replies
        self._buffer, self._events, self._count, self._session = b"", [], 0, {}
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.call("Target.attachToTarget", targetId=target, flatten=True)
        for domain in ("Page", "Network", "Log", "Runtime"):
            self.call(f"{domain}.enable")

    def open(self, path, width=1280):
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self._events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self._sent("Page.loadEventFired"):
            self._events.append(self._receive())
        self.evaluate("new Promise(done => setTimeout(done, 100))")
        urls = [event["request"]["url"] for event in self._sent("Network.requestWillBeSent")]
        return Visit(
            requests=[url for url in urls if url != path.as_uri() and not url.startswith("data:")],
            messages=self._sent(
                "Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown"
            ),
        )

    def evaluate(self, expression):
        options = {"returnByValue": True, "awaitPromise": True}
        reply = self.call("Runtime.evaluate", expression=expression, **options)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def print(self, width, height):
        """The open page as a PDF, on paper of this size in inches, and with no backgrounds."""
        reply = self.call("Page.printToPDF", paperWidth=width, paperHeight=height)
        return base64.b64decode(reply["data"])

    def call(self, method, **params):
        self._count += 1
        command = {"id": self._count, "method": method, "params": params, **self._session}
        os.write(self._commands, json.dumps(command).encode() + b"\0")
        while (message := self._receive()).get("id") != self._count:
            self._events.append(message)
        assert "result" in message, message
        return message["result"]

    def _sent(self, *methods):
        return [event["params"] for event in self._events if event.get("method") in methods]

    def _receive(self):
        while b"\0" not in self._buffer:
            assert select.select([self._replies], [], [], _PATIENCE_SECONDS)[0], "Chromium hangs"
            chunk = os.read(self._replies, 2**20)
            assert chunk, "Chromium has quit"
            self._buffer += chunk
        message, _, self._buffer = self._buffer.partition(b"\0")
        return json.loads(message)


@contextmanager
def launch(profile):
    flags = [*_FLAGS, f"--user-data-dir={profile}"]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")  # Chromium refuses to start as root without it
    # Chromium reads commands from descriptor 3, and replies on descriptor 4.
    shell = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", CHROMIUM, *flags]
    no_bus = {f"DBUS_{bus}_BUS_ADDRESS": "disabled:" for bus in ("SYSTEM", "SESSION")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(shell, env=os.environ | no_bus, **pipes) as process:
        try:
            yield Browser(process.stdin.fileno(), process.stdout.fileno())
        finally:
            process.terminate()
