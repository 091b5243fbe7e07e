"""What an account's name and code say of it. The words and charts are in `accounts.toml`."""

import re
import tomllib
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from typing import Literal, TypeVar, get_args

AccountType = Literal["asset", "liability", "equity", "revenue", "expense"]
Role = Literal["bank", "receivable", "payable", "accrual", "prepayment", "clearing", "intercompany"]
Sides = Literal["usual", "contra", "either"]
TYPES: tuple[AccountType, ...] = get_args(AccountType)
ROLES: tuple[Role, ...] = get_args(Role)
T = TypeVar("T")

_KNOWN = tomllib.loads(files(__package__).joinpath("accounts.toml").read_text("utf-8"))
_LETTERS = str.maketrans({"ø": "o", "æ": "ae"})


@dataclass(frozen=True)
class Meaning:
    type: AccountType
    role: Role | None = None
    sides: Sides = "usual"
    weak: bool = False
    """The word is used of other types too: `Rent` is a landlord's revenue."""


@dataclass(frozen=True)
class Numbering:
    """A usual chart of accounts, by the starts of its codes."""

    name: str
    types: dict[str, AccountType]
    roles: dict[str, Role]

    def type(self, code: str) -> AccountType | None:
        return _by_longest_start(self.types, code)

    def role(self, code: str) -> Role | None:
        return _by_longest_start(self.roles, code)


NUMBERINGS = [
    Numbering(
        name,
        {start: kind for kind in TYPES for start in starts[kind].split()},
        {start: role for role in ROLES for start in starts.get(role, "").split()},
    )
    for name, starts in _KNOWN["charts"].items()
]


def _by_longest_start(known: dict[str, T], code: str) -> T | None:
    if not re.match(r"\d{3}", code):
        return None
    return next((known[code[:length]] for length in (4, 3, 2, 1) if code[:length] in known), None)


def _words(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.casefold().translate(_LETTERS))
    unaccented = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return " ".join(re.findall(r"[^\W\d_]+", unaccented))


@cache
def _rules() -> list[tuple[re.Pattern[str], Meaning]]:
    return [
        (re.compile(rule["words"]), Meaning(**{key: rule[key] for key in rule.keys() - {"words"}}))
        for rule in _KNOWN["names"]
    ]


@lru_cache(maxsize=4096)
def heading_type(name: str) -> AccountType | None:
    """Of a name that is nothing but a type, such as `Current liabilities`."""
    words = _words(name)
    return next((kind for kind in TYPES if re.fullmatch(_KNOWN["roots"][kind], words)), None)


def meaning(name: str) -> Meaning | None:
    """Of a path such as `Assets:Bank:Fees account`, the last part that says anything."""
    return next(filter(None, (_meaning(_words(part)) for part in reversed(name.split(":")))), None)


@lru_cache(maxsize=65_536)
def _meaning(words: str) -> Meaning | None:
    if not words:
        return None
    if kind := heading_type(words):
        return Meaning(kind)
    return next((meant for pattern, meant in _rules() if pattern.search(words)), None)
