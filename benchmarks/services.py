"""Run the system's PostgreSQL, PgBouncer and Redis on loopback, in a temporary folder."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import psycopg
import redis


def program(name: str) -> str | None:
    """Return a program's path. Debian installs PostgreSQL's programs outside PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return str(found[-1]) if found else shutil.which(name) or shutil.which(name, path="/usr/sbin")


def are_installed() -> bool:
    return all(map(program, ("initdb", "pgbouncer", "redis-server", "sqlite3")))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class _Service:
    stop_signal = signal.SIGKILL

    def __init__(self, folder: Path) -> None:
        self.folder, self.port = folder, free_port()
        self.options: dict[str, Any] = {"cwd": folder, "stdout": subprocess.DEVNULL}
        self.command: list[str] = []

    def start(self) -> None:
        self.process = subprocess.Popen(self.command, **self.options, stderr=subprocess.DEVNULL)
        while self.process.poll() is None:
            with suppress(psycopg.OperationalError, redis.ConnectionError):
                return self.ping()
            time.sleep(0.05)
        raise RuntimeError(f"{self.command[0]} did not start.")

    def ping(self) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        self.process.send_signal(self.stop_signal)
        self.process.wait()


class Redis(_Service):
    """A Redis server without persistence, so a restart loses its whole queue."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.url = f"redis://127.0.0.1:{self.port}"
        self.command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port)]
        self.command += ["--save", ""]

    def ping(self) -> None:
        with redis.Redis.from_url(self.url) as server:
            server.ping()


class PostgreSQL(_Service):
    # SIGQUIT simulates a crash, so the server has to recover at its next start.
    stop_signal = signal.SIGQUIT

    def __init__(self, folder: Path, *settings: str) -> None:
        super().__init__(folder)
        self.url = f"postgresql://loopcraft@127.0.0.1:{self.port}"
        if os.geteuid() == 0:
            shutil.chown(folder, "postgres")
            self.options["user"] = "postgres"
        init_options = [
            "-D",
            "data",
            "-U",
            "loopcraft",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--locale=C.UTF-8",
        ]
        subprocess.run(
            [str(program("initdb")), *init_options, "--no-sync"], check=True, **self.options
        )
        self.command = [str(program("postgres")), "-D", "data", "-p", str(self.port), "-k", ""]
        self.command += ["-h", "127.0.0.1", *(f"--{setting}" for setting in settings)]

    def ping(self) -> None:
        psycopg.connect(f"{self.url}/postgres").close()


class PgBouncer(_Service):
    """A pooler in transaction mode, set up as docs/reference/deployment.md says."""

    def __init__(self, database: PostgreSQL, pool_size: int) -> None:
        super().__init__(database.folder)
        self.url, self.options = f"postgresql://loopcraft@127.0.0.1:{self.port}", database.options
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={database.port} user=loopcraft\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            f"auth_type = any\npool_mode = transaction\ndefault_pool_size = {pool_size}\n"
            "server_login_retry = 1\n"
        )
        self.command = [str(program("pgbouncer")), "pgbouncer.ini"]

    def ping(self) -> None:
        psycopg.connect(f"{self.url}/postgres").close()


@contextmanager
def pgbouncer(database: PostgreSQL, pool_size: int = 20) -> Iterator[str]:
    """Start PgBouncer in front of the server, and yield its URL."""
    pooler = PgBouncer(database, pool_size)
    pooler.start()
    try:
        yield pooler.url
    finally:
        pooler.stop()


def new_database(server: str, template: str = "template1") -> str:
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {(name := f'w{uuid4().hex}')} TEMPLATE {template}")
    return f"{server}/{name}"


@contextmanager
def services(*settings: str) -> Iterator[tuple[PostgreSQL, Redis]]:
    """Start both services. `settings` are passed to PostgreSQL."""
    with tempfile.TemporaryDirectory() as folder:
        both = PostgreSQL(Path(folder), *settings), Redis(Path(folder))
        try:
            for service in both:
                service.start()
            yield both
        finally:
            for service in both:
                with suppress(AttributeError):
                    service.stop()
