"""The accounts and balances that exports state beside their lines, as audit files do."""

import msgspec
import numpy as np
from pydantic import TypeAdapter

from ledgerwatch.engine.books.accounts import Account
from ledgerwatch.engine.books.stated import StatedBalance
from ledgerwatch.engine.lines import Lines
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.state import State
from ledgerwatch.ingest.files.history_file import HistoryFile
from ledgerwatch.ingest.files.stated_in_history import stated_by
from ledgerwatch.plan_loading import with_history

_STATED = TypeAdapter(tuple[dict[str, Account], tuple[StatedBalance, ...]])


class _Statement(msgspec.Struct):
    first_row: Lines
    """It tells the opening balances from the closing ones."""
    document: bytes
    """JSON, since MessagePack stops at 64 bits."""


class Statements:
    """By path, the latest last."""

    def __init__(self, state: State) -> None:
        self._table = state.table("statements", dict[str, _Statement])
        self._own = self._table.get((), dict)

    def note(self, path: str, file: HistoryFile) -> None:
        if file.accounts or file.balances:
            earliest = min(file.chunks, key=lambda lines: lines.rows["day"].min())
            row = earliest.take(np.array([earliest.rows["day"].argmin()]))
            self.forget(path)
            self._own[path] = _Statement(row, _STATED.dump_json((dict(file.accounts), file.balances)))
            self._table[()] = self._own

    def forget(self, path: str) -> None:
        if self._own.pop(path, None):
            self._table[()] = self._own

    def added_to(self, plan: Plan) -> Plan:
        files = [
            HistoryFile(path, [one.first_row], [], [], *_STATED.validate_json(one.document))
            for path, one in self._own.items()
        ]
        return with_history(plan, HistoryFile("", [], [], [], *stated_by(files)))
