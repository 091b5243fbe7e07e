from decimal import Decimal

import numpy as np
import pytest

from benchmarks.database import workload
from ledgerwatch.database import line_index, line_search, schema
from ledgerwatch.engine.lines import REVERSE
from ledgerwatch.engine.stored import HistoryBegins, Settled
from tests.database.records import DAY, amounts, counted, line


def found(database, wanted, **more):
    with database.reading() as connection:
        return sorted(amounts(line_search.find(connection, wanted, 100, **more).lines), key=Decimal)


@pytest.mark.parametrize("closed", [DAY - 1, DAY + 1], ids=["open days", "closed days"])
def test_a_line_is_found_however_its_party_number_or_amount_is_typed(database, closed):
    posted = counted(
        line("rent", "1", counterparty="Café Müller GmbH", reference="INV-00123"),
        line("rent", "2", DAY + 1, counterparty="CAFE MULLER", journal="JE-123"),
        line("rent", "3", counterparty="Café Müller & Söhne", reference="1234", journal="Opening"),
        line("bank", "-21186.40", counterparty="100% Tea", reference="123X"),
        line("bank", "21186.60"),
        line("bank", "123456789012345.678901"),
    )
    database.write([posted, Settled(closed)])
    wanted = {
        "123": ["-21186.40", "1.00", "2.00"],
        "inv 123": ["-21186.40", "1.00", "2.00"],
        "je123": ["2.00"],
        "opening": ["3.00"],
        "12": [],
        "--": [],
    }
    assert {text: found(database, line_search.numbered(text)) for text in wanted} == wanted
    assert found(database, line_search.journal("JE-123")) == ["2.00"]
    assert found(database, line_search.amount(Decimal("21186.40"), exactly=True)) == ["-21186.40"]
    assert found(database, line_search.amount(Decimal(21186), exactly=False)) == ["-21186.40", "21186.60"]
    assert found(database, line_search.amount(Decimal("123456789012345.678901"), exactly=True))
    with database.reading() as connection:
        assert line_index.parties(connection, ["müll", "SOHNE"], 9) == ["Café Müller & Söhne"]
        assert line_index.parties(connection, ["%"], 9) == []
        spelt = line_search.spellings(connection, "cafe muller")
        joined = line_search.spellings(connection, "100% Tea", {"100% Tea": "CAFE MULLER"})
        parted = line_search.spellings(connection, "CAFE MULLER", {"CAFE MULLER": "CAFE MULLER"})
    assert (set(joined), parted) == ({"100% Tea", "CAFE MULLER", "Café Müller GmbH"}, ["CAFE MULLER"])
    assert found(database, line_search.party(spelt)) == ["1.00", "2.00"]


def test_the_index_follows_late_lines_withdrawals_merges_and_a_new_history(database):
    acme = line_search.party(["Acme"])
    database.write([counted(line("rent", "5", counterparty="Quay")), Settled(DAY)])
    database.write([counted(*(line("rent", amount, counterparty="Acme") for amount in "67")), Settled(DAY)])
    assert found(database, acme) == ["6.00", "7.00"]
    database.write([counted(line("rent", "6", action=REVERSE)), Settled(DAY + 1)])
    assert found(database, acme) == ["7.00"]
    database.write(
        [HistoryBegins(DAY + 1), counted(line("rent", "8", counterparty="Pier")), Settled(DAY + 2)]
    )
    assert (found(database, acme), found(database, line_search.party(["Pier"]))) == ([], ["8.00"])


def test_names_are_stored_again_after_a_restore_under_a_writer(database):
    for day in DAY, DAY + 1:
        with database.writing() as connection:
            connection.execute(schema.party_names.delete())
        database.write([counted(line("rent", "5", day, counterparty="Quay")), Settled(day)])
    with database.reading() as connection:
        assert line_index.parties(connection, ["qu"], 9) == ["Quay"]


def test_a_rare_term_reads_few_blocks_and_a_common_one_stops_early(database, monkeypatch):
    days = [workload.day_of_lines(DAY + at, 50, 9000, detailed=True) for at in range(6)]
    database.write([*(part for day in days for part in workload.counted(day)), Settled(DAY + 5)])
    journal = line_search.journal(days[2].details["journal"][0].as_py())
    monkeypatch.setattr(line_search, "LINES_AT_ONCE", 1)
    with database.reading() as connection:
        blocks = line_index.candidates(connection, journal.terms, 0, DAY + 9)
        common = line_search.find(connection, line_search.party(["Supplier 7"]), 5)
    assert len(found(database, journal)) == 2
    assert len(blocks) >= 18
    assert sum(may_hold for _, may_hold in blocks) <= 3
    assert len(common.lines) == np.sum(days[5].details["counterparty"].to_numpy(False) == "Supplier 7") > 5
    assert common.rest == DAY + 4
