"""Reads what the user says of each account."""

from graphlib import CycleError, TopologicalSorter

from ledgerwatch.engine.plan import Account
from ledgerwatch.engine.published import Direction
from ledgerwatch.ingest.files.cells import keyword
from ledgerwatch.ingest.files.header import Layout
from ledgerwatch.ingest.files.history_rows import cell_account
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.files.report_rows import TOTALS
from ledgerwatch.ingest.files.side_file import SideFile
from ledgerwatch.ingest.files.table import Tabular
from ledgerwatch.ingest.names import tidy, unguarded
from ledgerwatch_models.errors import InputError

_OPTIONAL = ("profile", "min_amount", "owner", "name", "parent", "formerly", "direction")
_SIDES: dict[str, Direction | None] = {"above": "above", "below": "below", "both": None, "": None}


def read_accounts(source: Tabular, options: FileOptions) -> dict[str, Account]:
    file = SideFile(source, Layout("accounts", (("account",),), _OPTIONAL), options)
    accounts: dict[str, Account] = {}
    for batch in (block.where(~block.blank(*block.cells)) for block in file.blocks()):
        sides = batch.each("direction", keyword)
        batch.refuse([side not in _SIDES for side in sides], "direction", "is neither above nor below")
        columns = [batch.each("profile", lambda text: keyword(text) or None)]
        columns += [batch.each(field, lambda text: tidy(unguarded(text)) or None) for field in _OPTIONAL[2:6]]
        least = file.optional_numbers(batch, "min_amount")
        rows = map(Account, columns[0], least, *columns[1:], map(_SIDES.get, sides))
        pairs = zip(batch.each("account", cell_account), rows, strict=True)
        differs = [accounts.setdefault(code, row) != row for code, row in pairs]
        batch.refuse(differs, "account", "is listed earlier with other values")
    if len(accounts) > 1 and next(reversed(accounts)).casefold() in TOTALS:
        accounts.popitem()
    for field in "parent", "formerly":
        try:
            TopologicalSorter(
                {code: {getattr(row, field)} - {code} for code, row in accounts.items()}
            ).prepare()
        except CycleError as error:
            raise InputError(
                f"{file.name}: {field} goes round in a circle: {', '.join(error.args[1])}"
            ) from None
    return accounts
