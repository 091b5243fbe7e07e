"""Ranks the entries that seem to repeat an earlier one, to the same payee or to another."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ledgerwatch.engine.books.keys import Ints
from ledgerwatch.engine.payments import duplicate, wrong_payee
from ledgerwatch.engine.payments.comparison import Comparison
from ledgerwatch.engine.payments.groups import NONE
from ledgerwatch.engine.payments.habits import Habits
from ledgerwatch.engine.payments.pairs import pairs, reversals
from ledgerwatch.engine.scoring.scorer import Scorers, shipped, unfitted
from ledgerwatch_models.history import Floats

FEATURES = {"duplicate": duplicate.FEATURES, "wrong-payee": wrong_payee.FEATURES}
WEIGHTS = {"duplicate": "duplicate-payment", "wrong-payee": "wrong-payee"}
STIFFNESS = 100
"""Against verdicts. A suspect is far from typical in many features, so at less, one would move them all."""
_FOUND = pl.Schema(
    {"at": pl.Int64, "twin": pl.Int64, "put_right": pl.Int64, "kind": pl.String, "log_odds": pl.Float64}
    | {"features": pl.List(pl.Float64)}
)


@dataclass(frozen=True)
class Candidates:
    """Of one kind. Entries are known by their rows."""

    kind: str
    rows: Ints
    twins: Ints
    put_right: Ints
    """The entry that has since undone the wrong one, or NONE."""
    table: Floats


def shipped_scorers() -> Scorers:
    return {kind: shipped(WEIGHTS[kind], features) for kind, features in FEATURES.items()}


def suspects(
    new: pl.DataFrame, earlier: pl.DataFrame | None = None, scorers: Scorers | None = None, least: float = -9
) -> pl.DataFrame:
    """Each new entry that has a possible twin with log-odds of `least` or more, beside its likeliest one.

    Both frames are entries `with_repeats`, in the order in which they became known. The result has the
    entry's columns, its twin's as `earlier_...`, `kind`, `log_odds`, the scorer's `features`, and the
    `corrected_day` and `corrected_journal` of a reversal that has put it right. Only those two use anything
    from after the entry's day.

    `earlier` may be all that came before. It gives the same result if it holds just:
    - every entry with the size of a new one, or with its party and document;
    - the latest 2 * OF_PARTY of each party among the new entries and those;
    - the latest OF_ACCOUNT + 1 with the entity, debit and credit of each new entry.
    """
    entries = new if earlier is None else pl.concat([earlier, new[earlier.columns]])
    found = ranked(candidates(entries, len(entries) - len(new)), scorers or shipped_scorers(), least)
    twins = entries[found["twin"]].select(pl.all().name.prefix("earlier_"))
    corrections = entries.select(pl.col("day", "journal").gather(found["put_right"].replace(NONE, None)))
    return pl.concat(
        [
            new[found["at"] - (len(entries) - len(new))],
            twins,
            found["kind", "log_odds", "features"],
            corrections.select(pl.all().name.prefix("corrected_")),
        ],
        how="horizontal",
    )


def ranked(found: list[Candidates], scorers: Scorers, least: float) -> pl.DataFrame:
    """The best candidate of each entry, the likeliest first."""
    parts = [_FOUND.to_frame()]
    for one in found:
        log_odds = scorers[one.kind].log_odds(one.table)
        columns = [one.rows, one.twins, one.put_right, one.kind, log_odds, one.table]
        parts.append(
            pl.DataFrame(dict(zip(_FOUND, columns, strict=True))).filter(log_odds >= least).cast(_FOUND)
        )
    best_first = pl.concat(parts).sort("log_odds", "at", "twin", descending=[True, False, True])
    return best_first.unique("at", keep="first", maintain_order=True)


def candidates(entries: pl.DataFrame, first: int = 0) -> list[Candidates]:
    """Of the entries from row `first` on."""
    pair = Comparison(entries, *pairs(entries, first))
    if not len(pair.rows):
        return []
    undoes, undone_by = reversals(entries)
    days = entries["day"].to_numpy()
    undone_on = np.where(undone_by == NONE, np.inf, days[undone_by])
    pair = pair.only(~undoes[pair.rows] & (undone_on[pair.rows] > days[pair.rows]))
    taken_back = undone_on[pair.twins] <= days[pair.rows]

    one_party = pair.one_party
    # Sister companies buy the same things, so between them only an invoice's own number tells.
    in_reach = pair.same("entity") | pair.same_document | pair.mistyped_document | ~pair.stated("document")
    one_invoice = pair.same("size") | (pair.same_document & ~(pair.same("day") & pair.same("journal")))
    twice = one_party & in_reach & one_invoice & ~taken_back

    habits, unrepeated = Habits(entries), entries["repeats"].to_numpy() == 0
    misdirected = pair.stated("party") & ~one_party & pair.same("entity") & ~undoes[pair.twins]
    misdirected &= unrepeated[pair.rows] & unrepeated[pair.twins]

    found, scorers = [], {kind: unfitted(kind, features) for kind, features in FEATURES.items()}
    if twice.any():
        own = pair.only(twice)
        put_right = np.where(undone_by[own.rows] == NONE, undone_by[own.twins], undone_by[own.rows])
        table = scorers["duplicate"].table(duplicate.describe(own, habits.of(own.rows, own.twins)))
        found.append(Candidates("duplicate", own.rows, own.twins, put_right, table))
    if misdirected.any():
        own = pair.only(misdirected)
        features = wrong_payee.describe(own, habits.of(own.rows, own.twins), taken_back[misdirected])
        table = scorers["wrong-payee"].table(features)
        found.append(Candidates("wrong-payee", own.rows, own.twins, undone_by[own.twins], table))
    return found
