"""Each account's type and role: as the user gave them, or else inferred, and from what."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Literal

import numpy as np

from ledgerwatch.engine.books.account_names import (
    NUMBERINGS,
    AccountType,
    Meaning,
    Numbering,
    Role,
    heading_type,
    learn,
    meaning,
)
from ledgerwatch.engine.books.statement import IN_CREDIT, RESULTS
from ledgerwatch.engine.lines import is_about
from ledgerwatch.engine.published import Direction
from ledgerwatch_models.history import Floats

Basis = Literal["given", "name", "parent", "role", "code", "behaviour"]

_TYPE_OF_ROLE: dict[Role, AccountType] = {"payable": "liability", "accrual": "liability"}
"""Any other role is an asset's."""
_ONE_SIDED = 0.2
"""An account of profit and loss has no more than this on its other side, for each unit on its own."""
_FITS = 0.75
"""The share of the accounts that must agree with a usual chart, for its codes to be believed."""
_SPENDING = 0.85
"""No whole ledger has a larger share of accounts that are only debited."""
_LEAST_MONTHS = 3


@dataclass(frozen=True)
class Account:
    """A row of the accounts file."""

    profile: str | None = None
    min_amount: float | None = None
    owner: str | None = None
    name: str | None = None
    parent: str | None = None
    formerly: str | None = None
    """An earlier code, whose history it inherits."""
    direction: Direction | None = None
    """The only side on which it alerts."""
    # Forecasts are versioned by the repr of what bears on them, which these do not.
    type: AccountType | None = field(default=None, repr=False)
    role: Role | Literal["none"] | None = field(default=None, repr=False)
    """`none` says that it has no role, where None leaves that to be inferred."""
    entities: Mapping[str, "Account"] = field(default_factory=dict, repr=False, hash=False)
    """The rows that name an entity. What they leave blank is as above."""

    def of(self, entity: str) -> "Account":
        """A ledger with no entities takes the first row."""
        if not self.entities:
            return self
        own = next((row for name, row in self.entities.items() if is_about(name, entity)), Account())
        said = {name: value for name, value in vars(own).items() if value is not None}
        return replace(self, **said)


UNLISTED = Account()


@dataclass(frozen=True)
class Behaviour:
    """What has been posted to an account, best without its closing entries."""

    debits: float
    credits: float
    """Positive, like the debits."""
    months: int = 0
    """In which it had lines."""
    months_cleared: int = 0
    """Of those, the ones at whose end its lines added up to nothing."""
    months_reversed: int = 0
    """Those whose debits were the credits of the month before."""
    months_debited: int = 0

    @staticmethod
    def by_month(debits: Floats, credits: Floats, balances: Floats) -> list["Behaviour"]:
        """From arrays of (months, accounts), the latest month first.

        Months weigh the same, so that a closing entry counts for little.
        """
        gross = debits + credits
        active = gross > 0
        debited = (debits / np.where(active, gross, 1)).sum(axis=0).round(6)
        months, cleared = active.sum(axis=0), (active & (np.abs(balances) < 0.005)).sum(axis=0)
        reversed_ = ((debits[:-1] > 0) & (np.abs(debits[:-1] - credits[1:]) < 0.02)).sum(axis=0)
        columns = debited, months - debited, months, cleared, reversed_, (debits > 0.01).sum(axis=0)
        return list(map(Behaviour, *(column.tolist() for column in columns)))

    @property
    def type(self) -> AccountType | None:
        if self.role:
            return _TYPE_OF_ROLE.get(self.role, "asset")
        if self.debits == self.credits:
            return None
        if min(self.debits, self.credits) <= _ONE_SIDED * max(self.debits, self.credits):
            return "expense" if self.debits > self.credits else "revenue"
        return "asset" if self.debits > self.credits else "liability"

    @property
    def role(self) -> Role | None:
        often = max(_LEAST_MONTHS, self.months / 3)
        if self.months_cleared >= often:
            return "clearing"
        return "accrual" if self.months_reversed >= often else None

    @property
    def is_drawn_down(self) -> bool:
        """It is debited now and then, and credited month by month."""
        return self.months >= 2 * _LEAST_MONTHS and 0 < self.months_debited <= self.months / 3


@dataclass(frozen=True)
class Nature:
    """What an account is. A basis is None where nothing could be said."""

    type: AccountType | None = None
    role: Role | None = None
    type_from: Basis | None = None
    role_from: Basis | None = None
    side: int = 0
    """Where its balance belongs: 1 in debit, -1 in credit, 0 on either side or unknown."""

    @property
    def inferred(self) -> bool:
        return not {self.type_from, self.role_from} <= {"given", None}

    @property
    def in_profit_and_loss(self) -> bool:
        return self.type in RESULTS

    @property
    def sign(self) -> int:
        """Times an amount with debits positive, gives it as a statement shows it."""
        return -1 if self.type in IN_CREDIT else 1


