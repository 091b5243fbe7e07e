"""Two companies of the group do not agree on what one owes the other."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import groupby
from statistics import median

import msgspec
import polars as pl
from msgspec.structs import replace

from ledgerwatch.engine.books.documents import document_key
from ledgerwatch.engine.books.parties import party_key
from ledgerwatch.engine.books.rates import Rates
from ledgerwatch.engine.detect.balances.items import Item, signed, total, units
from ledgerwatch.engine.detect.balances.mirrors import APART_DAYS, RATE_TOLERANCE, Entry, Mirrors
from ledgerwatch.engine.detect.balances.problems import Problem, Standing, in_words, problem_of
from ledgerwatch.engine.detect.balances.uncleared import GRACE_DAYS
from ledgerwatch.engine.detect.check import Check
from ledgerwatch.engine.detect.finding import Revisions
from ledgerwatch.engine.lines import series_of
from ledgerwatch.engine.parts import Parts
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.state import State
from ledgerwatch.wording import counted, sum_of

CHECK = Check(
    name="intercompany",
    title="Intercompany difference",
    description="One company of the group has booked what another has not, or at another amount.",
    advice="Agree the open items with the other company, and post the missing side or the difference.",
    needs=("role:intercompany",),
)
TRIVIAL = 0.01
"""Of the two companies' usual entry."""
_REVALUATION = re.compile(
    r"(?i)reval|\bfx\b|exchange|unreali[sz]ed|translation|kurs|bewertung|de change|cambio"
)
"""It is rightly in one company's books alone."""


class _Own(msgspec.Struct):
    mirrors: Mirrors = msgspec.field(default_factory=Mirrors)
    new: list[Entry] = []
    began: dict[str, int] = {}
    """Each company's first day with such a line."""
    usual_series: dict[str, str] = {}
    currencies: list[str] = []


def shared(lines: pl.DataFrame, plan: Plan) -> pl.DataFrame:
    """Those of one entity's lines that this check needs."""
    accounts = [code for code in lines["account"].unique() if plan.chart.nature(code).role == "intercompany"]
    return lines.filter(pl.col("account").is_in(accounts)) if accounts else lines.clear()


