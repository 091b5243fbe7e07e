"""What each check is called, what it looks for and which columns it needs; and the `[checks]` settings."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict, PositiveFloat, field_validator

from ledgerwatch.engine.days import DAY_MS
from ledgerwatch.engine.lines import Lines


@dataclass(frozen=True)
class Check:
    name: str
    """As in an alert's `check`."""
    title: str
    description: str
    needs: tuple[str, ...] = ()
    """It cannot run without one of these columns."""
    advice: str = ""


DAY_TOTAL = "day-total"

# Where several checks find one error, the earliest in this list words the alert.
_CHECKS = (
    Check(
        "renamed",
        "Renumbered account",
        "A new code took over the lines of one that stopped. The new one inherits its history.",
    ),
    Check(
        "repeated-batch",
        "Repeated batch",
        "Far more of a day's lines are copies than is usual for that ledger, department, source or account.",
    ),
    Check(
        "missing-batch",
        "Missing batch",
        "The ledger, a department or a source posted next to nothing on days when it usually posts.",
    ),
    Check(
        "duplicate",
        "Duplicate",
        "A line repeats a recent one, where equal amounts so close together are not the habit.",
    ),
    Check(
        "back-dated",
        "Back-dated line",
        "A line was entered into an earlier month, long after that month's lines are usually in.",
        ("posted_at",),
    ),
    Check(
        "dormant-account",
        "New or dormant account",
        "A large line is the first in its account for a year, or ever.",
    ),
    Check(
        "flipped-sign",
        "Flipped sign",
        "A line would be ordinary for its account and counterparty with debit and credit swapped.",
    ),
    Check(
        "slipped-decimal",
        "Slipped decimal",
        "A line would be ordinary for its account and counterparty at a tenth, hundredth or thousandth.",
    ),
    Check(
        "wrong-account",
        "Wrong account",
        "A line is in an account that its counterparty or department does not use.",
        ("counterparty", "department", "cost_centre"),
    ),
    Check(
        "unbalanced-journal",
        "Unbalanced journal",
        "A journal's debits and credits differ, in a ledger whose journals balance.",
        ("journal",),
    ),
    Check(
        "missing-entry",
        "Missing entry",
        "Something that recurs, such as a rent, payroll, accrual or reversal, did not come.",
    ),
    Check(
        "turnover",
        "Unusual turnover",
        "An account's debits and credits were both far from their usual size, though they net off.",
    ),
    Check(
        "drift",
        "Lasting drift",
        "Week after week an account has run above or below its usual level, though few days stand out.",
    ),
    Check(
        DAY_TOTAL,
        "Unusual day",
        "An account's total was far from its forecast, for a day or for several in a row.",
    ),
)
CHECKS = {check.name: check for check in _CHECKS}


class Checks(BaseModel):
    """The `[checks]` settings."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    false_alerts: PositiveFloat = 0.5
    """The most false alerts that the team will bear in a year, for each active account."""
    off: frozenset[str] = frozenset()
    """The names of checks that raise no alerts."""

    @field_validator("off")
    @classmethod
    def _known(cls, names: frozenset[str]) -> frozenset[str]:
        if unknown := sorted(names - set(CHECKS)):
            raise ValueError(f"there is no check named {unknown[0]!r}: choose from {', '.join(CHECKS)}")
        return names


def columns_of(chunks: Sequence[Lines]) -> set[str]:
    """The details that these lines have, and `posted_at` if any was booked after its day."""
    columns = {name for chunk in chunks for name in chunk.details}
    late = any((chunk.rows["time"] // DAY_MS > chunk.rows["day"] + 1).any() for chunk in chunks)
    return columns | {"posted_at"} if late else columns


def lacking(columns: Collection[str]) -> str | None:
    """A sentence on the checks that cannot run on a ledger with only these columns, if there are any."""
    idle = [check for check in _CHECKS if check.needs and not set(check.needs) & set(columns)]
    if not idle:
        return None
    reasons = "; ".join(f"{check.name} needs {' or '.join(check.needs)}" for check in idle)
    return f"Some checks lack their columns, and did not run: {reasons}."
