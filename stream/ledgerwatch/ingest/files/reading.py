"""Reads one export: by the reading that its own figures bear out, or not at all."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from itertools import islice
from typing import Any

from ledgerwatch.engine import money
from ledgerwatch.engine.days import Days
from ledgerwatch.engine.lines import Lines
from ledgerwatch.ingest.files.amounts import Signs
from ledgerwatch.ingest.files.history_file import HistoryFile
from ledgerwatch.ingest.files.history_rows import HistoryRows
from ledgerwatch.ingest.files.natural_sides import with_debits_positive
from ledgerwatch.ingest.files.options import FileOptions, setting
from ledgerwatch.ingest.files.proof import HALF_A_CENT, Proof
from ledgerwatch.ingest.files.refusals import Ambiguous, CutOff, Unsettled
from ledgerwatch.ingest.files.stated_in_history import accounts_in, balances_in
from ledgerwatch.ingest.files.table import Tabular
from ledgerwatch_models.errors import InputError

_BEYOND_DOUBT = 0.95
"""Where this share of the entries balance, no other reading of the signs is tried."""
_BATCHES_TRIED = 2  # before an option is advised
_MOST_REMEDIES = 3  # one after another


@dataclass(frozen=True)
class Reading:
    rows: HistoryRows
    chunks: list[Lines]
    proof: Proof

    @property
    def fit(self) -> float:
        return max(self.proof.balanced, self.proof.followed)


@dataclass(frozen=True)
class Reader:
    source: Tabular
    options: FileOptions
    days: Days
    today: date | None

    def read(
        self, on_header: Callable[[HistoryRows], object], on_rows: Callable[[int], object]
    ) -> tuple[HistoryFile, str]:
        """Also the company's number or name, where an audit file gives it."""
        try:
            on_header(rows := self._rows())
            reading = self._by_proof(_reading(rows, on_rows))
        except Unsettled as refusal:
            raise InputError(self._advised(refusal)) from None
        _check_end(reading)
        _check_running_balance(reading)
        rows, chunks, table = reading.rows, reading.chunks, reading.rows.table
        remarks, options = rows.remarks, self.options
        chosen = options.flip_sign or options.signed_columns is not None
        if chunks and table.export.get("natural_sides") and "amount" in table and not chosen:
            lines, said = with_debits_positive(chunks)
            chunks, remarks = [lines], remarks + said
        audit, renumbers = table.grid.audit_file, table.export.get("renumbers", False)
        stated = accounts_in(rows), balances_in(rows, chunks)
        file = HistoryFile(table.name, chunks, rows.rejected, remarks, *stated, renumbers=renumbers)
        return file, (audit.registration or audit.company) if audit else ""

    def _rows(self, signs: Signs | None = None) -> HistoryRows:
        return HistoryRows(self.source, self.options, self.days, self.today, signs)

    def _by_proof(self, usual: Reading) -> Reading:
        """A negative credit may be a reversal, or may only carry its sign."""
        amounts = usual.rows.amounts
        if self.options.signed_columns is not None or not amounts.has_negatives:
            return usual
        if usual.proof.balanced >= _BEYOND_DOUBT and not amounts.mostly_negative:
            return usual
        # A reading under which most debits are negative may balance, but is upside down.
        others: list[Signs] = ["ignored"] if "debit" in amounts.mostly_negative else ["carried", "ignored"]
        readings = [_reading(self._rows(signs)) for signs in others]
        best = max([usual, *readings], key=lambda reading: reading.fit)
        rivals = [one for one in (usual, *readings) if one.fit == best.fit and _differ(one, best)]
        if best.fit > 0.5 and best is not usual and not any(one is usual for one in rivals):
            best.rows.remarks.append("Took negative debits or credits as they make the file's figures agree.")
            return best
        if amounts.mostly_negative and (best.fit <= 0.5 or rivals):
            problem = f"{usual.rows.table.name}: the {amounts.mostly_negative[-1]}s are mostly negative"
            fix = f"Pass {setting('signed_columns')} if they carry their signs, else --no-signed-columns"
            raise Ambiguous(f"{problem}. {fix}")
        return usual

    def _advised(self, refusal: Unsettled) -> str:
        advice, failure = self._remedies(refusal, _MOST_REMEDIES)
        if failure and not advice:
            advice = [f"The likeliest reading fails too: {failure}"]
        return ". ".join(filter(None, [refusal.problem, *advice, refusal.otherwise]))

    def _remedies(self, refusal: Unsettled, most: int) -> tuple[list[str], str]:
        """The advice that leads to lines, or else what stands in the way."""
        failures = []
        for remedy in refusal.remedies if most else ():
            trial = replace(self, options=_updated(self.options, remedy.options))
            try:
                rows = trial._rows()
                if list(islice(rows, _BATCHES_TRIED)) or not rows.rejected:
                    return [remedy.advice], ""
            except Unsettled as further:
                if advice := trial._remedies(further, most - 1)[0]:
                    return [remedy.advice, *advice], ""
            except Ambiguous:  # a question that any answer settles
                return [remedy.advice], ""
            except InputError as error:
                failures.append(str(error))
        return [], failures[0] if failures else ""


def _updated(options: FileOptions, changes: dict[str, Any]) -> FileOptions:
    return options.model_copy(update=changes | {"columns": options.columns | changes.get("columns", {})})


def _reading(rows: HistoryRows, on_rows: Callable[[int], object] = lambda rows: None) -> Reading:
    chunks = []
    for lines in rows:
        chunks.append(lines)
        on_rows(len(lines))
    return Reading(rows, chunks, Proof(chunks, rows.running_balances))


def _differ(one: Reading, other: Reading) -> bool:
    pairs = zip(one.chunks, other.chunks, strict=True)
    return any((own.rows["amount"] != theirs.rows["amount"]).any() for own, theirs in pairs)


def _check_end(reading: Reading) -> None:
    """A file that stops inside its last amount leaves its last journal out of balance."""
    if not (ending := reading.rows.doubts.open_ending) or not (gap := reading.proof.last_gap()):
        return
    last = float(money.to_floats(reading.chunks[-1].rows["amount"][-1:])[0])
    lost_its_sign = abs(abs(gap) - 2 * abs(last)) < HALF_A_CENT  # as in 400.00- or 400.00 CR
    if not ending.has_cents or lost_its_sign:
        place = f"{reading.rows.table.name}, row {ending.row}"
        raise CutOff(
            f"{place}: seems cut off, as its journal is out by {abs(gap):,.2f}. If not, end the line"
        )


def _check_running_balance(reading: Reading) -> None:
    if reading.rows.is_whole and (row := reading.proof.first_jump()):
        table = reading.rows.table
        problem = f"{table.column('balance')} does not follow from the rows, so one may be missing or misread"
        fix = "Export it again, or pass --column balance= if rows were taken out on purpose"
        raise InputError(f"{table.name}, row {row}: {problem}. {fix}")
