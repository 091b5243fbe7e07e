"""What an account's name and code say of it. The words and charts are in `accounts.toml`."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files
from typing import Literal, TypeVar, get_args

import pyarrow as pa
import pyarrow.compute as pc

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


_HEADINGS = re.compile("|".join(f"(?P<{kind}>{words})" for kind, words in _KNOWN["roots"].items()))
_RULES = {
    rule["words"]: Meaning(**{key: rule[key] for key in rule if key != "words"}) for rule in _KNOWN["names"]
}
_meanings: dict[str, Meaning | None] = {}
"""By a name's words. It grows no larger than the charts that this process has read."""
_BULK = 200


def _by_longest_start(known: dict[str, T], code: str) -> T | None:
    if len(code) < 3 or not code[:3].isdigit():
        return None
    return known.get(code[:4]) or known.get(code[:3]) or known.get(code[:2]) or known.get(code[0])


@lru_cache(maxsize=65_536)
def _words(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.casefold().translate(_LETTERS))
    return " ".join(re.findall(r"[^\W\d_]+", re.sub("[\u0300-\u036f]", "", letters)))


def heading_type(name: str) -> AccountType | None:
    """Of a name that is nothing but a type, such as `Current liabilities`."""
    found = _HEADINGS.fullmatch(_words(name))
    return next(kind for kind in TYPES if found[kind]) if found else None


def meaning(name: str) -> Meaning | None:
    """Of a path such as `Assets:Bank:Fees account`, the last part that says anything."""
    for part in reversed(name.split(":")):
        if kind := heading_type(part):
            return Meaning(kind)
        if (words := _words(part)) not in _meanings:
            _meanings[words] = next((meant for rule, meant in _RULES.items() if re.search(rule, words)), None)
        if _meanings[words]:
            return _meanings[words]
    return None


def learn(names: Iterable[str]) -> None:
    """Works out many meanings at once, which is several times quicker."""
    new = list({_words(part) for name in names for part in name.split(":")} - _meanings.keys())
    if len(new) < _BULK:
        return
    _meanings.update(dict.fromkeys(new))
    texts = pa.array(new, pa.string())
    for rule, meant in reversed(_RULES.items()):
        _meanings.update(
            dict.fromkeys(texts.filter(pc.match_substring_regex(texts, rule)).to_pylist(), meant)
        )
