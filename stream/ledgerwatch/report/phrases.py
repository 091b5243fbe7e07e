"""Figures, dates and findings in a controller's words. The app, the report and the workbook share them."""

from collections.abc import Sequence
from datetime import date
from decimal import ROUND_HALF_UP, Decimal, localcontext

from ledgerwatch.engine import money
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.detect.checks.catalogue import CHECKS, DAY_TOTAL, Check
from ledgerwatch.engine.detect.totals.band import Rule
from ledgerwatch.engine.published import Alert, Cause, FlowWarning, Total
from ledgerwatch.wording import printable, side_of

Number = Decimal | float | str
MINUS = "\N{MINUS SIGN}"
DASH = "\N{EN DASH}"

VERDICTS = {"error": "Error", "one-off": "One-off", "normal": "Normal"}
MEANINGS = {
    "error": "Something was wrong. It will alert again.",
    "one-off": "Right, but exceptional. It will alert again.",
    "normal": "Right, and expected. The like stays quiet.",
}
_FALLBACK = "A plain forecast stood in for the model's."
_UNJUDGED = {
    "unscored": "Not judged yet: it has no forecast, or its lines are usually posted later.",
    "warming-up": "Not judged: the account's habits were still being learned.",
    "inactive": "No total: the account had not begun, or had retired.",
}


def as_decimal(millionths: int) -> Decimal:
    return Decimal(money.text(millionths))


def exact(amount: Number) -> str:
    """A posted amount, with every decimal that it has."""
    value = Decimal(str(amount))
    decimals = len(f"{value:.6f}".rstrip("0").partition(".")[2])
    return f"{value:z,.{max(2, decimals)}f}".replace("-", MINUS)


def rounded(amount: Number) -> str:
    """An estimate or a sum to scan, in whole units unless it is small."""
    value = Decimal(str(amount))
    with localcontext(rounding=ROUND_HALF_UP):  # as the chart does
        return f"{value:z,.{2 if 0 < abs(value) < 100 else 0}f}".replace("-", MINUS)


def signed(amount: Number) -> str:
    return ("+" if Decimal(str(amount)) > 0 else "") + rounded(amount)


def sided(amount: Number) -> str:
    """Such as `a credit of 41,200`."""
    value = Decimal(str(amount))
    return f"a {side_of(value)} of {rounded(abs(value))}" if value else "nothing"


def chance(probability: float) -> str:
    if probability >= 0.99:
        return "Almost surely an error"
    return f"About {max(probability, 0.01):.0%} likely to be an error"


def day(when: date) -> str:
    return f"{when:%a} {when.day} {when:%b %Y}"


def long_day(when: date | int) -> str:
    """Such as `31 March 2025`."""
    when = to_date(when) if isinstance(when, int) else when
    return f"{when.day} {when:%B %Y}"


def month(when: date | int) -> str:
    return f"{to_date(when) if isinstance(when, int) else when:%B %Y}"


def period(start: date, end: date) -> str:
    if start == end:
        return day(start)
    month = "" if (start.year, start.month) == (end.year, end.month) else f" {start:%b}"
    year = "" if start.year == end.year else f" {start.year}"
    return f"{start.day}{month}{year} {DASH} {end.day} {end:%b %Y}"


def dimension(name: str) -> str:
    return name.replace("_", " ").capitalize()


def stake(alert: Alert) -> Decimal:
    return abs(Decimal(alert.actual) - Decimal(alert.expected))


def reason(total: Total) -> str:
    """Why a day was flagged, or was not."""
    return decision(total.rule or total.status, total.fallback)


def decision(rule: str, fallback: bool) -> str:
    """`rule` is the word of a `Rule`, or the status of a day that none decided."""
    if rule in _UNJUDGED:
        return _UNJUDGED[rule]
    sentence = Rule[rule.upper().replace("-", "_")].sentence
    return f"{sentence} {_FALLBACK}" if fallback else sentence


def caveats(alert: Alert) -> str:
    """What is unusual about the forecast that it was judged against, if anything."""
    said = []
    if alert.analogues is not None:
        analogues = ", ".join(alert.analogues) or "no earlier one"
        said.append(f"The event is new, so its forecast went by {analogues}.")
    if alert.fallback:
        said.append(_FALLBACK)
    return " ".join(said)


def check_of(name: str) -> Check:
    """A stored alert may name a check that a later release has dropped."""
    return CHECKS.get(name or DAY_TOTAL) or Check(name=name, title=name, description="")


def cause(found: Cause) -> str:
    """Such as `Acme: nothing, where 41,200 is usual`."""
    name = found.value if found.dimension == "counterparty" else f"{dimension(found.dimension)} {found.value}"
    return f"{name}: {_against_usual(found)}"


def _against_usual(found: Cause) -> str:
    actual, usual = Decimal(found.actual), Decimal(found.expected)
    plain = usual and actual * usual >= 0
    return f"{sided(actual)}, where {rounded(abs(usual)) if plain else sided(usual)} is usual"


def causes(found: Sequence[Cause]) -> str:
    """With their dimensions, on one plain line whatever the ledger's text holds."""
    text = "; ".join(
        f"{dimension(one.dimension).lower()} {one.value}: {_against_usual(one)}" for one in found
    )
    return printable(text)


def warning_state(warning: FlowWarning) -> str:
    return {
        None: "This is provisional, until the day has closed.",
        "recovered": "The flow has recovered.",
        "handed-over": "The day has closed, and its alert has taken over.",
        "expired": "It has lasted too long to be judged by the hour.",
    }[warning.outcome]


def day_so_far(warning: FlowWarning) -> str:
    unit = "lines" if warning.measure == "lines" else warning.currency or "in money"
    actual, expected = float(warning.actual), float(warning.expected)
    return f"When it opened, the day had brought {actual:,.0f} {unit}, against the usual {expected:,.0f}."
