"""How to read the user's files: `[files]` in the settings."""

import codecs
from typing import Annotated, Literal

import pydantic
from pydantic import BaseModel, ConfigDict, field_validator

from ledgerwatch.engine.lines import DIMENSIONS, MAX_DIMENSIONS
from ledgerwatch.ingest.source import Words

Field = Literal[
    "account", "amount", "debit", "credit", "direction", "date", "timestamp", "posted_at", "id", "currency",
    "name", "start", "end", "kind", "accounts", "like", "strength", "delay", "duration",
    "profile", "min_amount", "owner", "parent", "formerly", "type", "balance", "month", "year", "rate",
    "journal", "counterparty", "reference", "memo", "department", "cost_centre", "source", "user", "branch",
    "entity",
    "document_date",
]  # fmt: skip
DateOrder = Literal["day-first", "month-first", "year-first"]
DecimalMark = Literal["point", "comma"]
AccountFrom = Literal["headings", "file-name"]
RepeatedIds = Literal["replace", "add"]
Overlap = Literal["replace", "window", "add", "merge"]


class FileOptions(BaseModel):
    """docs/your-data.md has an example of each. All but `encoding` bind the history only."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    columns: dict[Field, str | list[str]] = {}  # several are joined, `a|b` is either, and "" is none
    dimensions: Annotated[Words, pydantic.Field(max_length=MAX_DIMENSIONS - len(DIMENSIONS) - 1)] = ()
    keep: dict[str, Words] = {}
    ignore: dict[str, Words] = {}
    repeated_ids: RepeatedIds | None = None
    overlap: dict[str, Overlap] = {}  # by a glob of file names: what such a file is to earlier ones
    case_sensitive: bool = False  # of accounts
    account_from: AccountFrom | None = None
    fill_down: bool = False
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    flip_sign: bool = False
    signed_columns: bool | None = None  # debits and credits carry their own signs, and so are added
    sheet: str | None = None
    encoding: str | None = None

    @property
    def named(self) -> dict[str, list[str]]:
        return {field: [own] if isinstance(own, str) else own for field, own in self.columns.items()}

    @field_validator("encoding")
    @classmethod
    def _known(cls, encoding: str | None) -> str | None:
        try:
            return encoding and codecs.lookup(encoding).name
        except LookupError as error:
            raise ValueError(str(error)) from None


def setting(name: str, *values: str) -> str:
    """How a message tells the user to choose."""
    flag = name.replace("_", "-")
    flags = " or ".join(f"--{flag} {value}" for value in values) or f"--{flag}"
    return f"{flags} (`{name}` under [files] in the settings)"
