"""Drives Chromium by its DevTools protocol, over a pair of pipes."""

from __future__ import annotations

import base64
import json
import mimetypes
import os
import select
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from result import NotRendered, find_program

Message = dict[str, Any]

# Pages get their files from this made-up host. From there they can open no `file:` address, and modules load.
SITE = "https://site.test"
SECONDS = 30
# Its own sandbox cannot start within ours. No name resolves, in case ours is turned off. A page that names no
# encoding is UTF-8, as it would be if it were opened as a file.
FLAGS = [
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--hide-scrollbars",
    "--blink-settings=defaultTextEncodingName=UTF-8",
    "--remote-debugging-pipe",
]


class NoAnswer(Exception):
    """The page kept the browser busy, or crashed it."""


class Redirected(NoAnswer):
    """The page went on to another while it was being looked at."""


class Browser:
    def __init__(self, process: subprocess.Popen[bytes], folders: list[Path]) -> None:
        assert process.stdin and process.stdout
        self.commands = process.stdin
        self.replies = process.stdout
        self.folders = folders
        self.unread = bytearray()
        self.last_id = 0
        self.session: str | None = None
        self.has_loaded = False
        self.from_network: set[str] = set()
        self.absent: set[str] = set()

        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)["sessionId"]
        self.call("Page.enable")
        self.call("Fetch.enable")

    def send(self, method: str, **parameters: object) -> int:
        self.last_id += 1
        message: Message = {"id": self.last_id, "method": method, "params": parameters}
        if self.session:
            message["sessionId"] = self.session
        self.commands.write(json.dumps(message).encode() + b"\0")
        self.commands.flush()
        return self.last_id

    def receive(self, deadline: float) -> Message:
        """The next message, which has been acted on if it is an event."""
        while b"\0" not in self.unread:
            if not select.select([self.replies], [], [], max(0, deadline - time.monotonic()))[0]:
                raise NoAnswer
            chunk = os.read(self.replies.fileno(), 1 << 20)
            if not chunk:
                raise NotRendered("Chromium stopped")
            self.unread += chunk
        text, _, self.unread = self.unread.partition(b"\0")
        message: Message = json.loads(text)
        event = message.get("method")
        if event == "Fetch.requestPaused":
            self.serve(message["params"]["requestId"], message["params"]["request"]["url"])
        elif event == "Page.javascriptDialogOpening":
            self.send("Page.handleJavaScriptDialog", accept=True)
        elif event == "Page.loadEventFired":
            self.has_loaded = True
        return message

    def call(self, method: str, **parameters: object) -> Message:
        sent = self.send(method, **parameters)
        deadline = time.monotonic() + SECONDS
        while (message := self.receive(deadline)).get("id") != sent:
            pass
        if "error" in message and "navigated" in message["error"]["message"]:
            raise Redirected
        if "error" in message:
            raise NotRendered(f"Chromium said: {message['error']['message']}")
        result: Message = message["result"]
        return result

    def evaluate(self, expression: str) -> Any:
        reply = self.call("Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True)
        return reply["result"].get("value")

    def open(self, address: str) -> None:
        self.has_loaded = False
        self.call("Page.navigate", url=address)
        deadline = time.monotonic() + SECONDS
        while not self.has_loaded:
            self.receive(deadline)

    def serve(self, request: str, address: str) -> None:
        parts = urlsplit(address)
        if not address.startswith(f"{SITE}/"):
            self.from_network.add(parts.netloc)
            self.send("Fetch.failRequest", requestId=request, errorReason="InternetDisconnected")
            return
        name = unquote(parts.path).lstrip("/")
        file = self.find(name)
        if not file:
            if name != "favicon.ico":
                self.absent.add(name)
            self.send("Fetch.fulfillRequest", requestId=request, responseCode=404, body="")
            return
        headers = [{"name": "Content-Type", "value": mimetypes.guess_type(file.name)[0] or "application/octet-stream"}]
        body = base64.b64encode(file.read_bytes()).decode()
        self.send("Fetch.fulfillRequest", requestId=request, responseCode=200, responseHeaders=headers, body=body)

    def find(self, name: str) -> Path | None:
        for folder in self.folders:
            path = os.path.realpath(folder / name.replace("\0", ""))
            if Path(path).is_relative_to(self.folders[0]) and os.path.isfile(path):
                return Path(path)
        return None


def address_of(file: Path, root: Path) -> str:
    return f"{SITE}/{quote(file.relative_to(root).as_posix())}"


@contextmanager
def browser_for(file: Path, root: Path, profile: Path) -> Iterator[Browser]:
    """A browser that can read the files under `root`. The top of the site may be any folder above `file`."""
    chromium = find_program("Chromium", "chromium", "chromium-browser", "google-chrome")
    folders = [root, *(folder for folder in file.parents if folder.is_relative_to(root))]
    # Chromium reads commands from descriptor 3, and replies on 4.
    start = ["bash", "-c", 'exec "$@" 3<&0 4>&1 </dev/null &>/dev/null', "bash"]
    command = [*start, chromium, *FLAGS, f"--user-data-dir={profile}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Browser(process, folders)
        finally:
            process.kill()
