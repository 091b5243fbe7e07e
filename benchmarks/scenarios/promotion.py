"""A simulated first-time promotion through the backtest: undeclared, declared, and failing to happen."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd

from ledgerwatch.engine.plan import Plan
from ledgerwatch.forecasters import Modelled
from ledgerwatch.offline.backtest import Backtest
from ledgerwatch.offline.ledger import open_ledger
from ledgerwatch.offline.replay import replay
from ledgerwatch.report.narrator import Narrator
from ledgerwatch_models.calendar.events import Calendar, Event
from ledgerwatch_models.embeddings.fit import fit_embeddings
from ledgerwatch_models.simulator.event_set import acting_like
from ledgerwatch_models.simulator.ledger import simulate

SALES = {
    "Prime Day": Event("Flash Sale", date(2025, 4, 15), date(2025, 4, 16), "promotion"),
    "Black Friday": Event("Anniversary Sale", date(2025, 9, 12), date(2025, 9, 14), "promotion"),
    "Spring Sale": Event("Members' Week", date(2025, 1, 13), date(2025, 1, 17), "promotion"),
}
"""By the event whose impact the simulator gives them."""
RESPONDS = 1.5
"""An account responds if the generator's mean over the sale is this many times its usual."""


def promotions(forecaster, accounts, seed):
    quiet = simulate(accounts, seed, anomalies=False)
    for model, sale in SALES.items():
        busy = simulate(accounts, seed, anomalies=False, extra_events=[acting_like(model, sale)])
        first, last = sale.start.replace(day=1), sale.end + timedelta(10)
        # Until the month begins, both ledgers are the quiet one, so the two runs share their forecasts.
        happened = replace(busy.history, amounts=busy.history.amounts.copy())
        happened.amounts[:, : happened.column(first)] = quiet.history.before(first).amounts
        sold, usual = (
            np.abs(one.expected.between(sale.start, sale.end).amounts.sum(1)) for one in (busy, quiet)
        )
        responders = {
            series.account for series, up in zip(happened.series, sold > RESPONDS * usual, strict=True) if up
        }
        source = Modelled(forecaster, fit_embeddings(quiet.history.before(first), quiet.calendar, {}))
        ledgers = [_ledger(history.between(history.start, last)) for history in (happened, quiet.history)]
        for declared, rows in {"no": [], "by kind": [sale], "with like": [replace(sale, like=model)]}.items():
            plan = Plan(Calendar((*quiet.calendar.events, *rows)))
            false, missing = (_alerts(ledger, (first, last), plan, source) for ledger in ledgers)
            missing = missing[(missing["start"] <= str(sale.end)) & (missing["end"] >= str(sale.start))]
            yield {
                "event": f"acts like {model}",
                "declared": declared,
                "false alerts": len(false),
                "missing response flagged": len(responders & set(missing["account"])),
                "responding accounts": len(responders),
            }


def _ledger(history):
    names, days = [series.account for series in history.series], pd.date_range(history.start, history.end)
    rows = pd.MultiIndex.from_product([names, days], names=["account", "date"]).to_frame(index=False)
    return open_ledger(rows.assign(amount=history.amounts.ravel().round(2)), None, None, None, Narrator(True))


def _alerts(ledger, period, plan, source):
    replayed = replay(ledger.file.chunks, ledger.past, period, ledger.settings.rules, plan, source)
    return Backtest(replayed.days, replayed.events, [], ledger, None, "").alerts.astype(
        {"start": str, "end": str}
    )
