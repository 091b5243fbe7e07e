"""Pairs and habits as the checks' memory gives them, which at a day's close is far cheaper than a frame.

A line stands for its entry here: a journal that is entered twice repeats a line in one account at least.
"""

from collections.abc import Mapping

import numpy as np
import polars as pl

from ledgerwatch.engine.books.documents import document_key, document_number
from ledgerwatch.engine.books.frame import column_of
from ledgerwatch.engine.books.keys import Ints, Keys, Mask, bits, distinct, distinct_in_rows, mix
from ledgerwatch.engine.books.memory import Memory
from ledgerwatch.engine.books.parties import party_key
from ledgerwatch.engine.books.understood import (
    NO_TWIN,
    Part,
    Understood,
    by_account,
    by_pair,
    by_twin,
    twin_keys,
)
from ledgerwatch.engine.payments.comparison import Comparison
from ledgerwatch.engine.payments.habits import Habit, Tally, beginnings, class_limit

EQUALS = 24
"""So many of the latest lines with its amount are a line's possible twins, and as many of its party's."""
_DOCUMENT = document_key(pl.col("reference"))


def by_amount(lines: Understood) -> Keys:
    return mix(lines.currency, bits(lines.amount))


def equal_before(memory: Memory, rows: Ints) -> tuple[Ints, Ints]:
    """Pairs of one of these rows and an earlier line of its amount, each row's latest first."""
    lines, amounts = memory.lines, memory.rows(by_amount)
    rows = rows[amounts.count(by_amount(lines[rows]), 0, lines.known[rows]) > 1]
    own = lines[rows]
    found = (
        amounts.latest(by_amount(own), own.known, EQUALS),
        memory.rows(by_twin).latest(by_twin(own), own.known, EQUALS),
    )
    both = np.concatenate([(rows[:, None] * len(lines) + past)[exists] for past, exists in found])
    rows, twins = np.divmod(distinct(both), len(lines))
    kept = lines.part[twins] == Part.ORDINARY
    kept[~kept] = _undoes_an_earlier_day(memory, twins[~kept])
    elsewhere = lines.series[rows] != lines.series[twins]
    for side in rows, twins:
        asked = np.flatnonzero(kept & elsewhere)
        once, index = np.unique(side[asked], return_inverse=True)
        kept[asked] = _is_lone(memory, once)[index]
    rows, twins = rows[kept], twins[kept]
    later, earlier = np.split(_turns(memory, np.concatenate([rows, twins])), 2)
    order = np.lexsort((-earlier, rows))
    order = order[(earlier < later)[order]]
    return rows[order], twins[order]


def _undoes_an_earlier_day(memory: Memory, rows: Ints) -> Mask:
    """So to repeat it is to reverse twice. Of opposite lines on one day, either may be the reversal."""
    lines = memory.lines[rows]
    opposites = memory.rows(by_twin).count(twin_keys(lines, -lines.amount), lines.day, lines.day)
    return np.asarray((lines.part == Part.REVERSAL) & (opposites == 0))


def _is_lone(memory: Memory, rows: Ints) -> Mask:
    """It has no other side, as in a list of payments, so a twin may be in any account."""
    lines = memory.lines[rows]
    opposites = memory.rows(by_amount).count(
        mix(lines.currency, bits(-lines.amount)), lines.known, lines.known
    )
    return np.asarray((opposites == 0) & (lines.gross == np.abs(lines.amount)))


def _turns(memory: Memory, rows: Ints) -> Ints:
    """Their order of booking. Memory's own, within a day, is that of a hash."""
    once, index = np.unique(rows, return_inverse=True)
    lines, turns = memory.lines[once], np.zeros(len(once), int)
    journals = memory.text["journal"][once].to_numpy().astype(str)
    times = memory.text["time"][once].to_numpy()
    keys = journals, np.char.str_len(journals), times, lines.part != Part.REVERSAL, lines.day, lines.known
    turns[np.lexsort(keys)] = np.arange(len(once))
    return np.asarray(turns[index])


def same_number(memory: Memory, rows: Ints, twins: Ints) -> Mask:
    """Whether their references have the same digits: a quick and generous look."""
    references = memory.text["reference"][np.concatenate([rows, twins])]
    if (references == "").all():
        return np.zeros(len(rows), bool)
    numbers = references.to_frame().select(document_number(_DOCUMENT)).to_series()
    these, those = numbers[: len(rows)], numbers[len(rows) :]
    return ((these == those) & (these != "")).to_numpy()


