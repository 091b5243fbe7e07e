"""The finance dashboard's SQL, as its own role, on a real server that is set up as Compose's is."""

import json
import re
import subprocess
from datetime import UTC, datetime

import psycopg
import pytest
import yaml

from ledgerwatch.database import open_url
from ledgerwatch.engine.lines import series_name
from ops.monitoring import OPS
from ops.postgres.server import Postgres, programs
from tests.database.records import DAY, total
from tests.intraday.records import stored_stop

BOARDS = {path.stem: json.loads(path.read_text()) for path in OPS.glob("grafana/dashboards/*.json")}
MENU, WARNING_MENU = [
    one["query"] for one in BOARDS["finance"]["templating"]["list"] if one["type"] == "query"
]
WARNINGS, DAY_SO_FAR, CHART = [
    one["rawSql"] for panel in BOARDS["finance"]["panels"] for one in panel["targets"] if "rawSql" in one
]
ODD = "O'Brien\\'); DROP VIEW account_days; --"


@pytest.fixture(scope="module")
def reader():
    server = Postgres()
    server.settings["unix_socket_directories"] = server.folder
    with server:
        psql = [programs() / "psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", server.url()]
        subprocess.run([*psql, f"--file={OPS}/postgres/compose/roles.sql"], check=True)
        server.stop()
        rules = (OPS / "postgres/compose/pg_hba.conf").read_text()
        (server.folder / "data/pg_hba.conf").write_text(f"{rules}host all all 127.0.0.1/32 scram-sha-256\n")
        server.start()

        compose = yaml.safe_load((OPS.parent / "docker-compose.yml").read_text())
        sources = yaml.safe_load((OPS / "grafana/provisioning/datasources/ledgerwatch.yml").read_text())
        source, url = (
            sources["datasources"][1],
            compose["x-ledgerwatch"]["environment"]["LEDGERWATCH_DATABASE__URL"],
        )
        with open_url(url.replace(source["url"], f"{server.folder}&port={server.port}")) as database:
            rent = [total("rent", "5", day=DAY - 60), total("rent", "98", "1", day=DAY - 1, expected=100)]
            rent += [
                total("rent", "9", expected=100),
                total("rent", "0.5", revision=2, expected=100, flagged=-1),
            ]
            database.write([*rent, total(series_name("parent", "EUR"), "1"), total(ODD, "7")])
            database.write(stored_stop())
        login = {"user": source["user"], "dbname": source["jsonData"]["database"]}
        with psycopg.connect(
            host=str(server.folder), port=server.port, autocommit=True, **login
        ) as connection:
            yield connection


def ask(reader, query, **variables):
    """Fills in a query as Grafana does."""

    def quoted(found):
        return "'" + str(variables[found[1]]).replace("'", "''").replace('"', '\\"') + "'"

    march = r"\1 BETWEEN '2025-03-01T08:00:00Z' AND '2025-03-31T08:00:00Z'"
    query = re.sub(r"\$__timeFilter\((\w+)\)", march, query)
    assert "$" not in re.sub(r"\$\{\w+:sqlstring\}", "", query), "a variable is not quoted"
    return reader.execute(re.sub(r"\$\{(\w+):sqlstring\}", quoted, query)).fetchall()


@pytest.mark.needs("postgres")
def test_an_account_is_found_and_its_days_are_charted_against_its_band(reader):
    (rent, name), (_, other) = ask(reader, MENU, find="RENT")
    assert (name, other, len(ask(reader, MENU, find=""))) == ("rent", "parent (EUR)", 3)
    band = (100, 90, pytest.approx(110))
    assert ask(reader, CHART, account=rent) == [
        (datetime(2025, 3, 9, 12), 97, None, *band),
        (datetime(2025, 3, 10, 12), 0.5, 0.5, *band),
    ]
    assert ask(reader, CHART, account="") == []


@pytest.mark.needs("postgres")
def test_a_warning_is_listed_and_its_day_is_charted(reader):
    ((warning, summary),) = ask(reader, WARNING_MENU)
    assert ask(reader, WARNINGS) == [(datetime(2025, 3, 10, 12, 45, tzinfo=UTC), summary, "open")]
    points = ask(reader, DAY_SO_FAR, warning=warning)
    assert points[51:53] == [
        (datetime(2025, 3, 10, 12, 45, tzinfo=UTC), 480, 510),
        (datetime(2025, 3, 10, 13, tzinfo=UTC), None, 520),
    ]


@pytest.mark.needs("postgres")
def test_a_name_with_quotes_stays_text(reader):
    ((number, name),) = ask(reader, MENU, find=ODD)
    assert (name, ask(reader, CHART, account=number)[0][1]) == (ODD, 7)


@pytest.mark.needs("postgres")
def test_the_dashboards_role_reads_totals_and_warnings_and_nothing_else_and_writes_nothing(reader):
    readable = "SELECT DISTINCT table_name FROM information_schema.columns WHERE table_schema = 'public'"
    assert sorted(reader.execute(readable)) == [
        ("account_days",),
        ("series",),
        ("warning_points",),
        ("warnings",),
    ]
    for change in (
        "DELETE FROM series",
        "CREATE TABLE own ()",
        "CREATE TEMP TABLE own ()",
        "SET ROLE ledgerwatch",
    ):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            reader.execute(change)


def test_the_link_between_the_dashboards_stands_where_every_version_draws_it():
    assert [link.get("placement") for board in BOARDS.values() for link in board["links"]] == [None, None]