class Intercompany:
    def __init__(self, state: State) -> None:
        self._saved = Parts(state, "intercompany", _Own)
        self._standing = Standing(state, "intercompany findings")
        self._own, self._changed = self._saved.get(0) or _Own(), False

    def add(self, lines: pl.DataFrame, plan: Plan) -> None:
        """Of one entity, with its own plan. Lines of other accounts are passed over."""
        lines, own = signed(shared(lines, plan)), self._own
        if lines.is_empty():
            return
        self._standing.hear(lines)
        # One company may book an invoice as its net and its tax, and the other as one line.
        keys = "known", "day", "entity", "account", "currency", "journal", "counterparty", "reference"
        entries = lines.group_by(keys).agg(pl.col("exact").sum(), pl.col("memo").max()).sort(keys)
        for line in entries.with_columns(document=document_key(pl.col("reference"))).iter_rows(named=True):
            if not line["exact"] or _REVALUATION.search(f"{line['memo']} {line['reference']}"):
                continue
            item = Item(
                line["day"], units(line["exact"]), line["journal"], line["counterparty"], line["reference"]
            )
            entry = Entry(
                item, line["entity"], line["account"], line["currency"], line["known"], line["document"]
            )
            own.new.append(entry)
            own.began[entry.entity] = min(own.began.get(entry.entity, item.day), item.day)
            own.usual_series[entry.entity] = entry.series
            own.currencies = sorted({*own.currencies, entry.currency})
        self._changed = True

    def close(self, day: int, plan: Plan) -> Revisions:
        own, mirrors = self._own, self._own.mirrors
        if not (own.new or mirrors.open):
            return {}
        before, table = list(mirrors.open), Rates(plan.rates, own.currencies)
        gone = [one for one in before if plan.of(one.entity).chart.nature(one.account).role != "intercompany"]
        overruled = {_pair(one.entity, self._partner(one)) for one in gone}
        mirrors.open = [one for one in before if one not in gone]
        new, own.new = sorted(own.new, key=lambda entry: (entry.known, entry.entity)), []
        for known, entries in groupby(new, key=lambda entry: entry.known):
            mirrors.match(known, table, [self._with_partner(entry, plan) for entry in entries])
            self._forget(known)
        mirrors.match(day, table, [])
        self._forget(day)
        found = {problem.name: [problem] for problem in self._problems(day, table)}
        for pair in sorted({*found, *self._standing.subjects()}):
            if pair in overruled and pair not in found:
                self._standing.withdraw(pair)
            else:
                self._standing.update(pair, found.get(pair, []), day)
        self._changed |= bool(new) or mirrors.open != before
        return self._standing.end_day()

    def save(self) -> None:
        if self._changed:
            self._saved[0], self._changed = self._own, False

    def _with_partner(self, entry: Entry, plan: Plan) -> Entry:
        others = tuple(sorted(self._own.began.keys() - {entry.entity}))
        account = plan.of(entry.entity).account(entry.account)
        partner = (
            _named(entry.item.counterparty, others)
            or _named(account.name or entry.account, others)
            or (self._own.mirrors.partners.get(entry.stream, "") if entry.item.counterparty else "")
        )
        return replace(entry, partner=partner)

    def _partner(self, entry: Entry) -> str:
        """Where nothing names one, the company that has mirrored such lines before."""
        return entry.partner or self._own.mirrors.partners.get(entry.stream, "")

    def _forget(self, today: int) -> None:
        """Lines with a company outside the ledger have no mirror, and nor have those from before it began."""

        def may_be_mirrored(entry: Entry) -> bool:
            if entry.differs or entry.item.day + APART_DAYS >= today:
                return True
            return bool(self._partner(entry)) and not self._is_early(entry)

        self._own.mirrors.open = list(filter(may_be_mirrored, self._own.mirrors.open))

    def _is_early(self, entry: Entry) -> bool:
        began = max(self._own.began[entity] for entity in (entry.entity, self._partner(entry)))
        return not entry.differs and entry.item.day < began + GRACE_DAYS

    def _problems(self, today: int, table: Rates) -> Iterator[Problem]:
        pairs: dict[str, list[Entry]] = defaultdict(list)
        for entry in self._own.mirrors.open:
            entry = replace(entry, partner=self._partner(entry))
            if entry.partner and self._own.mirrors.is_ripe(entry, today) and not self._is_early(entry):
                pairs[_pair(entry.entity, entry.partner)].append(entry)
        for pair, entries in sorted(pairs.items()):
            entries.sort(key=lambda entry: entry.item.day)
            if problem := self._problem(pair, entries, today, table):
                yield problem

    def _problem(self, name: str, entries: Sequence[Entry], today: int, table: Rates) -> Problem | None:
        """It is told from the side of the company whose entry is missing or short, in the oldest case."""
        mirrors, first = self._own.mirrors, entries[0]
        theirs = mirrors.between(first.partner, first.entity).series or self._own.usual_series[first.partner]
        rate = mirrors.rate(first, first.partner, series_of(theirs).currency, table)
        series = [first.series, theirs] if first.differs or rate is None else [theirs, first.series]
        _, currency, entity = series_of(series[0])
        items, slack = [], 0.0
        for entry in entries:
            if (rate := mirrors.rate(entry, entity, currency, table)) is None:
                continue
            amount = entry.item.amount if rate == 1 else round(entry.item.amount * Decimal(rate), 2)
            items.append(replace(entry.item, amount=amount, counterparty=entry.entity))
            slack += 0 if rate == 1 else RATE_TOLERANCE * abs(float(amount))
        other = series_of(series[1]).entity
        usual = median(mirrors.between(entity, other).sizes or [abs(float(items[0].amount))])
        if abs(total(items)) <= max(TRIVIAL * usual, slack):
            return None
        document = f" ({first.item.reference})" if first.item.reference else ""
        story = first.differs or (
            f"{first.entity} has {sum_of(first.item.amount, first.currency)} and {first.partner} has nothing"
        )
        more = f" There are {counted(len(items), 'open item')} in all." if len(items) > 1 else ""
        summary = (
            f"{entity} and {other} differ by {sum_of(total(items), currency)}. "
            f"For {in_words(first.item.day)}{document}, {story}.{more}"
        )
        return problem_of(CHECK, name, series[:1], summary, items, today, elsewhere=series[1:])


def _pair(one: str, other: str) -> str:
    return " ".join(sorted((one, other)))


@lru_cache(maxsize=4096)
def _named(text: str, entities: tuple[str, ...]) -> str:
    """The one company that the text names, whatever its legal form."""
    key, *keys = party_key(pl.Series([text, *entities], dtype=pl.String))
    same = [entity for entity, own in zip(entities, keys, strict=True) if own and own == key]
    within = [one for one in entities if re.search(rf"(?i)(?<![^\W_]){re.escape(one)}(?![^\W_])", text)]
    found = same or within
    return found[0] if len(found) == 1 else ""