def compared(memory: Memory, rows: Ints, twins: Ints, overruled: Mapping[str, str]) -> Comparison:
    amount, department = pl.col("amount"), column_of("department")
    lines = memory.text[np.concatenate([rows, twins])]
    entries = lines.with_columns(
        party=party_key(lines["counterparty"], overruled),
        size=amount.abs(),
        debit=pl.when(amount > 0).then("account").otherwise(pl.lit("")),
        credit=pl.when(amount < 0).then("account").otherwise(pl.lit("")),
        department=department if department in lines.columns else pl.lit(""),
        document=_DOCUMENT,
        dated=pl.col("document_date").str.to_date("%Y-%m-%d", strict=False).cast(pl.Int32),
    )
    return Comparison(entries, np.arange(len(rows)), np.arange(len(rows), 2 * len(rows)))


def recurrences(memory: Memory, rows: Ints, twins: Ints) -> Ints:
    """How often, before its day, each row's amount has come again as soon as after its twin."""
    lines = memory.lines[rows]
    past, exists = memory.rows(by_twin).latest(by_twin(lines), lines.known - 1, EQUALS)
    exists &= memory.teaches(past) & (memory.lines.known[past] < lines.known[:, None])
    return _tally(memory, past, exists, np.abs(lines.day - memory.lines.day[twins])).as_soon


def habit(memory: Memory, rows: Ints, twins: Ints, whole: Mask, numbered: Mask) -> Habit:
    """How documents are numbered is looked at only for the pairs that are `numbered`."""
    every, lines, earlier = memory.lines, memory.lines[rows], memory.lines[twins]
    gaps, equals = np.abs(lines.day - earlier.day), memory.rows(by_twin)
    of_party, of_account = (memory.habit(grouping, lines) for grouping in (by_pair, by_account))
    for past, exists in of_party, of_account:
        exists &= every.amount[past] * lines.amount[:, None] > 0
    before = equals.count(by_twin(lines), 0, lines.day - 1)
    that_day = equals.count(by_twin(lines), lines.day, lines.day)
    first_day = np.where(of_account[1], every.day[of_account[0]], lines.day[:, None]).min(axis=1)
    reused, compared, in_turn = np.zeros((3, len(rows)), int)
    if len(at := np.flatnonzero(numbered)):
        reused[at] = _reused(memory, of_party[0][at], of_party[1][at])
        compared[at], in_turn[at] = _numbering(memory, of_account[0][at], of_account[1][at])
    return Habit(
        repeats=np.maximum(before + that_day - 1, lines.party == earlier.party),
        recurs=recurrences(memory, rows, twins),
        others=(memory.rows(by_amount).count(by_amount(lines), 0, lines.known - 1) - before).clip(min=0),
        at_once=np.maximum(that_day, equals.count(by_twin(earlier), earlier.day, earlier.day)),
        whole=whole,
        party=_tally(memory, *of_party, gaps),
        account=_tally(memory, *of_account, gaps),
        days_spanned=lines.day - first_day,
        reused=reused,
        compared=compared,
        in_turn=in_turn,
    )


def _tally(memory: Memory, past: Ints, exists: Mask, gaps: Ints) -> Tally:
    repeats = exists & (memory.lines.gap[past] != NO_TWIN)
    as_soon = repeats & (memory.lines.gap[past] <= class_limit(gaps)[:, None])
    return Tally(exists.sum(axis=1), repeats.sum(axis=1), as_soon.sum(axis=1))


def _reused(memory: Memory, past: Ints, exists: Mask) -> Ints:
    """Lines of one journal share a reference by right."""
    references = memory.text["reference"][past.ravel()]
    stated = exists & (references != "").to_numpy().reshape(past.shape)
    hashes = references.hash().to_numpy().reshape(past.shape)
    journals = np.where(memory.lines.journal[past] != 0, memory.lines.entry[past], past.astype(np.uint64))
    return distinct_in_rows(mix(hashes, journals) * stated) - distinct_in_rows(hashes * stated)


def _numbering(memory: Memory, past: Ints, exists: Mask) -> tuple[Ints, Ints]:
    once, index = np.unique(past, return_inverse=True)
    documents = memory.text["reference"][once].to_frame().select(_DOCUMENT).to_series()
    begun, parties = beginnings(documents)[index], memory.lines.party[past]
    stated = exists & (documents != "").to_numpy()[index]
    compared = stated[:, 1:] & stated[:, :-1] & (parties[:, 1:] != parties[:, :-1])
    return compared.sum(axis=1), (compared & (begun[:, 1:] == begun[:, :-1])).sum(axis=1)
