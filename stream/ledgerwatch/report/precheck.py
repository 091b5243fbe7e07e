"""What `precheck` says of a payment run, at the command line, in the API and in the app."""

import msgspec
import polars as pl
from sqlalchemy import Connection

from ledgerwatch.database.precheck import precheck
from ledgerwatch.engine.payments.proposals import THIS_RUN
from ledgerwatch.ingest.files.payment_run import PaymentRun
from ledgerwatch.report.payments import Payment, Suspect, payment, why
from ledgerwatch.report.phrases import long_day
from ledgerwatch.wording import counted, sum_of


class Hold(msgspec.Struct, frozen=True):
    """A row that should wait. Its first three fields are as the file gave them."""

    counterparty: str
    reference: str
    amount: str
    row: int
    kind: str
    probability: float
    why: str
    earlier: Payment


class Checked(msgspec.Struct, frozen=True):
    clear: bool
    checked: int
    held: list[Hold]
    summary: str


def check_run(connection: Connection, run: PaymentRun, are_invoices: bool = False) -> Checked:
    found, scorers = precheck(connection, run.lines, are_invoices)
    held = [_hold(suspect, run.lines, why(suspect, scorers)) for suspect in found.iter_rows(named=True)]
    rows = counted(len(run.lines), "invoice" if are_invoices else "payment")
    summary = f"Hold {len(held):,} of {rows}." if held else f"All clear: {rows} checked."
    if run.credits:
        summary += f" Left out {counted(run.credits, 'row')} with a credit note or a nil amount."
    return Checked(not held, len(run.lines), held, summary)


def sentence(hold: Hold) -> str:
    earlier = hold.earlier
    if day := earlier.date:
        twin = f"On {long_day(day)} the books have {sum_of(earlier.amount, earlier.currency)}"
    else:
        twin = f"Row {earlier.row} has {earlier.amount}"
    own = ", ".join(filter(None, [hold.counterparty, hold.reference, hold.amount]))
    other = ", ".join(filter(None, [earlier.counterparty, earlier.reference, earlier.entity]))
    doubt = "A duplicate" if hold.kind == "duplicate" else "The wrong payee"
    return f"Row {hold.row}: {own}. {doubt}? {hold.probability:.0%} likely. {twin} for {other}. {hold.why}"


def _hold(suspect: Suspect, lines: pl.DataFrame, reasons: str) -> Hold:
    given, earlier = lines.row(suspect["row"], named=True), payment(suspect, "earlier_")
    if earlier.journal == THIS_RUN:
        twin = lines.row(suspect["earlier_row"], named=True)
        earlier = Payment(twin["counterparty"], twin["reference"], twin["given"], row=twin["place"])
    about = given["counterparty"], given["reference"], given["given"], given["place"]
    return Hold(*about, suspect["kind"], round(suspect["probability"], 3), reasons, earlier)
