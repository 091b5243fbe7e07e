"""A plan as it travels between stages, and as the review app amends it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import lru_cache

import cramjam
from pydantic import TypeAdapter
from xxhash import xxh3_64_intdigest

from ledgerwatch.engine.detect.totals.band import Thresholds
from ledgerwatch.engine.messages import PlanPart
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.state import State
from ledgerwatch.engine.stored import Adjusted
from ledgerwatch_models.calendar.events import Calendar

_PART_BYTES = 700_000
_PLAN = TypeAdapter(Plan)


def plan_parts(plan: Plan) -> Iterator[PlanPart]:
    data = bytes(cramjam.zstd.compress(_PLAN.dump_json(plan, exclude_unset=True, exclude_none=True)))
    starts = range(0, len(data), _PART_BYTES)
    for part, start in enumerate(starts):
        yield PlanPart(xxh3_64_intdigest(data), part, len(starts), data[start : start + _PART_BYTES])


def gather(parts: Sequence[PlanPart], part: PlanPart) -> list[PlanPart]:
    """The parts so far. A sender that failed begins again from the first."""
    follows = part.part == len(parts) and all(one.version == part.version for one in parts)
    return [*parts, part] if follows else [part] if part.part == 0 else list(parts)


def assembled(parts: Sequence[PlanPart]) -> Plan | None:
    if not parts or len(parts) < parts[0].parts:
        return None
    return _read(b"".join(part.data for part in parts))


@lru_cache(maxsize=1)
def _read(data: bytes) -> Plan:
    """The tasks of one process share a plan, which may be large."""
    return _PLAN.validate_json(bytes(cramjam.zstd.decompress(data)))


class StoredPlan:
    """A stage's copy. It stands until the last part of the next one has come."""

    def __init__(self, state: State) -> None:
        self._parts, self._arriving = state.table("plan", PlanPart), state.table("arriving", PlanPart)
        self.plan = assembled([self._parts[key] for key in self._parts]) or Plan()

    def take(self, part: PlanPart) -> list[PlanPart]:
        """All the parts of the plan that this one completes, if it does."""
        parts = gather([self._arriving[key] for key in self._arriving], part)
        plan, keyed = assembled(parts), {(one.part,): one for one in parts}
        self._arriving.replace({} if plan else keyed)
        if not plan:
            return []
        self.plan = plan
        self._parts.replace(keyed)
        return parts


def adjusted(plan: Plan, adjustments: Iterable[Adjusted]) -> Plan:
    ordered = sorted(adjustments, key=lambda one: one.sequence)
    undone = {one.undoes for one in ordered}
    standing = [one for one in ordered if one.sequence not in undone]
    if not standing:
        return plan
    thresholds_for, accounts = dict(plan.thresholds_for), dict(plan.accounts)
    for one in standing:
        if one.thresholds:
            # Taken out and put back, since a later glob wins.
            earlier = thresholds_for.pop(one.accounts, Thresholds()).model_dump(exclude_unset=True)
            thresholds_for[one.accounts] = Thresholds(**earlier | one.thresholds)
        if "min_amount" in one.thresholds:  # or the accounts file's would win
            named = [name for name in accounts if fnmatchcase(name, one.accounts)]
            accounts |= {name: replace(accounts[name], min_amount=None) for name in named}
    events = Calendar((*plan.events.events, *(one.event for one in standing if one.event)))
    return replace(plan, events=events, accounts=accounts, thresholds_for=thresholds_for)
