"""`watch --sql` reads a ledger's own database, and nothing else happens to that database."""

from decimal import Decimal
from pathlib import Path

import pandas as pd
import pytest
from sqlalchemy import NullPool, create_engine, make_url, text

WHOLE = "-- All lines, as of :today;\nSELECT code AS account, day AS date, amount FROM gl;"
RECENT = "SELECT code AS account, day AS date, amount FROM gl WHERE day >= :since OR entered >= :since"


class Erp:
    def __init__(self, url, desk, books):
        self.url, self.desk = url, desk
        self.engine = create_engine(url.replace("postgresql://", "postgresql+psycopg://"), poolclass=NullPool)
        self.run("CREATE TABLE gl (code text, day date, amount numeric(18, 3), entered date)")
        rows = books[books["date"].between("2025-05-01", "2025-06-09")].to_numpy()
        self.run("INSERT INTO gl VALUES " + ",".join(f"('{a}', '{d}', {n}, '{d}')" for a, d, n in rows))

    def run(self, statement):
        with self.engine.begin() as connection:
            connection.execute(text(statement))

    def rows(self):
        with self.engine.connect() as connection:
            found = connection.execute(text("SELECT code, day, amount FROM gl")).all()
        rows = [(code, str(day), Decimal(str(amount))) for code, day, amount in found]
        return pd.DataFrame(rows, columns=["account", "date", "amount"])

    def watch(self, query, as_of="2025-06-10", status=0, url=None):
        Path("gl.sql").write_text(query)
        line = f"watch --query gl.sql --from 2025-06-08 --recent-days 10 --as-of {as_of} --sql"
        return self.desk.command(line, url or self.url, status=status)


@pytest.fixture
def erp(database_url, desk, books):
    return Erp(database_url, desk, books)


@pytest.mark.parametrize("query", [WHOLE, RECENT], ids=["whole", "recent"])
def test_edits_deletions_and_late_rows_are_picked_up(erp, desk, query):
    erp.watch(query)
    erp.run("UPDATE gl SET amount = 1.234 WHERE code = 'fees' AND day = '2025-06-03'")
    erp.run("DELETE FROM gl WHERE day IN ('2025-05-30', '2025-06-09')")
    erp.run("INSERT INTO gl VALUES ('audit', '2025-05-02', 50000, '2025-06-10')")
    assert "Added 1 row, changed 1 and removed 6." in erp.watch(query, "2025-06-11").err
    erp.run("INSERT INTO gl VALUES ('fees', '2025-06-11', 7, '2025-06-11')")
    assert "Added 1 row, changed 0 and removed 0." in erp.watch(query, "2025-06-12").err
    desk.holds(erp.rows())


def test_a_query_with_a_window_of_its_own_leaves_earlier_days_standing(erp, desk):
    for start in "05-01", "06-01", "06-02":
        erp.watch(f"SELECT code AS account, day AS date, amount FROM gl WHERE day >= '2025-{start}'")
    desk.holds(erp.rows())


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM gl",
        "SELECT 1; COMMIT; DELETE FROM gl",
        "WITH gone AS (DELETE FROM gl RETURNING *) SELECT * FROM gone",
        "WITH one AS (SELECT 1) DELETE FROM gl",
    ],
)
def test_a_query_that_writes_is_refused(erp, query):
    said = erp.watch(query, status=2).err
    assert "gl.sql" in said
    assert len(erp.rows()) == 120


@pytest.mark.needs("postgres")
@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
def test_the_password_is_never_shown(erp, monkeypatch):
    url = make_url(erp.url)
    password = url.password or "hunter2"
    right = url.set(password=password).render_as_string(hide_password=False)
    runs = [
        erp.watch(WHOLE, url=right),
        erp.watch("SELECT absent FROM gl", url=right, status=2),
        erp.watch(WHOLE, url=right.replace(f"/{url.database}", "/absent"), status=1),
        erp.watch(WHOLE, url=right.replace(password, f"x@{password}"), status=2),
    ]
    assert [password in run.out + run.err for run in runs] == [False] * 4
    assert 'column "absent" does not exist' in runs[1].err
    monkeypatch.setenv("LEDGERWATCH_SQL", right)
    Path("gl.sql").write_text(WHOLE)
    assert "Added 0 rows" in erp.desk.command("watch --query gl.sql --as-of 2025-06-10").err
