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
from ledgerwatch.engine.plan import Account, EntitySettings, Plan
from ledgerwatch.engine.state import Key, State
from ledgerwatch.engine.stored import Adjusted, Overruled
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
        keyed: dict[Key, PlanPart] = {(one.part,): one for one in parts}
        plan = assembled(parts)
        self._arriving.replace({} if plan else keyed)
        if not plan:
            return []
        self.plan = plan
        self._parts.replace(keyed)
        return parts


def adjusted(plan: Plan, adjustments: Iterable[Adjusted]) -> Plan:
    """A threshold for some accounts outranks one for more of them, whichever came first."""
    ordered = sorted(adjustments, key=lambda one: one.sequence)
    undone = {one.undoes for one in ordered}
    standing = [one for one in ordered if one.sequence not in undone]
    for one in sorted(standing, key=lambda one: (bool(one.entity), _narrowness(one.accounts))):
        if one.thresholds and one.entity:
            plan = _for_entity(plan, one)
        elif one.thresholds:
            plan = _for_all(plan, one.thresholds) if one.accounts == "*" else _for_some(plan, one)
    if overruled := [one.overruled for one in standing if one.overruled]:
        plan = _overruled(plan, overruled)
    if said := {one.party.name: one.party.same_as for one in standing if one.party}:
        plan = replace(plan, parties={name: same_as for name, same_as in said.items() if same_as})
    added = [one.event for one in standing if one.event]
    return replace(plan, events=Calendar((*plan.events.events, *added))) if added else plan


def _overruled(plan: Plan, overruled: Iterable[Overruled]) -> Plan:
    accounts = dict(plan.accounts)
    for one in overruled:
        given = accounts.get(one.account, Account())
        rows = {entity: replace(row, type=None, role=None) for entity, row in given.entities.items()}
        accounts[one.account] = replace(given, type=one.type, role=one.role, entities=rows)
    return replace(plan, accounts=accounts)


def _narrowness(glob: str) -> tuple[bool, int]:
    """A whole code is narrowest, and then the pattern that spells out most."""
    return "*" not in glob and "?" not in glob, len(glob.replace("*", ""))


def _for_all(plan: Plan, values: dict[str, float]) -> Plan:
    thresholds_for = dict(plan.thresholds_for)
    if "*" in thresholds_for:
        thresholds_for["*"] = Thresholds(
            **thresholds_for["*"].model_dump(exclude_unset=True, exclude=set(values))
        )
    thresholds = Thresholds(**plan.thresholds.model_dump(exclude_unset=True) | values)
    return replace(plan, thresholds=thresholds, thresholds_for=thresholds_for)


def _for_some(plan: Plan, change: Adjusted) -> Plan:
    thresholds_for, accounts = dict(plan.thresholds_for), dict(plan.accounts)
    # Taken out and put back, since a later glob wins.
    earlier = thresholds_for.pop(change.accounts, Thresholds()).model_dump(exclude_unset=True)
    thresholds_for[change.accounts] = Thresholds(**earlier | change.thresholds)
    if "min_amount" in change.thresholds:  # or the accounts file's would win
        named = [name for name in accounts if fnmatchcase(name, change.accounts)]
        accounts |= {name: _without_least(accounts[name]) for name in named}
    return replace(plan, accounts=accounts, thresholds_for=thresholds_for)


def _for_entity(plan: Plan, change: Adjusted) -> Plan:
    name = next((one for one in plan.entities if one.casefold() == change.entity.casefold()), change.entity)
    own = plan.entities.get(name, EntitySettings())
    alone = Plan(thresholds=own.thresholds, thresholds_for=own.thresholds_for)
    alone = _for_all(alone, change.thresholds) if change.accounts == "*" else _for_some(alone, change)
    own = own.model_copy(update={"thresholds": alone.thresholds, "thresholds_for": alone.thresholds_for})
    accounts, least = dict(plan.accounts), change.thresholds.get("min_amount")
    for code, account in plan.accounts.items() if least is not None and change.accounts != "*" else ():
        if fnmatchcase(code, change.accounts) and account.of(name).min_amount is not None:
            others = {one: row for one, row in account.entities.items() if one.casefold() != name.casefold()}
            row = replace(account.of(name), min_amount=least, entities={})
            accounts[code] = replace(account, entities={name: row} | others)
    return replace(plan, accounts=accounts, entities={**plan.entities, name: own})


def _without_least(account: Account) -> Account:
    rows = {entity: replace(row, min_amount=None) for entity, row in account.entities.items()}
    return replace(account, min_amount=None, entities=rows)
