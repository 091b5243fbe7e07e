"""A real PostgreSQL on loopback, for tests and trials. On Debian: apt-get install postgresql."""

import argparse
import contextlib
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Self

import psycopg
from psycopg import sql

from ops.kafka.broker import free_port

START_SECONDS = 120
USER = "postgres"


def programs() -> Path | None:
    """Debian keeps the server's programs off PATH."""
    if found := shutil.which("initdb"):
        return Path(found).resolve().parent
    installed = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    return max((one.parent for one in installed), key=lambda one: float(one.parent.name), default=None)


class Postgres:
    """Can be stopped or killed and started again. Without a `folder`, its data lasts until `remove`.

    PostgreSQL refuses to run as root, so root runs it as `postgres`, who must be able to reach `folder`.
    """

    def __init__(self, folder: Path | None = None, port: int | None = None):
        self.folder = folder.absolute() if folder else Path(tempfile.mkdtemp(prefix="ledgerwatch-postgres-"))
        self.port, self._temporary = port or free_port(), folder is None
        self.settings: dict[str, object] = {"unix_socket_directories": ""}
        self._as: dict[str, Any] = {"cwd": "/"}
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._password_file = self.folder / "password"
        if not self._password_file.exists():
            self._password_file.touch(mode=0o600)
            self._password_file.write_text(secrets.token_hex(16))
        self.password = self._password_file.read_text()
        if os.geteuid() == 0:
            self._as |= {"user": "postgres", "group": "postgres", "extra_groups": []}
            for path in self.folder, self._password_file:
                shutil.chown(path, "postgres", "postgres")

    def url(self, name: str = "postgres") -> str:
        return f"postgresql://{USER}:{self.password}@127.0.0.1:{self.port}/{name}"

    def create(self, name: str | None = None) -> str:
        """The URL of a database of this name, or of a new one."""
        name = name or f"ledger_{secrets.token_hex(4)}"
        with (
            psycopg.connect(self.url(), autocommit=True) as connection,
            contextlib.suppress(psycopg.errors.DuplicateDatabase),
        ):
            connection.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
        return self.url(name)

    def start(self) -> None:
        if (found := programs()) is None:
            raise RuntimeError("PostgreSQL is not installed. On Debian: apt-get install postgresql")
        data, log = self.folder / "data", self.folder / "server.log"
        with log.open("a") as output:
            how = self._as | {"stdout": output, "stderr": output}
            if not (data / "PG_VERSION").exists():
                login = ["-U", USER, "--auth=scram-sha-256", f"--pwfile={self._password_file}"]
                initdb = [found / "initdb", "-D", data, *login, "-E", "UTF8", "--no-locale", "--no-sync"]
                if subprocess.run(initdb, **how).returncode:
                    raise RuntimeError(f"PostgreSQL could not be set up:\n{log.read_text()[-3000:]}")
            server = [found / "postgres", "-D", data, "-h", "127.0.0.1", "-p", str(self.port)]
            server += [f"--{name}={value}" for name, value in self.settings.items()]
            self.process = subprocess.Popen(server, **how)
        deadline = time.monotonic() + START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(psycopg.OperationalError), psycopg.connect(self.url()):
                return
            time.sleep(0.1)
        self.kill()
        raise RuntimeError(f"PostgreSQL did not start:\n{log.read_text()[-3000:]}")

    def stop(self) -> None:
        """Ends every connection, and shuts down cleanly."""
        self.process.send_signal(signal.SIGINT)
        self.process.wait()

    def kill(self) -> None:
        """As in a crash: the next start recovers from the write-ahead log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def remove(self) -> None:
        shutil.rmtree(self.folder)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._temporary:
            self.kill()
            self.remove()
        else:
            self.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=5432)
    parser.add_argument("--dir", type=Path, help="where its data is kept; by default, only while it runs")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), Postgres(arguments.dir, arguments.port) as server:
        print(f"export LEDGERWATCH_DATABASE__URL={server.create('ledgerwatch')}", flush=True)
        sys.exit(server.process.wait())


if __name__ == "__main__":
    main()
