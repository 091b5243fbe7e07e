"""What speaks for and against one invoice having been entered twice."""

import numpy as np
from numpy.typing import ArrayLike

from ledgerwatch.engine.payments.comparison import Comparison
from ledgerwatch.engine.payments.habits import Habit
from ledgerwatch.engine.scoring.scorer import Feature

FEATURES = (
    Feature("same_number", "the same invoice number"),
    Feature("retyped_number", "the same invoice number, typed another way"),
    Feature("booked_twice", "the same invoice number, entered on two occasions"),
    Feature("mistyped_number", "the invoice numbers differ by one slip of typing"),
    Feature("next_number", "the invoice numbers follow each other", against=True),
    Feature("other_number", "the invoice numbers differ", against=True),
    Feature("same_date", "the same invoice date, in another run"),
    Feature("other_date", "the invoice dates differ", against=True),
    Feature("soon", "soon after the first"),
    Feature("monthly", "a month after the first", against=True),
    Feature("same_run", "both are in one run", against=True),
    Feature("first_repeat", "this party has had this amount only these two times"),
    Feature("recurs", "this amount has come again as soon before", against=True),
    Feature("extra", "a regular amount has come once more than usual"),
    Feature("extra_journal", "a regular journal has been posted once more than usual"),
    Feature("several", "several are equal on one day", against=True),
    Feature("party_seldom", "this party seldom has one amount twice"),
    Feature("party_seldom_so_soon", "this party's amounts seldom repeat so soon"),
    Feature("account_seldom", "this account seldom has one amount twice"),
    Feature("account_seldom_so_soon", "this account's amounts seldom repeat so soon"),
    Feature("quiet_account", "this account has few entries"),
    Feature("new_party", "little is known of this party", against=True),
    Feature("round_amount", "the amount is round", against=True),
    Feature("common_amount", "others have had this amount too", against=True),
    Feature("elsewhere", "in another account, department or company", against=True),
)


def describe(pair: Comparison, habit: Habit) -> dict[str, ArrayLike]:
    """A column for each of FEATURES."""
    gap, dates_apart = pair.apart("day"), pair.apart("dated")
    repeats, recurs = habit.repeats, habit.recurs
    same_run = (gap == 0) & pair.same("journal")
    monthly = (gap >= 26) & (gap <= 35) & (dates_apart != 0)
    in_place = pair.same("entity") & pair.same("debit") & pair.same("credit") & pair.same("department")

    # Equal lines under one reference in one run are mostly the parts of one invoice or cheque.
    parts = same_run & pair.same("reference") & ~habit.whole
    same_number = (pair.same_document & ~parts) * habit.numbered_apart**2
    booked, retyped = pair.stated("journal"), ~pair.same("reference")
    own_numbers = habit.own_numbers * (pair.stated("document") & pair.stated("party"))
    renumbered = pair.stated("document") & ~pair.same_document
    # References that hold a month differ by one character from month to month.
    mistyped = pair.mistyped_document & (repeats <= 1) & ~monthly & ~(dates_apart > 0)
    extra = (repeats > 2) & (recurs == 0) & ~renumbered & (gap <= 20)
    return {
        "same_number": same_number * (~booked & ~retyped),
        "retyped_number": same_number * (~booked & retyped),
        "booked_twice": same_number * booked,
        "mistyped_number": own_numbers * mistyped,
        "next_number": own_numbers * pair.next_document,
        "other_number": own_numbers * (renumbered & ~mistyped),
        "same_date": (dates_apart == 0) & (gap > 0),
        "other_date": np.log1p(np.nan_to_num(dates_apart)),
        "soon": -np.log1p(gap / 7),
        "monthly": monthly,
        "same_run": same_run,
        "first_repeat": repeats <= 1,
        "recurs": np.log1p(recurs),
        "extra": extra & ~booked,
        "extra_journal": extra & booked,
        "several": np.log((habit.at_once - (gap == 0)).clip(min=1)),
        "party_seldom": habit.party.rarity(habit.party.repeats),
        "party_seldom_so_soon": habit.party.rarity(habit.party.as_soon),
        "account_seldom": habit.account.rarity(habit.account.repeats),
        "account_seldom_so_soon": habit.account.rarity(habit.account.as_soon),
        "quiet_account": np.log(habit.days_between.clip(max=10)),
        "new_party": 1 / np.sqrt(habit.party.known + 1),
        "round_amount": pair.both("size")[0].to_numpy() % 5 == 0,
        "common_amount": np.log1p(habit.others),
        "elsewhere": ~in_place,
    }
