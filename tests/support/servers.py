"""Real servers of a test's own, on loopback, so that it can stop them."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.needs import POSTGRES_BIN, UV, lacking, need
from tests.support.site import free_port, until


class Server:
    def __init__(self, folder, command, port, env=None, user=None):
        self.folder, self.command, self.port, self.env, self.user = folder, command, port, env, user

    def start(self):
        with (self.folder / f"{self.port}.log").open("a") as log:
            self.process = psutil.Popen(
                list(map(str, self.command)), cwd=self.folder, env=self.env, user=self.user, stdout=log, stderr=log
            )
        until(self.listens, seconds=120)

    def listens(self):
        assert self.process.poll() is None, (self.folder / f"{self.port}.log").read_text()
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def stop(self, signal=15):
        if self.process.poll() is None:
            self.process.send_signal(signal)
            self.process.wait(30)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


def redis_server(folder):
    port = free_port()
    server = Server(folder, ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""], port)
    server.url = f"redis://127.0.0.1:{port}/0"
    return server


class Postgres(Server):
    def __init__(self, folder):
        port, user = free_port(), "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if user:
            shutil.chown(folder, user)
        made = [POSTGRES_BIN / "initdb", "-D", "db", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run([*made, "--locale=C"], cwd=folder, user=user, check=True, capture_output=True)
        command = [POSTGRES_BIN / "postgres", "-D", "db", "-h", "127.0.0.1", "-p", port, "-k", ""]
        super().__init__(folder, command, port, user=user)
        self.url = f"postgres://postgres@127.0.0.1:{port}/postgres"

    def listens(self):
        ready = [POSTGRES_BIN / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(self.port), "-U", "postgres"]
        return super().listens() and not subprocess.run(ready).returncode

    def stop(self, signal=3):  # with no checkpoint, as in a crash
        super().stop(signal)


def s3_server(folder):
    port = free_port()
    env = os.environ | {"MINIO_ROOT_USER": "doubleread", "MINIO_ROOT_PASSWORD": os.urandom(12).hex()}
    env |= {"MINIO_BROWSER": "off", "MINIO_UPDATE": "off", "HOME": str(folder)}
    return Server(folder, ["minio", "server", folder / "s3", "--address", f"127.0.0.1:{port}"], port, env)


def identity_provider(folder):
    """In an environment of its own, since it needs an older Authlib than the product's."""
    need("uv")
    port, tool = free_port(), [UV, "tool", "run", "--with", "authlib==1.6.*", "oidc-provider-mock@0.3.4"]
    return Server(folder, [*tool, "--host", "127.0.0.1", "--port", port, "--require-nonce", "true"], port)


@contextmanager
def disk(megabytes=None):
    """A folder that any user can reach; with a size, a file system of its own."""
    with tempfile.TemporaryDirectory(prefix="doubleread-disk-") as folder:
        Path(folder).chmod(0o755)
        mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m,mode=755", "tmpfs", folder]
        if megabytes and subprocess.run(mount, capture_output=True).returncode:
            lacking("tmpfs", "this user cannot mount a tmpfs")
        try:
            yield Path(folder)
        finally:
            if megabytes:
                subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def full(folder):
    room = os.statvfs(folder)
    assert folder.is_mount(), "only a disk of the test's own is filled"
    with (folder / "ballast").open("wb", buffering=0) as ballast, suppress(OSError):
        ballast.write(bytes(room.f_blocks * room.f_frsize))
    try:
        yield
    finally:
        (folder / "ballast").unlink()
