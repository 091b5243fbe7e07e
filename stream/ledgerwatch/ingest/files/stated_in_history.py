"""The accounts and balances that a history states beside its lines."""

from collections import Counter
from collections.abc import Sequence

from ledgerwatch.engine import money
from ledgerwatch.engine.books.accounts import Account
from ledgerwatch.engine.books.stated import StatedBalance
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.lines import Lines, series_of
from ledgerwatch.ingest.files.history_file import HistoryFile
from ledgerwatch.ingest.files.history_rows import HistoryRows
from ledgerwatch.ingest.names import currency_name, entity_name, tidy


def accounts_in(rows: HistoryRows) -> dict[str, Account]:
    if audit := rows.table.grid.audit_file:
        return {tidy(code): account for code, account in audit.accounts.items() if code}
    return {tidy(code): Account(name=tidy(name)) for code, name in rows.account_names.items() if name}


def balances_in(rows: HistoryRows, chunks: Sequence[Lines]) -> tuple[StatedBalance, ...]:
    sums = Counter[tuple[str, str, str, int]]()
    if audit := rows.table.grid.audit_file:
        entity = entity_name(audit.company) if "entity" in rows.table else ""
        for (account, day), stated in audit.balances.items():
            sums[tidy(account), currency_name(audit.currency), entity, day] += money.millionths(stated)
    if rows.openings:
        openings = Lines.concatenate(rows.openings)
        days = openings.rows["day"].tolist()
        if rows.table.export.get("opening_journals"):
            # An open item may keep its date of last year, and the journal may be posted months late.
            days = [min([max(days), *(int(chunk.rows["day"].min()) for chunk in chunks)])] * len(days)
        amounts = money.to_ints(openings.rows["amount"])
        for series, day, amount in zip(openings.rows["series"].tolist(), days, amounts, strict=True):
            sums[*series_of(openings.names[series]), day - 1] += amount
    return tuple(StatedBalance(*key, amount) for key, amount in sorted(sums.items()))


def stated_by(files: Sequence[HistoryFile]) -> tuple[dict[str, Account], tuple[StatedBalance, ...]]:
    """Later files outrank earlier ones, but a year's closing balances outrank the next one's opening.

    Those have had the year's result closed to equity, which the lines may not have.
    """
    accounts = {code: account for file in files for code, account in file.accounts.items()}
    chosen: dict[tuple[str, int], tuple[bool, list[StatedBalance]]] = {}
    for file in files:
        own: dict[tuple[str, int], list[StatedBalance]] = {}
        for balance in file.balances:
            own.setdefault((balance.entity, balance.day), []).append(balance)
        for (entity, day), balances in own.items():
            closing = bool(file.chunks) and day >= to_day(file.first)
            if closing >= chosen.get((entity, day), (False,))[0]:
                chosen[entity, day] = closing, balances
    return accounts, tuple(sorted(balance for _, balances in chosen.values() for balance in balances))
