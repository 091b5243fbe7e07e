"""Which checks ran, which did not, and why."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ledgerwatch.engine.stored import Coverage
from ledgerwatch.report.alert_words import in_a_row


@dataclass(frozen=True)
class Outcome:
    ran: bool
    """For any entity."""
    gaps: list[str]
    """A sentence for each reason that it did not."""


def outcomes(coverage: Sequence[Coverage], entity: str = "") -> dict[str, Outcome]:
    """By check, at the last close, for one entity or for all."""
    chosen = [one for one in coverage if entity in ("", one.entity)]
    ran: defaultdict[str, bool] = defaultdict(bool)
    idle: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for one in chosen:
        for run in one.checks:
            ran[run.check] |= run.ran
            if not run.ran:
                idle[run.check][run.reason].append(one.entity or "lines with no entity")

    def sentence(reason: str, entities: list[str]) -> str:
        where = "" if len(entities) == len(chosen) else f" for {in_a_row(entities)}"
        return f"Did not run{where}: {reason[:1].lower()}{reason[1:].removesuffix('.')}."

    return {check: Outcome(ran[check], [sentence(*gap) for gap in idle[check].items()]) for check in ran}
