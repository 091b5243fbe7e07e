import polars as pl
import pytest

from ledgerwatch.engine.books.documents import document_key, document_number
from ledgerwatch.engine.books.parties import RESPELT, likeness, party_key


def keys(*names):
    return party_key(pl.Series(names, dtype=pl.String))


@pytest.mark.parametrize(
    "spellings",
    [
        ("Ormond Paper Ltd", "ORMOND PAPER LIMITED", " ormond  paper ltd.", "The Ormond Paper Co. Ltd"),
        ("Holt & Reed LLP", "REED AND HOLT", "Holt, Reed L.L.P."),
        ("CITY OF PIERRE", "Pierre-City of"),
        ("J.B. O'Neill", "JB ONEILL", "O\u2019Neill, J B"),
        ("Müller GmbH & Co. KG", "MULLER"),
    ],
)
def test_spellings_of_one_party_share_a_key(spellings):
    assert keys(*spellings).n_unique() == 1


def test_other_parties_keep_their_own_keys():
    names = [
        "Customer A",
        "Customer B",
        "Supplier 1",
        "Supplier 12",
        "Flat 1, 2 High St",
        "Flat 2, 1 High St",
    ]
    names += ["The Company", "Limited", "AB Foods", "Foods", "東京電力", "東京ガス", "???", ""]
    assert keys(*names).n_unique() == len(names)
    assert keys("", None, " ").to_list() == ["", "", ""]
    assert keys().to_list() == []


def test_a_slip_is_a_respelling_and_the_next_supplier_code_is_not():
    these = keys("Kestrel Components", "Supplier 1041", "Kestrel Components", "")
    those = keys("Kestral Components Ltd", "Supplier 1042", "Kestrel Logistics", "")
    assert (likeness(these, those) > RESPELT).to_list() == [True, False, False, False]


def test_a_reference_loses_only_what_typing_adds():
    typed = [
        "INV-00123",
        "123",
        "inv 00123",
        "Invoice No. 123",
        "op 07731",
        "0049061-IN",
        "CN-123",
        "000",
        "",
    ]
    key = document_key(pl.col("typed"))
    found = pl.DataFrame({"typed": typed}).select(key=key, number=document_number(key))
    assert found["key"].to_list() == ["123", "123", "123", "123", "OP7731", "49061IN", "CN123", "0", ""]
    assert found["number"].to_list()[4:6] == ["7731", "49061"]
