"""The same ten errors among ever more lines a day: how many are named, and what the lines cost."""

import time
from datetime import date

import numpy as np
import pandas as pd

from benchmarks.books.runs import checks_alone
from benchmarks.books.scoring import standing

LINES_A_DAY = (500, 20_000, 200_000)
DAYS = pd.bdate_range("2025-02-03", "2025-06-27")
FIRST, LAST = date(2025, 5, 19), DAYS[-1].date()
EXPENSES, PAYABLES, BANK = [str(6000 + number) for number in range(50)], "2000", "1000"
CREDIT_DAYS = 10
SIZES = (4_500, 30_000)
"""Of the planted errors: a little under the 97th percentile line, and well over it."""


def journals(days, debit, credit, amounts, party, reference, credited=None):
    entries = pd.DataFrame({"date": days, "counterparty": party, "reference": reference})
    amounts = np.round(amounts, 2)
    debits = entries.assign(account=debit, amount=amounts)
    credits = entries.assign(account=credit, amount=-(amounts if credited is None else credited))
    journal = f"{credit}-" + entries["reference"]
    return pd.concat([debits.assign(journal=journal), credits.assign(journal=journal)])


def everyday(lines_a_day):
    """Invoices of suppliers who each keep to an account and a size, and their payments."""
    random, count = np.random.default_rng(0), lines_a_day // 4 * len(DAYS)
    suppliers = max(100, lines_a_day // 4)
    usual, account = random.lognormal(6.2, 1.2, suppliers), random.choice(EXPENSES, suppliers)
    who, day = random.integers(suppliers, size=count), np.sort(random.integers(len(DAYS), size=count))
    amounts = usual[who] * random.lognormal(0, 0.35, count)
    party = "Supplier " + pd.Series(who).astype(str)
    reference = "INV-" + pd.Series(random.permutation(count)).astype(str)
    paid = day + CREDIT_DAYS < len(DAYS)
    return pd.concat(
        [
            journals(DAYS[day], account[who], PAYABLES, amounts, party, reference),
            journals(
                DAYS[day[paid] + CREDIT_DAYS], PAYABLES, BANK, amounts[paid], party[paid], reference[paid]
            ),
        ]
    )


def planted(size, week):
    """The lines of five steady suppliers with an error each, and what an alert must say to name it."""
    random, days = np.random.default_rng(size), DAYS[DAYS.weekday == 1]

    def weekly(name, amounts, chosen=slice(None), **given):
        references = pd.Series(
            [f"{name[0]}{size}-{number}" for number in random.permutation(900)[: len(days)]]
        )
        account = EXPENSES[len(name)]
        return journals(
            days[chosen], account, PAYABLES, amounts[chosen], f"{name} {size}", references[chosen], **given
        )

    varied, steady = (
        size * random.lognormal(0, 0.3, len(days)),
        size / 10 * random.lognormal(0, 0.1, len(days)),
    )
    slipped, short = np.round(steady, 2), np.round(2 * varied, 2)
    slipped[week] *= 10
    short[week] -= size
    twice = weekly("Twice", varied)
    again = twice[twice["date"] == days[week]].assign(
        date=days[week] + pd.Timedelta(days=2), journal=f"again {size}"
    )
    lines = [
        twice,
        again,
        weekly("Slipped", slipped),
        weekly("Missed", np.full(len(days), size + 12.5), np.arange(len(days)) != week),
        weekly("Lopsided", np.round(2 * varied, 2), credited=short),
        journals(days[[week]], f"19{size}", BANK, [size + 77.7], f"Dormant {size}", pd.Series([f"X{size}"])),
    ]
    checks = ("duplicate", "slipped-decimal", "missing-entry", "unbalanced-journal", "dormant-account")
    names = (f"{name} {size}" for name in ("Twice", "Slipped", "Missed", "Lopsided", "Dormant"))
    return pd.concat(lines), set(zip(checks, names, strict=True))


def at_every_size(given):
    parts = [planted(size, week) for size, week in zip(SIZES, (16, 18), strict=True)]
    errors = set().union(*(own for _, own in parts))
    rows, before = (
        [
            (
                "lines a day",
                "lines",
                "errors named",
                "other items",
                "CPU-seconds",
                "CPU a line, against the size before",
            )
        ],
        None,
    )
    for lines_a_day in given.sizes:
        lines = pd.concat([everyday(lines_a_day), *(own for own, _ in parts)]).sort_values(
            "date", kind="stable"
        )
        began = time.process_time()
        alerts = standing(checks_alone(lines, FIRST, LAST))
        seconds = time.process_time() - began
        found = [(getattr(alert, "check", ""), getattr(alert, "counterparty", "")) for alert in alerts]
        named, others = len(errors & set(found)), sum(one not in errors for one in found)
        growth = f"{seconds / len(lines) / before:.2f}" if before else ""
        rows.append(
            (
                f"{lines_a_day:,}",
                f"{len(lines):,}",
                f"{named} of {len(errors)}",
                others,
                f"{seconds:.0f}",
                growth,
            )
        )
        before = seconds / len(lines)
    yield rows
