"""PostgreSQL as people reach it: through a pooler, among several hosts, and with mistakes in the URL."""

import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from ledgerwatch.database import open_url
from ledgerwatch.database.connection import describe, parse_url
from ops import monitoring
from ops.kafka.broker import free_port
from tests.database.contents import contents
from tests.database.records import alert, counted, line, total


@pytest.fixture
def pooled(postgres, tmp_path):
    """Gives the URL of a new database behind PgBouncer, whose transactions take turns on two connections."""
    port, name = free_port(), postgres.create().rpartition("/")[2]
    folder = postgres.folder  # PgBouncer will not run as root, and PostgreSQL's user can read this.
    (folder / "users.txt").write_text(f'"postgres" "{postgres.password}"\n')
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        f"auth_type = scram-sha-256\nauth_file = {folder}/users.txt\n"
        "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
    )
    command = ["pgbouncer", *["--user=postgres"] * (os.geteuid() == 0), folder / "pgbouncer.ini"]
    with monitoring.running(command, tmp_path / "pgbouncer.log"):
        for _ in range(300):
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.1)
        yield postgres.url(name).replace(f":{postgres.port}/", f":{port}/")


def fill(url):
    with open_url(url) as database:
        for step in range(12):  # The driver would prepare a statement at its sixth use.
            records = [
                counted(line("rent", "1")),
                total("rent", f"{step}", revision=step + 1),
                alert(f"{step:x}"),
            ]
            database.write(records, "log", database.position("log"), step + 1)
        return contents(database)


@pytest.mark.needs("postgres", "pgbouncer")
def test_through_pgbouncer_in_transaction_mode_the_same_is_stored_and_read(pooled):
    with ThreadPoolExecutor(3) as pool:
        for database in pool.map(open_url, [pooled] * 3):
            database.close()
    stored = fill(pooled)

    def read(_):
        with open_url(pooled) as database:
            return [database.position("log") for _ in range(10)], contents(database)

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(read, range(3))) == [([12] * 10, stored)] * 3


@pytest.mark.needs("postgres")
def test_of_several_hosts_the_one_that_is_up_is_used(postgres):
    url = postgres.create().replace("@", f"@127.0.0.1:{free_port()},")
    with open_url(url) as database:
        database.write([], "log", None, 1)
        assert database.position("log") == 1
        assert postgres.password not in database.name


@pytest.mark.parametrize(
    ("url", "options"),
    [
        ("postgresql://me:a,b@one,[::1]:6432/books", {"host": "one,::1", "port": "5432,6432"}),
        ("postgres://one:1,two:2/books", {"port": "1,2", "target_session_attrs": "read-write"}),
        ("postgresql://one,two/books?target_session_attrs=any", {"target_session_attrs": "any"}),
        ("postgresql://me@%2Frun%2Fpostgresql/books", {"host": "/run/postgresql"}),
    ],
)
def test_hosts_are_read_as_libpq_reads_them(url, options):
    parsed = parse_url(url)
    assert options.items() <= parsed.query.items()
    assert describe(parsed).startswith("books at ")


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("ssl_mode=require", "Did you mean sslmode?"),
        ("hunter2=1", "does not know"),
        ("connect_timeout=soon", "connect_timeout must be a number"),
        ("sslmode=always", 'invalid sslmode value: "always"'),
        ("host=127.0.0.1,127.0.0.1&port=a,b", "the port of each host"),
        ("sslmode=require&sslmode=disable", "sslmode"),
    ],
)
def test_a_bad_option_is_one_line_without_the_password(command, monkeypatch, option, cause):
    url = f"postgresql://me:hunter2@127.0.0.1:{free_port()}/books?{option}"
    monkeypatch.setenv("LEDGERWATCH_DATABASE__URL", url)
    status = 1 if option.startswith("sslmode") else 2
    (said,) = command("alerts", status=status).err.splitlines()
    assert cause in said
    assert "hunter2" not in said
