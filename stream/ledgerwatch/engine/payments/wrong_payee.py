"""What speaks for and against an invoice having gone to the wrong payee first.

The wrong payment looks like any other. It shows when the same amount goes to the right payee.
"""

import numpy as np
from numpy.typing import ArrayLike

from ledgerwatch.engine.books.keys import Mask
from ledgerwatch.engine.payments.comparison import Comparison
from ledgerwatch.engine.payments.habits import OF_ACCOUNT, Habit
from ledgerwatch.engine.scoring.scorer import Feature

FEATURES = (
    Feature("same_number", "one invoice number was entered for both"),
    Feature("taken_back", "the first was credited back"),
    Feature("only_these", "nobody else has had this amount"),
    Feature("exact_amount", "the amount is too exact to be equal by chance"),
    Feature("same_account", "both are in one account"),
    Feature("quiet_account", "that account has few entries"),
    Feature("other_department", "they are in different departments", against=True),
    Feature("sisters", "the two names are alike"),
    Feature("soon", "soon after the first"),
    Feature("same_run", "both are in one run", against=True),
    Feature("other_date", "the invoice dates differ", against=True),
)


def describe(pair: Comparison, habit: Habit, taken_back: Mask) -> dict[str, ArrayLike]:
    """A column for each of FEATURES."""
    gap = pair.apart("day")
    same_account = pair.same("debit") & pair.same("credit")
    telling = pair.both("document")[0].str.len_chars().to_numpy() >= 4
    return {
        "same_number": (pair.same_document & telling & pair.stated("journal")) * habit.own_numbers,
        "taken_back": taken_back,
        "only_these": -np.log(habit.others.clip(min=1)),
        "exact_amount": pair.digits,
        "same_account": same_account,
        "quiet_account": same_account * np.log1p(OF_ACCOUNT * habit.days_between.clip(max=1)),
        "other_department": ~pair.same("department"),
        "sisters": pair.sisters,
        "soon": -np.log1p(gap / 30),
        "same_run": gap == 0,
        "other_date": np.log1p(np.nan_to_num(pair.apart("dated"))),
    }
