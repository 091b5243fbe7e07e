"""Drafts the journal that takes a confirmed error out of the books."""

from collections.abc import Iterator
from datetime import date

import pandas as pd
import polars as pl
from sqlalchemy import Connection

from ledgerwatch.database import line_store
from ledgerwatch.engine import money
from ledgerwatch.engine.books import frame
from ledgerwatch.engine.days import to_date, to_day
from ledgerwatch.engine.published import Alert
from ledgerwatch.report import phrases
from ledgerwatch.report.payments import Suspect, wrong_one

ENTERED_AGAIN = ("slipped-decimal", "flipped-sign", "wrong-account")
"""After these are reversed, the right entry is still to be made."""
_REVERSED = ("duplicate", "wrong-payee", "repeated-batch", "dormant-account", *ENTERED_AGAIN)
_PENNY = 0.005
_DEBITS = pl.col("amount").clip(lower_bound=0).sum()
_NET = pl.col("amount").sum().abs()


def of_suspect(connection: Connection, suspect: Suspect) -> pl.DataFrame:
    """The lines to reverse."""
    prefix = wrong_one(suspect)
    day, size = suspect[prefix + "day"], suspect[prefix + "size"]
    place = {name: suspect[prefix + name] for name in ("entity", "currency", "journal")}
    document = {name: suspect[prefix + name] for name in ("counterparty", "reference")}
    journal = line_store.read(connection, day, day).filter(**place)
    own = journal.filter(**document)
    for lines in journal, own, _second_copies(journal), _second_copies(own):
        if abs(lines.select(_DEBITS).item() - size) < _PENNY and lines.select(_NET).item() < _PENNY:
            return lines
    # It is one line of a run or of a list, whose other side is shared or unseen.
    sides = {suspect[prefix + "debit"]: size, suspect[prefix + "credit"]: -size}
    return _made_up(
        {account: amount for account, amount in sides.items() if account}, day, **place, **document
    )


def of_alert(connection: Connection, alert: Alert) -> pl.DataFrame | None:
    """None if there is nothing to reverse, or no lines add up to what the alert says."""
    if alert.check not in _REVERSED:
        return None
    days = line_store.read(connection, to_day(alert.start), to_day(alert.end))
    days = days.filter(entity=alert.entity or "", currency=alert.currency or "")
    worth = abs(float(alert.actual)) if alert.check in ENTERED_AGAIN else float(phrases.stake(alert))
    for lines in _readings(alert, days):
        # An alert is worth either its whole entry, or its own account's part.
        whole, own = lines.select(_DEBITS).item(), lines.filter(account=alert.account).select(_NET).item()
        if len(lines) and min(abs(whole - worth), abs(own - worth)) < _PENNY:
            return lines
    return None


def _readings(alert: Alert, days: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Which lines of its days may be the error, the likeliest first."""
    named = days.filter(pl.col("journal").is_in(_wrong_journals(alert)))
    yield named

    alone = days.filter(account=alert.account, journal="", amount=float(alert.actual))
    if alert.counterparty:
        alone = alone.filter(counterparty=alert.counterparty)
    yield alone.tail(1)

    if alert.check in ("duplicate", "repeated-batch"):
        yield _second_copies(named)  # Both copies may have one journal's number.
        in_its_accounts = pl.col("account").is_in(alert.accounts or [alert.account])
        on_other_side = in_its_accounts.any().over("journal") & (pl.col("journal") != "")
        yield _second_copies(days.filter(in_its_accounts | on_other_side))


def _wrong_journals(alert: Alert) -> list[str]:
    """An alert about a pair names the earlier journal, and then the later."""
    if alert.check == "duplicate":
        return alert.journals[-1:]
    return alert.journals[:1] if alert.check == "wrong-payee" else alert.journals


def journal(wrong: list[pl.DataFrame], day: date) -> pd.DataFrame:
    """Each frame's lines on their other side, as an export that a ledger can take in."""
    rows, every = [], frame.concatenate(wrong)
    carried = [name for name in frame.dimensions(every) if name not in ("user", "source")]
    numbers = [number for number, lines in enumerate(wrong, 1) for _ in range(len(lines))]
    for number, line in zip(numbers, every.iter_rows(named=True), strict=True):
        amount, original = money.text(abs(line["exact"])), line["journal"]
        of = f"journal {original}" if original else "the entry"
        rows.append(
            {
                "date": day,
                "journal": f"REV-{day:%Y%m%d}-{original or number}",
                **{name: line[name] for name in frame.SERIES},
                "debit": amount if line["exact"] < 0 else "",
                "credit": amount if line["exact"] > 0 else "",
                "counterparty": line["counterparty"],
                "reference": line["reference"],
                "memo": f"Reverses {of} of {phrases.day(to_date(line['day']))}",
                **{name: line[frame.column_of(name)] for name in carried},
            }
        )
    table = pd.DataFrame(rows)
    return table.drop(columns=[name for name in ("entity", "currency") if (table[name] == "").all()])


def _second_copies(lines: pl.DataFrame) -> pl.DataFrame:
    alike = ["account", "exact", "counterparty", "reference"]
    return lines.filter(pl.int_range(pl.len()).over(alike) >= (pl.len().over(alike) + 1) // 2)


def _made_up(amounts: dict[str, float], day: int, **texts: str) -> pl.DataFrame:
    rows = [
        texts | {"account": account, "day": day, "amount": amount, "exact": round(amount * money.MILLION)}
        for account, amount in amounts.items()
    ]
    return pl.DataFrame(rows, frame.SCHEMA)
