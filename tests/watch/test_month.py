"""A month of mornings, cut from real payments that are edited as the month goes on."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.books import devon
from tests.files.reading import totals

pytestmark = [pytest.mark.slow, pytest.mark.data("devon")]


def test_month_to_date_exports_with_edits_end_on_exactly_the_right_totals(desk, data, tmp_path):
    payments = devon.payments(data)
    payments = payments[payments["date"].between("2017-05-24", "2017-06-30")].reset_index(drop=True)
    payments = payments.assign(
        date=payments["date"].dt.strftime("%Y-%m-%d"), amount=payments["amount"].round(2)
    )
    desk.export("may", payments, last="2017-05-31")
    random = np.random.default_rng(0)
    for day in pd.date_range("2017-06-01", "2017-06-30"):
        today = str(day.date())
        earlier = payments.index[(payments["date"] >= "2017-06-01") & (payments["date"] < today)]
        new, changed, removed = (payments["date"] == today).sum(), 0, 0
        if len(earlier):
            edited, recoded, deleted = random.choice(earlier, 3, replace=False)
            payments.loc[edited, "amount"] = round(payments.loc[edited, "amount"] + 90, 2)
            payments.loc[recoded, "account"] = f"Recoded on {today}"
            payments, changed, removed = payments.drop(deleted), 2, 1
        desk.export(f"gl-{today}", payments, "2017-06-01", today)
        said = desk.watch((day + pd.Timedelta(days=1)).date(), "--from", "2017-06-01").err
        assert (
            not removed or f"Added {new:,} row{'s' * int(new != 1)}, changed {changed} and removed 1." in said
        )
    desk.holds(payments)
    payments.to_csv("whole.csv", index=False)
    assert totals(tmp_path / "exports") == totals(tmp_path / "whole.csv")
