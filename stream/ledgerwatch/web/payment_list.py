"""The app's list of suspect payments: found in the stored books, and joined with what people made of them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl
from sqlalchemy import Connection
from xxhash import xxh3_64_hexdigest

from ledgerwatch.database import Database, adjustments, line_store, marks, payment_reviews, queue
from ledgerwatch.database.entries import Entry
from ledgerwatch.database.payment_reviews import Decided, Status
from ledgerwatch.database.queue import Filter, Standing
from ledgerwatch.engine.books.rates import Rates
from ledgerwatch.engine.books.worth import weights
from ledgerwatch.engine.days import to_date, to_day
from ledgerwatch.engine.payments.entries import entries_of
from ledgerwatch.engine.payments.listing import WORTH_A_LOOK, ranking
from ledgerwatch.engine.payments.suspects import FEATURES
from ledgerwatch.engine.published import Alert
from ledgerwatch.engine.scoring.scorer import Scorers, probability
from ledgerwatch.report import phrases
from ledgerwatch.report.payments import Payment, Suspect, payment, reasons, wrong_one
from ledgerwatch.web.slow_work import SlowWork
from ledgerwatch.wording import sum_of

WITHIN_REACH = -5
"""Of log-odds. Anything likelier is kept, since decisions may yet make it worth a look."""
_IDENTITY = ("entity", "currency", "day", "size", "journal", "counterparty", "reference", "debit", "credit")


@dataclass(frozen=True)
class Found:
    suspects: pl.DataFrame
    """Each with a `name` that stays the same as lines are added."""
    spellings: pl.DataFrame
    """Each `counterparty` with its `party`, its number of `entries` and its last `day`."""
    stale: bool = False


class Finder:
    """Reads the books again once they have changed. While that takes long, it gives what it found before."""

    def __init__(self, database: Database) -> None:
        self._database, self._work = database, SlowWork[Found]()
        self._latest: Found | None = None

    def found(self) -> Found | None:
        with self._database.reading() as connection:
            overruled = adjustments.parties(connection)
            stamps = [marks.read(connection, name) for name in (marks.LINES_STORED, marks.LINES_FROM)]
        found = self._work.result((*stamps, *overruled.items()), partial(self._find, overruled))
        return found or (self._latest and replace(self._latest, stale=True))

    def _find(self, overruled: Mapping[str, str]) -> Found:
        with self._database.reading() as connection:
            entries = entries_of(line_store.scan(connection), overruled)
        suspects = ranking(entries, least=WITHIN_REACH)
        turn = pl.col("row").rank("ordinal").over(_IDENTITY)
        rows = suspects.select(*_IDENTITY, turn).rows()
        names = pl.Series([xxh3_64_hexdigest(repr(row).encode()) for row in rows], dtype=pl.String)
        named = entries.filter(pl.col("party") != "").group_by("counterparty", "party")
        self._latest = Found(suspects.with_columns(name=names), named.agg(pl.max("day"), entries=pl.len()))
        self._work.patience = 3  # from now on there is something to show
        return self._latest


@dataclass(frozen=True)
class Item:
    suspect: Suspect
    scorers: Scorers
    decision: Entry | None
    alert: Standing | None
    """A material one is an alert as well, and the two share their verdict."""

    @property
    def status(self) -> Status:
        said = payment_reviews.decided(self.decision).status if self.decision else "suspected"
        if self.alert and not (said == "recovered" and self.alert.verdict == "error"):
            verdicts: dict[str | None, Status] = {"error": "confirmed", None: "suspected"}
            said = verdicts.get(self.alert.verdict, "dismissed")
        return "recovered" if self.suspect["corrected_day"] and said != "dismissed" else said

    @property
    def likely_loss(self) -> float:
        return float(self.suspect["size"] * self.suspect["probability"])

    @property
    def pair(self) -> tuple[Payment, Payment]:
        return payment(self.suspect, "earlier_"), payment(self.suspect)

    @property
    def reasons(self) -> tuple[list[str], list[str]]:
        return reasons(self.suspect, self.scorers)

    def decided(self, status: Status) -> Decided:
        suspect, (_, later) = self.suspect, self.pair
        to = f" to {later.counterparty}" if later.counterparty else ""
        about = f"{sum_of(later.amount, later.currency)}{to} of {phrases.day(to_date(suspect['day']))}"
        names = [feature.name for feature in FEATURES[suspect["kind"]]]
        features = {name: round(value, 3) for name, value in zip(names, suspect["features"], strict=True)}
        return Decided(suspect["name"], status, about, suspect["kind"], features)


def items(connection: Connection, found: Found, entity: str = "") -> list[Item]:
    """Those that are worth a look or were decided on, the likeliest first."""
    scorers, decisions = payment_reviews.scorers(connection), payment_reviews.standing(connection)
    raised = (one for kind in FEATURES for one in queue.listed(connection, Filter(check=kind)))
    alerts = [one for one in raised if one.change != "withdrawn"]
    suspects = found.suspects.with_columns(
        probability=_probabilities(found.suspects, scorers),
        corrected_date=pl.col("corrected_day").cast(pl.Date),
    )
    if entity:
        suspects = suspects.filter((pl.col("entity") == entity) | (pl.col("earlier_entity") == entity))
    sizes = [_key_of(one.alert)[-1] for one in alerts]
    known = pl.col("name").is_in(list(decisions)) | pl.col("size").round(2).is_in(sizes)
    shown = suspects.filter((pl.col("probability") >= WORTH_A_LOOK) | known)
    rows = shown.sort("probability", descending=True, maintain_order=True).rows(named=True)
    alert_of = _alerts_by_name(rows, alerts)
    return [
        Item(one, scorers, decisions.get(one["name"]), alert_of.get(one["name"]))
        for one in rows
        if one["name"] in alert_of or one["name"] in decisions or one["probability"] >= WORTH_A_LOOK
    ]


def _alerts_by_name(suspects: Iterable[Suspect], alerts: Iterable[Standing]) -> dict[str, Standing]:
    """Each alert goes to one suspect of its day and amount. Journals and parties tell equal ones apart."""
    alike = defaultdict(list)
    for one in suspects:
        alike[one["entity"], one[wrong_one(one) + "day"], round(one["size"], 2)].append(one)
    found = {}
    for standing in alerts:
        if rivals := alike[_key_of(standing.alert)]:
            rivals.remove(own := max(rivals, key=partial(_fit, standing.alert)))
            found[own["name"]] = standing
    return found


def _key_of(alert: Alert) -> tuple[str, int, float]:
    return alert.entity or "", to_day(alert.end), round(float(phrases.stake(alert)), 2)


def _fit(alert: Alert, suspect: Suspect) -> tuple[bool, bool]:
    parties = suspect["counterparty"], suspect["earlier_counterparty"]
    return alert.counterparty in parties, suspect[wrong_one(suspect) + "journal"] in alert.journals


def worth(chosen: Iterable[Item], weighed: bool = False) -> dict[str, float]:
    """By currency, the largest first. If `weighed`, each counts by its probability."""
    sums = defaultdict[str, float](float)
    for item in chosen:
        sums[item.suspect["currency"]] += item.likely_loss if weighed else item.suspect["size"]
    weight = weights(sums)
    return dict(sorted(sums.items(), key=lambda pair: -pair[1] * weight[pair[0]]))


def most_to_recover(chosen: Sequence[Item], rates: Rates) -> list[Item]:
    weight = weights((item.suspect["currency"] for item in chosen), rates)
    return sorted(chosen, key=lambda item: -item.likely_loss * weight[item.suspect["currency"]])


def _probabilities(suspects: pl.DataFrame, scorers: Scorers) -> pl.Series:
    log_odds = np.zeros(len(suspects))
    for kind, scorer in scorers.items():
        own = suspects["kind"] == kind
        table = suspects["features"].filter(own).list.to_array(len(scorer.features)).to_numpy()
        log_odds[own.to_numpy()] = scorer.log_odds(table)
    return pl.Series(probability(log_odds))
