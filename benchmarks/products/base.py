"""What an adapter provides, and the life of its server."""

import os
import secrets
import socket
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import psutil
import requests
from playwright.sync_api import Page

from benchmarks.environments import CACHE

HOST = "127.0.0.1"
PASSWORD = secrets.token_hex(16)

# Each server's sitecustomize.py, because not every outbound call has a setting to stop it.
LOOPBACK_ONLY = """import sys
def refuse(event, args):
    host = args[0] if event in ("socket.getaddrinfo", "socket.gethostbyname") else None
    if event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        host = args[1][0]
    if host not in ("127.0.0.1", "localhost", None):
        raise OSError(f"outbound connection to {host} refused")
sys.addaudithook(refuse)"""


class Client(requests.Session):
    """One simulated person's cookies. Connections are fresh: kept alive, some servers stall 40 ms a call."""

    def __init__(self, url: str, name: str = "") -> None:
        super().__init__()
        self.url, self.name, self.trust_env = url, name, False

    def call(self, method: str, path: str, **options: Any) -> requests.Response:
        with self:  # closes the connection, keeps the cookies
            response = self.request(method, self.url + path, timeout=200, **options)
        response.raise_for_status()
        return response


class Site(ABC):
    """A server with its data in `folder`, and a screen that shows items."""

    title: str
    peer = False
    item_selector: str  # the element that shows an item's text
    screen_ready = "true"  # JavaScript: the screen now takes keys
    submit_key = "Enter"
    blocked_urls: tuple[str, ...] = ()  # the server's own URLs that would make it phone out

    def __init__(self, folder: Path) -> None:
        with socket.create_server((HOST, 0)) as unused:
            self.port: int = unused.getsockname()[1]
        self.folder, self.url = folder, f"http://{HOST}:{self.port}"
        self.process: psutil.Popen | None = None
        (folder / "sitecustomize.py").write_text(LOOPBACK_ONLY)
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "PYTHONPATH": str(folder)}

    @classmethod
    def unavailable(cls) -> str | None:
        """Why it cannot be measured here, if it cannot."""
        return None

    @classmethod
    @contextmanager
    def fresh(cls) -> Iterator[Self]:
        """A new one, not yet started, of which nothing is left afterwards."""
        # Not in /tmp, which is often memory: a commit would cost nothing there.
        with tempfile.TemporaryDirectory(prefix="run-", dir=CACHE) as folder:
            site = cls(Path(folder))
            try:
                yield site
            finally:
                site.stop()

    @abstractmethod
    def start(self) -> None:
        """Call `serve`."""

    @abstractmethod
    def sign_in(self, name: str) -> Client:
        """Sign in a new simulated reader."""

    @abstractmethod
    def open_screen(self, page: Page) -> None:
        """Bring a signed-in page to its first item."""

    @abstractmethod
    def fill_in(self, page: Page, hotkey: str) -> int:
        """Do all that comes before `submit_key`; return the keystrokes, not counting the rationale's letters."""

    def serve(self, command: list[str], ready_path: str) -> None:
        log, deadline = self.folder / "server.log", time.monotonic() + 180
        with log.open("a") as out:
            self.process = psutil.Popen(command, cwd=self.folder, env=self.env, stdout=out, stderr=out)
        while time.monotonic() < deadline and self.process.poll() is None:
            with suppress(requests.RequestException):
                Client(self.url).call("GET", ready_path)
                return
            time.sleep(0.05)
        raise RuntimeError(f"{self.title} did not start:\n{log.read_text()[-2000:]}")

    def stop(self) -> None:
        root = self.process
        alive = [root, *root.children(recursive=True)] if root and root.is_running() else []
        for end in (psutil.Process.terminate, psutil.Process.kill):
            for process in alive:
                with suppress(psutil.NoSuchProcess):
                    end(process)
            alive = psutil.wait_procs(alive, timeout=10)[1]


class Product(Site):
    """An annotation tool."""

    @abstractmethod
    def import_items(self, texts: Iterable[str]) -> None:
        """Open a project that wants OVERLAP reads of each text: one of LABELS and a rationale."""

    @abstractmethod
    def prepare_export(self, texts: list[str]) -> Callable[[], str]:
        """Store OVERLAP reads of each text. What is returned exports them as CSV."""

    @abstractmethod
    def next_item(self, reader: Client, answered: str | None = None) -> str | None:
        """Move on as the screen does; return the item's id, or None if there is no work."""

    @abstractmethod
    def decide(self, reader: Client, item: str, label: str) -> None:
        """Save `label` and RATIONALE as the screen does. Raise a RequestException unless it is acknowledged."""

    @abstractmethod
    def stored_reads(self, items: set[str]) -> list[tuple[str, str]]:
        """The item and the reader's name of every stored read of `items`."""
