"""How to read the user's files: `[files]` in the settings."""

import codecs
from typing import Literal

from pydantic import BaseModel, ConfigDict, field_validator

Field = Literal[
    "account", "amount", "debit", "credit", "direction", "date", "timestamp", "posted_at", "id", "currency",
    "name", "start", "end", "kind", "accounts", "like", "strength", "delay", "duration",
    "profile", "min_amount", "owner", "parent", "formerly", "type",
    "journal", "counterparty", "reference", "memo", "department", "cost_centre", "source", "user", "entity",
]  # fmt: skip
DateOrder = Literal["day-first", "month-first", "year-first"]
DecimalMark = Literal["point", "comma"]
AccountFrom = Literal["headings", "file-name"]
RepeatedIds = Literal["replace", "add"]


class FileOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    columns: dict[Field, str | list[str]] = {}
    """The file's own name for a field. Several names are joined; an empty one turns the field off."""
    dimensions: tuple[str, ...] = ()
    """Further columns to keep with each line."""
    repeated_ids: RepeatedIds | None = None
    """What an id means when it comes again in an account with another amount or day."""
    case_sensitive: bool = False
    """Accounts that differ only in case are separate."""
    account_from: AccountFrom | None = None
    """For a history with no account column: a report in sections, or one account's statement."""
    fill_down: bool = False
    """In the history, a blank account or date means the same as above."""
    date_order: DateOrder | None = None
    """For files in which every date, like 01/02/2025, fits both orders."""
    decimal: DecimalMark | None = None
    """For files in which every amount, like 1.234, fits both marks."""
    flip_sign: bool = False
    """The history's positive amounts are credits."""
    signed_columns: bool | None = None
    """The debit and credit columns carry their own signs, so they are added and not subtracted."""
    sheet: str | None = None
    """The sheet of a workbook that holds the history."""
    encoding: str | None = None
    """Of text files. UTF-8, UTF-16 and cp1252 are recognised without it."""

    @field_validator("encoding")
    @classmethod
    def _known(cls, encoding: str | None) -> str | None:
        try:
            return encoding and codecs.lookup(encoding).name
        except LookupError as error:
            raise ValueError(str(error)) from None


def setting(name: str, *values: str) -> str:
    """How a message tells the user to choose."""
    flag = "column" if name == "columns" else name.replace("_", "-")
    flags = " or ".join(f"--{flag} {value}" for value in values) or f"--{flag}"
    return f"{flags} (`{name}` under [files] in the settings)"
