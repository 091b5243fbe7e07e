"""Every check, and which of them can run on a ledger."""

from collections.abc import Collection, Sequence

from ledgerwatch.engine.aggregate.uncounted import UNCOUNTED
from ledgerwatch.engine.books.bookkeeper import YOUNG_DAYS
from ledgerwatch.engine.days import DAY_MS
from ledgerwatch.engine.detect.balances import (
    intercompany,
    trial_balance,
    uncleared,
    unreleased,
    unreversed,
    wrong_side,
)
from ledgerwatch.engine.detect.check import DAY_TOTAL, Check
from ledgerwatch.engine.detect.checks import (
    back_dated,
    cut_off,
    dormant_account,
    drift,
    duplicate,
    flipped_sign,
    lumpy_day,
    missing_batch,
    missing_entry,
    renamed,
    repeated_batch,
    slipped_decimal,
    turnover,
    unbalanced_journal,
    wrong_account,
    wrong_payee,
)
from ledgerwatch.engine.lines import Lines

__all__ = ["CHECKS", "DAY_TOTAL", "Check"]

_UNCOUNTED = Check(
    name=UNCOUNTED,
    title="Lines not counted",
    description="Lines came that could not be counted, so their month's totals are in doubt.",
    advice="Find them on the rejected topic, and compare the month with the ledger.",
)
# Where several checks find one error, the earliest in this list words the alert.
_ORDER = (
    renamed.CHECK,
    unbalanced_journal.CHECK,
    trial_balance.CHECK,
    repeated_batch.CHECK,
    missing_batch.CHECK,
    duplicate.CHECK,
    wrong_payee.CHECK,
    cut_off.CHECK,
    back_dated.CHECK,
    unreleased.CHECK,
    dormant_account.CHECK,
    flipped_sign.CHECK,
    slipped_decimal.CHECK,
    wrong_account.CHECK,
    unreversed.CHECK,
    missing_entry.CHECK,
    uncleared.CHECK,
    wrong_side.CHECK,
    intercompany.CHECK,
    turnover.CHECK,
    drift.CHECK,
    lumpy_day.CHECK,
    _UNCOUNTED,
)
CHECKS = {check.name: check for check in _ORDER}
OF_BALANCES = {
    one.CHECK.name for one in (uncleared, unreversed, unreleased, wrong_side, intercompany, trial_balance)
}


def idle_reasons(has: Collection[str], off: Collection[str], *, is_young: bool) -> dict[str, str]:
    """For each check, why it cannot run on a ledger that `has` only these of their needs. Blank if it can."""

    def reason(check: Check) -> str:
        if check.name in off:
            return "it is switched off"
        if need := unmet(check, has):
            return f"it needs {need}"
        learns = check.name not in (*OF_BALANCES, DAY_TOTAL, UNCOUNTED)
        return f"it learns from a ledger's first {YOUNG_DAYS} days" if is_young and learns else ""

    return {name: reason(check) for name, check in CHECKS.items()}


def unmet(check: Check, has: Collection[str]) -> str | None:
    """What a check needs, if the ledger has none of it."""
    if not check.needs or not set(check.needs).isdisjoint(has):
        return None
    return " or ".join(map(_need, check.needs))


def _need(need: str) -> str:
    kind, _, role = need.partition(":")
    words = {"role": f"an account in the role {role}", "trial-balance": "a trial balance"}
    return words.get(kind, "an opening balance" if need == "opening-balance" else need)


def columns_of(chunks: Sequence[Lines]) -> set[str]:
    """The details that these lines have, and `posted_at` if any was booked after its day."""
    columns = {name for chunk in chunks for name in chunk.details}
    late = any((chunk.rows["time"] // DAY_MS > chunk.rows["day"] + 1).any() for chunk in chunks)
    return columns | {"posted_at"} if late else columns


def lacking(columns: Collection[str]) -> str | None:
    """A sentence on the checks that cannot run on a ledger with only these columns, if there are any."""
    of_lines = (check for name, check in CHECKS.items() if name not in OF_BALANCES)
    idle = [f"{check.name} needs {need}" for check in of_lines if (need := unmet(check, columns))]
    return f"Some checks lack their columns, and did not run: {'; '.join(idle)}." if idle else None
