"""Lines that came and could not be counted. Their month's totals are in doubt, so a person is told."""

from collections.abc import Iterator

import msgspec
import numpy as np
from xxhash import xxh3_64_hexdigest

from ledgerwatch.engine import money
from ledgerwatch.engine.days import month_start, to_date
from ledgerwatch.engine.lines import ADD, REVERSE, Lines, series_of
from ledgerwatch.engine.messages import RunNews
from ledgerwatch.engine.published import Alert
from ledgerwatch.engine.state import State
from ledgerwatch.wording import counted

UNCOUNTED = "uncounted"
"""The `check` of these alerts."""


class Tally(msgspec.Struct):
    """Of one entity, currency and month. Money is millionths as text, since MessagePack stops at 64 bits."""

    series: str
    """Of the first line."""
    reason: str
    first: int
    last: int
    count: int = 0
    debits: str = "0"
    credits: str = "0"


class Uncounted:
    """Gathers them until the next close, so that a replay of old messages is a few alerts."""

    def __init__(self, state: State) -> None:
        self._table = state.table("uncounted", dict[str, Tally])

    def note(self, lines: Lines, reason: str) -> None:
        tallies = self._table.get((), dict)
        rows = lines.rows[np.isin(lines.rows["action"], (ADD, REVERSE))]
        amounts = money.to_ints(rows["amount"] * rows["action"][:, None])
        for (number, day), amount in zip(rows[["series", "day"]].tolist(), amounts, strict=True):
            name = lines.names[number]
            key = repr((*series_of(name)[1:], month_start(day)))
            tally = tallies.setdefault(key, Tally(name, reason, day, day))
            tally.first, tally.last, tally.count = (
                min(tally.first, day),
                max(tally.last, day),
                tally.count + 1,
            )
            tally.debits = str(int(tally.debits) + max(amount, 0))
            tally.credits = str(int(tally.credits) + max(-amount, 0))
        self._table[()] = tallies

    def findings(self, day: int) -> Iterator[RunNews]:
        """At the close of `day`."""
        for _, tally in sorted(self._table.get((), dict).items()):
            alert = _alert(tally, day)
            yield RunNews(day, "opened", alert)
            yield RunNews(day, "closed", msgspec.structs.replace(alert, revision=2))
        self._table.delete(())


def _alert(tally: Tally, day: int) -> Alert:
    account, currency, entity = series_of(tally.series)
    debits, credits = int(tally.debits), int(tally.credits)
    missing = debits if debits >= credits else -credits
    worth = f"{currency} {abs(missing) / money.MILLION:,.2f}".strip()
    return Alert(
        alert=xxh3_64_hexdigest(repr((UNCOUNTED, tally.series, tally.first, day)).encode()),
        revision=1,
        account=account,
        currency=currency or None,
        entity=entity or None,
        start=to_date(tally.first),
        end=to_date(tally.last),
        direction="below" if missing > 0 else "above",
        severity="major",
        actual=money.text(0),
        expected=money.text(missing),
        lower=money.text(missing),
        upper=money.text(missing),
        materiality=0,
        events=[],
        summary=(
            f"{counted(tally.count, 'line')} of {to_date(tally.first):%B %Y}, worth {worth}, could not be "
            f"counted. The first is in {account}: {tally.reason}"
        ),
        count=tally.count,
        debits=money.text(debits),
        credits=money.text(credits),
        largest=[],
        check=UNCOUNTED,
    )
