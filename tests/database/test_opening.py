"""Where the database is, its migrations, and what happens while it is away."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect, text

from ledgerwatch.database import DatabaseUnavailable, NoDatabase, migrations, open_database, open_url, schema
from ledgerwatch.settings import Settings
from ledgerwatch_models.errors import InputError, ServiceError
from ops.postgres.server import Postgres, programs
from tests.database.contents import contents
from tests.database.records import alert, amounts, counted, line, lines_of, total

FOLDER = Path(migrations.__file__).parent


def test_each_prefix_has_a_private_file_in_the_data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    with open_database(Settings(kafka={"prefix": "books"})) as database, database.reading() as connection:
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.rglob("*")}
    assert modes == {"ledgerwatch": 0o700, "books.db": 0o600, "books.db-wal": 0o600, "books.db-shm": 0o600}


def test_the_migrations_build_the_schema_that_the_code_uses(database):
    assert ScriptDirectory(FOLDER).get_heads() == [migrations.LATEST]
    with database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": migrations.VERSION_TABLE})
        assert compare_metadata(context, schema.metadata) == []


def test_an_empty_database_is_not_set_up_by_a_reader(database_url):
    with pytest.raises(NoDatabase):
        open_url(database_url, create=False)


def test_threads_that_start_together_all_open_it(database_url):
    with ThreadPoolExecutor(4) as pool:
        for database in pool.map(open_url, [database_url] * 4):
            with database:
                assert database.position("log") is None


def test_processes_that_start_together_all_open_it(database_url):
    program = "import sys; from ledgerwatch.database import *; print(flush=True); open_url(input()).close()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen([sys.executable, "-c", program], **pipes) for _ in range(3)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(database_url, file=process.stdin, flush=True)
    for process in processes:
        process.communicate()
    assert [process.returncode for process in processes] == [0, 0, 0]


@pytest.mark.parametrize("fails", [False, True])
def test_a_later_release_migrates_whole_or_not_at_all(database, database_url, tmp_path, monkeypatch, fails):
    database.write([counted(line("rent", "5"))])
    later = shutil.copytree(FOLDER, tmp_path / "migrations")
    (later / "versions/later.py").write_text(
        "from alembic import op\n"
        f"revision, down_revision = 'later', '{migrations.LATEST}'\n"
        f"def upgrade(): op.execute('CREATE TABLE added (x integer)'); assert not {fails}\n"
    )
    with monkeypatch.context() as patch:
        patch.setattr(migrations, "__file__", str(later / "__init__.py"))
        patch.setattr(migrations, "LATEST", "later")
        with pytest.raises(AssertionError) if fails else nullcontext():
            open_url(database_url).close()
    assert inspect(database.engine).has_table("added") != fails
    assert amounts(lines_of(database, "rent")) == ["5.00"]
    with nullcontext() if fails else pytest.raises(ServiceError, match=r"schema later.*upgrade Ledgerwatch"):
        open_url(database_url).close()


@pytest.mark.parametrize(
    "url",
    [
        "hunter2",
        "mysql://me:hunter2@127.0.0.1/books",
        "postgresql://me:hunter2/books",
        "postgresql://me:x@hunter2@127.0.0.1/books",
        "postgresql://me:x@/hunter2@127.0.0.1/books",
        "sqlite://me:hunter2@/books.db",
        "sqlite://",
    ],
)
def test_a_bad_url_is_refused_without_its_password(url):
    with pytest.raises(InputError, match=r"database\.url") as refused:
        open_url(url)
    assert "hunter2" not in str(refused.value)


def test_a_path_that_cannot_hold_a_database_is_named_and_left_alone(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("not a database " * 100)
    for path in notes, notes / "below.db", tmp_path:
        with pytest.raises(ServiceError, match=str(path)):
            open_url(path)
    assert notes.read_text() == "not a database " * 100


@pytest.mark.needs("postgres")
def test_a_wrong_password_is_not_shown(postgres):
    for url in postgres.url(), postgres.url().replace(f":{postgres.password}", "") + "?password=hunter2":
        with pytest.raises(DatabaseUnavailable, match="password authentication failed") as refused:
            open_url(url.replace(postgres.password, "hunter2"))
        assert "hunter2" not in str(refused.value)


@pytest.mark.needs("postgres")
def test_writing_goes_on_after_the_server_has_crashed():
    with Postgres() as server, open_url(server.create()) as database:
        database.write([counted(line("rent", "1"))], "log", None, 1)
        with pytest.raises(DatabaseUnavailable), database.writing() as connection:
            server.kill()
            connection.execute(text("SELECT 1"))
        for attempt in lambda: database.write([], "log", 1, 2), lambda: database.decisions(0):
            with pytest.raises(DatabaseUnavailable, match=f"127.0.0.1:{server.port}"):
                attempt()
        server.start()
        database.write([counted(line("rent", "2"))], "log", database.position("log"), 2)
        assert amounts(lines_of(database, "rent")) == ["1.00", "2.00"]


def as_documented(program, url, folder):
    manual = (Path(__file__).parents[2] / "docs/database.md").read_text()
    (command,) = re.findall(rf"^{program} .*", manual, re.MULTILINE)
    environment = os.environ | {"LEDGERWATCH_DATABASE__URL": url}
    subprocess.run(f"{programs()}/{command}", shell=True, check=True, cwd=folder, env=environment)


@pytest.mark.needs("postgres")
def test_a_backup_is_restored_into_an_empty_database(postgres, tmp_path):
    lost, empty = postgres.create(), postgres.create()
    with open_url(lost) as database:
        database.write([counted(line("rent", "1")), total("rent", "1"), alert("a")], "log", None, 3)
        whole = contents(database)
    as_documented("pg_dump", lost, tmp_path)
    as_documented("pg_restore", empty, tmp_path)
    with open_url(empty, create=False) as database:
        assert contents(database) == whole


def test_a_backup_restored_under_a_running_writer_catches_up(database, database_url, tmp_path):
    log = [counted(line("rent", "1")), counted(line("fees", "2")), total("fees", "2"), alert("a")]
    database.write(log[:1], "log", None, 1)
    backup = tmp_path / "backup"
    if database.engine.name == "sqlite":
        with closing(sqlite3.connect(database.name)) as source, closing(sqlite3.connect(backup)) as copy:
            source.backup(copy)
            database.write(log[1:], "log", 1, 4)
            whole = contents(database)
            copy.backup(source)
    else:
        as_documented("pg_dump", database_url, tmp_path)
        database.write(log[1:], "log", 1, 4)
        whole = contents(database)
        as_documented("pg_restore", database_url, tmp_path)
    assert database.position("log") == 1
    database.write(log[1:], "log", 1, 4)
    assert contents(database) == whole
