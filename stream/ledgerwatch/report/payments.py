"""Suspect payments in words, and as a table."""

import datetime
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

import msgspec
import pandas as pd

from ledgerwatch.engine import money
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.scoring.scorer import Scorers
from ledgerwatch.wording import capital

Suspect = Mapping[str, Any]
"""A row of `suspects`."""
MOST_FOR, MOST_AGAINST = 4, 2


class Payment(msgspec.Struct, frozen=True, omit_defaults=True):
    """One of a pair. It has a `row` if it is in the same file, and a `date` if it is in the books."""

    counterparty: str
    reference: str
    amount: str
    date: datetime.date | None = None
    row: int | None = None
    document_date: datetime.date | None = None
    currency: str = ""
    entity: str = ""
    account: str = ""
    department: str = ""
    journal: str = ""


def payment(suspect: Suspect, prefix: str = "") -> Payment:
    """The later of the pair, or with the prefix `earlier_` its twin."""
    own = {name.removeprefix(prefix): value for name, value in suspect.items() if name.startswith(prefix)}
    return Payment(
        own["counterparty"],
        own["reference"],
        _money(own["size"] if own["debit"] else -own["size"]),
        to_date(own["day"]),
        document_date=None if own["dated"] is None else to_date(own["dated"]),
        account=own["debit"] or own["credit"],
        **{name: own[name] for name in ("currency", "entity", "department", "journal")},
    )


def wrong_one(suspect: Suspect) -> str:
    """The prefix of the payment that is the error: the later of a duplicate, the earlier of a wrong payee."""
    return "earlier_" if suspect["kind"] == "wrong-payee" else ""


def reasons(suspect: Suspect, scorers: Scorers) -> tuple[list[str], list[str]]:
    """The weightiest for, and against."""
    weighed = scorers[suspect["kind"]].why(suspect["features"])
    speak_for = [reason.words for reason in weighed if reason.weight > 0][:MOST_FOR]
    if suspect["size"] != suspect["earlier_size"]:
        speak_for.insert(0, "one amount is the other with tax")
    return speak_for, [reason.words for reason in weighed[::-1] if reason.weight < 0][:MOST_AGAINST]


def why(suspect: Suspect, scorers: Scorers) -> str:
    speak_for, against = reasons(suspect, scorers)
    text = "; ".join(speak_for) or "the same amount"
    return f"{capital(text)}. But {'; '.join(against)}." if against else f"{capital(text)}."


def table(listed: Iterable[Suspect], scorers: Scorers) -> pd.DataFrame:
    """What `duplicates` writes."""
    columns = "kind date entity account counterparty reference amount earlier_date earlier_counterparty"
    columns += " earlier_reference probability why corrected currency journal earlier_entity earlier_journal"
    rows = []
    for suspect in listed:
        later, earlier = (msgspec.structs.asdict(payment(suspect, prefix)) for prefix in ("", "earlier_"))
        corrected = suspect["corrected_day"] and to_date(suspect["corrected_day"])
        judged = {"kind": suspect["kind"], "probability": f"{suspect['probability']:.6f}"}
        judged |= {"why": why(suspect, scorers), "corrected": corrected}
        rows.append(later | {f"earlier_{name}": value for name, value in earlier.items()} | judged)
    return pd.DataFrame(rows, columns=columns.split())


def _money(amount: float) -> str:
    return money.text(money.millionths(Decimal(repr(amount))))
