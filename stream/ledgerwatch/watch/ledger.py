"""The lines that the stages have been given, and how a morning's differ from them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ledgerwatch.engine.aggregate.past import Past, joined, total
from ledgerwatch.engine.days import month_start, to_date
from ledgerwatch.engine.lines import REVERSE, Lines
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.state import State
from ledgerwatch.ingest.overlap.blocks import Block, Blocks
from ledgerwatch.ingest.overlap.hashes import row_hashes
from ledgerwatch.ingest.overlap.pairing import Pairing
from ledgerwatch.wording import counted

Standing = dict[int, list[Block]]
"""The rows that count, by day and in order."""


@dataclass(frozen=True)
class Difference:
    gone: list[Lines]
    new: list[Lines]
    """Each of these is of one day. An edit is in both."""
    began: int
    """The first day that had lines before."""

    def lines(self) -> list[Lines]:
        """Reversals of those that are gone, and the new ones, by day."""
        reversals = [Lines(lines.names, lines.rows.copy(), lines.details) for lines in self.gone]
        for lines in reversals:
            lines.rows["action"] = REVERSE
        return sorted([*reversals, *self.new], key=lambda lines: int(lines.rows["day"][0]))

    def sentence(self) -> str:
        gone, new, changed = sum(map(len, self.gone)), sum(map(len, self.new)), 0
        if gone and new:
            pairing = Pairing(Lines.concatenate(self.gone), Lines.concatenate(self.new))
            changed = int((pairing.named_edits() | pairing.likely_edits()).sum())
        text = f"Added {counted(new - changed, 'row')}, changed {changed:,} and removed {gone - changed:,}."
        days = [str(to_date(int(lines.rows["day"][0]))) for lines in self.gone]
        dated = ", ".join(days) if len(days) < 4 else f"{days[0]} to {days[-1]}"
        return f"{text} Those changed or removed were dated {dated}." if gone else text


class Ledger:
    def __init__(self, state: State, blocks: Blocks) -> None:
        self._blocks, self._saved = blocks, state.table("counted", Standing)
        self._months = state.table("past", tuple[list[str], np.ndarray])
        """The day totals of each month, so that forecasts need no lines."""
        self.counted = self._saved.get((), dict)

    @property
    def blocks(self) -> Iterator[Block]:
        return (block for own in self.counted.values() for block in own)

    def count(self, standing: Standing, rules: Rules, batch_wait: int) -> Difference:
        """Makes these the lines that are counted."""
        difference, months = Difference([], [], min(self.counted, default=0)), defaultdict(list)
        for day in sorted(self.counted.keys() | standing.keys()):
            before, after = self.counted.get(day, []), standing.get(day, [])
            if before == after:
                continue
            months[month_start(day)].append(day)
            old, new = self._blocks.joined(before), self._blocks.joined(after)
            if len(old) and len(new):
                pairing = Pairing(old, new)
                pairing.by(row_hashes)
                old, new = old.take(pairing.old_left), new.take(pairing.new_left)
            difference.gone.extend([old] if len(old) else [])
            difference.new.extend([new] if len(new) else [])
        self._saved[()] = self.counted = standing
        for month, days in months.items():
            self._total_again(month, days, rules, batch_wait)
        return difference

    def past(self) -> Past:
        return joined([Past(*self._months[key]) for key in self._months])

    def chunks(self) -> list[Lines]:
        """Every line, a month at a time. Only a first run needs them."""
        months = defaultdict[int, list[Block]](list)
        for day, own in self.counted.items():
            months[month_start(day)] += own
        return [self._blocks.joined(own) for own in months.values()]

    def _total_again(self, month: int, days: list[int], rules: Rules, batch_wait: int) -> None:
        parts = []
        if (month,) in self._months:
            names, totals = self._months[month,]
            parts.append(Past(names, totals[~np.isin(totals["day"], days)]))
        if blocks := [block for day in days for block in self.counted.get(day, ())]:
            parts.append(total([self._blocks.joined(blocks)], rules, batch_wait))
        past = joined(parts)
        self._months[month,] = past.names, past.totals


def known_by(standing: Standing, instant: int, blocks: Blocks) -> Standing:
    """The rows that were booked before then."""

    def known(own: Iterable[Block]) -> Iterator[Block]:
        for block in own:
            if block.last_booked < instant:
                yield block
            elif block.first_booked < instant:
                lines = blocks.lines(block)
                yield from blocks.put([lines.take(lines.rows["time"] < instant)]).values()

    return {day: kept for day, own in standing.items() if (kept := list(known(own)))}
