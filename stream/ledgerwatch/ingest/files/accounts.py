"""Reads what the user says of each account."""

import logging

from ledgerwatch.engine.plan import Account
from ledgerwatch.ingest.files.amounts import Amounts
from ledgerwatch.ingest.files.cells import keyword
from ledgerwatch.ingest.files.header import Layout
from ledgerwatch.ingest.files.history_rows import cell_account
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.files.side_file import mention_remarks, optional_numbers
from ledgerwatch.ingest.files.table import TOTALS, Table, Tabular
from ledgerwatch.ingest.names import tidy

log = logging.getLogger(__name__)

ACCOUNTS = Layout("accounts", (("account",),), ("profile", "min_amount", "owner"))


def read_accounts(source: Tabular, options: FileOptions) -> dict[str, Account]:
    table = Table(source, ACCOUNTS, options)
    mention_remarks(table)
    numbers = Amounts(table, ["min_amount"])
    accounts: dict[str, Account] = {}
    for batch in table.batches():
        names = batch.each("account", cell_account)
        profiles = batch.each("profile", lambda text: keyword(text) or None)
        owners = batch.each("owner", lambda text: tidy(text) or None)
        least = optional_numbers(numbers, batch, "min_amount")
        for at, account in enumerate(map(Account, profiles, least, owners)):
            if accounts.setdefault(names[at], account) != account:
                raise batch.error(at, "account", "is listed earlier with other values")
    if len(accounts) > 1 and next(reversed(accounts)).casefold() in TOTALS:
        log.warning("Left out the last row of %s: a total of other rows.", table.name)
        accounts.popitem()
    return accounts
