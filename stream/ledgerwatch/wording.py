"""Numbers, money, dates and lists as they stand in a sentence."""

from collections.abc import Iterable
from datetime import UTC, date, datetime
from decimal import Decimal

Amount = Decimal | float | str


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def sum_of(amount: Amount, currency: str | None = None) -> str:
    """`GBP 40,000.00`. It has no sign: say `side_of` it where that matters."""
    return f"{currency or ''} {abs(Decimal(amount)):,.2f}".lstrip()


def roughly(amount: Amount, currency: str | None = None) -> str:
    """`GBP 420,000`: an estimate, to three figures and without its sign."""
    value = Decimal(f"{abs(Decimal(amount)):.3g}")
    return sum_of(amount, currency) if value < 100 else f"{currency or ''} {value:,.0f}".lstrip()


def side_of(amount: Amount) -> str:
    return "credit" if Decimal(amount) < 0 else "debit"


def on_days(start: date, end: date) -> str:
    """`on 6 March`, or `from 13 to 19 October`."""
    if start == end:
        return f"on {start.day} {start:%B}"
    month = "" if (start.year, start.month) == (end.year, end.month) else f" {start:%B}"
    return f"from {start.day}{month} to {end.day} {end:%B}"


def utc_text(when: datetime) -> str:
    """`2025-03-06T09:30:00Z`, as instants are stored. Such texts sort in order of time."""
    return f"{when.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def capital(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the names and codes in the rest as they are."""
    return text[:1].upper() + text[1:]


def listed(names: Iterable[str]) -> str:
    return ", ".join([repr(name[:60]) for name in names][:30])


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def printable(text: str) -> str:
    """For a terminal, where a ledger's text must not move the cursor or begin a line."""
    return "".join(character if character.isprintable() else " " for character in text)