class Chart:
    """The chart of accounts. An account need not be listed: its code may be its name, as in `Assets:Bank`."""

    def __init__(
        self, accounts: Mapping[str, Account], behaviour: Mapping[str, Behaviour] | None = None
    ) -> None:
        self._accounts, self._behaviour = accounts, behaviour or {}
        self._renamed = {one.formerly: code for code, one in accounts.items() if one.formerly}
        self._natures: dict[str, Nature] = {}
        self._stated_type = cache(self._find_stated_type)
        learn(map(self._name, {*accounts, *self._behaviour}))

    def nature(self, code: str) -> Nature:
        if code not in self._natures:
            present = code if code in self._accounts else self._renamed.get(code, code)
            self._natures[code] = self._infer(present)
        return self._natures[code]

    def has_telling_name(self, code: str) -> bool:
        """If it has, how it behaves adds nothing."""
        stated = self._stated_type(code)
        return bool(stated and (stated[0] not in ("asset", "liability") or self._meaning(code)))

    @cached_property
    def numbering(self) -> Numbering | None:
        """The usual chart that the codes follow, if the accounts' names and behaviour bear one out."""
        codes = {*self._accounts, *self._behaviour}
        named = {code: found[0] for code in codes if (found := self._stated_type(code))}
        unnamed = ((code, one.type) for code, one in self._behaviour.items() if code not in named)
        behaving = {code: kind for code, kind in unnamed if kind}
        spending = sum(kind == "expense" for kind in behaving.values())
        if spending > _SPENDING * (len(behaving) + len(named)):
            return None  # a list of payments has no balance sheet, and its codes may be anything
        # A numbering reads only a code's start, so a large chart's accounts are weighed in a few groups.
        groups: Counter[tuple[str, tuple[AccountType, ...]]] = Counter()
        groups.update((code[:4], (kind,)) for code, kind in named.items())
        groups.update((code[:4], _types_like(behaves)) for code, behaves in behaving.items())

        def fit(numbering: Numbering) -> float:
            votes = Counter[bool]()
            for (start, kinds), count in groups.items():
                if kind := numbering.type(start):
                    votes[kind in kinds] += count
            return votes[True] / votes.total() if votes else _FITS

        best = max(NUMBERINGS, key=fit)
        return best if fit(best) >= _FITS else None

    def _infer(self, code: str) -> Nature:
        meant = self._meaning(code)
        kind, type_from = self._stated_type(code) or self._guessed_type(code, meant)
        if type_from == "name" and meant and meant.role == "clearing" and self.numbering:
            filed = self.numbering.type(code)  # the name says little of which side it is filed on
            kind = filed if filed in ("asset", "liability") else kind
        role, role_from = self._role(code, kind, type_from)
        if meant and meant.type != kind:
            meant = None
        sides = meant.sides if meant else "usual"
        if kind is None or sides == "either" or role in ("clearing", "intercompany"):
            return Nature(kind, role, type_from, role_from)
        return Nature(kind, role, type_from, role_from, Nature(kind).sign * (-1 if sides == "contra" else 1))

    def _name(self, code: str) -> str:
        return self._accounts.get(code, UNLISTED).name or code

    def _meaning(self, code: str) -> Meaning | None:
        return meaning(self._name(code))

    def _ancestors(self, code: str) -> Iterable[str]:
        seen = {code}
        while code in self._accounts and (code := self._accounts[code].parent or code) not in seen:
            seen.add(code)
            yield code

    def _find_stated_type(self, code: str) -> tuple[AccountType, Basis] | None:
        """What the user's own words make plain."""
        account = self._accounts.get(code, UNLISTED)
        if account.type:
            return account.type, "given"
        for path in code, self._name(code):
            if ":" in path and (root := heading_type(path.partition(":")[0])):
                return root, "name"
        for parent in self._ancestors(code):
            if kind := self._accounts.get(parent, UNLISTED).type or heading_type(self._name(parent)):
                return kind, "parent"
        meant = self._meaning(code)
        if account.role and account.role != "none" and not (meant and meant.role == account.role):
            return _TYPE_OF_ROLE.get(account.role, "asset"), "role"
        if meant and not meant.weak:
            return meant.type, "name"
        for parent in self._ancestors(code):
            if (meant := self._meaning(parent)) and not meant.weak:
                return meant.type, "parent"
        return None

    def _guessed_type(self, code: str, meant: Meaning | None) -> tuple[AccountType | None, Basis | None]:
        numbered = self.numbering.type(code) if self.numbering else None
        if meant and numbered in (None, meant.type):
            return meant.type, "name"
        if numbered:
            return numbered, "code"
        kind = self._behaviour[code].type if code in self._behaviour else None
        return kind, "behaviour" if kind else None

    def _role(
        self, code: str, kind: AccountType | None, type_from: Basis | None
    ) -> tuple[Role | None, Basis | None]:
        if given := self._accounts.get(code, UNLISTED).role:
            return None if given == "none" else given, "given"
        if kind not in ("asset", "liability"):
            return None, None
        if meant := self._meaning(code):
            # A clearing or intercompany account is filed under either type.
            fits = meant.role and (meant.type == kind or meant.sides == "either")
            return (meant.role, "name") if fits else (None, None)
        for parent in self._ancestors(code):
            if (given := self._accounts.get(parent, UNLISTED).role) and given != "none":
                return given, "parent"
        if type_from == "code" and self.numbering and (role := self.numbering.role(code)):
            return role, "code"
        behaviour = self._behaviour.get(code, Behaviour(0, 0))
        shown = behaviour.role or ("prepayment" if kind == "asset" and behaviour.is_drawn_down else None)
        return shown, "behaviour" if shown else None


def _types_like(behaves: AccountType) -> tuple[AccountType, ...]:
    """Equipment is only ever debited, like an expense, but an expense does not go both ways."""
    if behaves in ("asset", "liability"):
        return "asset", "liability"
    return IN_CREDIT if behaves in IN_CREDIT else ("asset", "expense")
