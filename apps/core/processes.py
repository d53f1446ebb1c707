"""Child processes that restart when they die and never outlive the server."""

import multiprocessing
import os
import signal
import threading
import time
from importlib import import_module


def exit_with_parent() -> None:
    """A parent that is killed cannot stop its children, so each watches for that."""
    if parent := multiprocessing.parent_process():

        def watch() -> None:
            parent.join()
            os._exit(1)

        threading.Thread(target=watch, daemon=True).start()


def _run(module: str, function: str) -> None:
    exit_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
    if os.name == "posix":
        os.nice(10)  # readers' requests come first
    import_module("django").setup()
    getattr(import_module(module), function)()


class Supervised:
    """Keeps a function running in a child process until `stop`."""

    def __init__(self, module: str, function: str) -> None:
        self._target, self._stopped, self._lock = (module, function), False, threading.Lock()
        self._start()
        threading.Thread(target=self._restart, daemon=True).start()

    def _start(self) -> None:
        self._child = multiprocessing.get_context("spawn").Process(target=_run, args=self._target)
        self._child.start()

    def _restart(self) -> None:
        while not self._stopped:
            self._child.join()
            time.sleep(1)
            with self._lock:
                if not self._stopped:
                    self._start()

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            self._child.terminate()

    def wait(self, deadline: float) -> None:
        self._child.join(max(0, deadline - time.monotonic()))
        self._child.kill()  # a job that is cut short runs again when its lease lapses
