"""How to read the user's files: `[files]` in the settings."""

import codecs
from typing import Annotated, Literal

import pydantic
from pydantic import BaseModel, ConfigDict, field_validator

from ledgerwatch.engine.lines import MAX_DIMENSIONS
from ledgerwatch.ingest.source import Words

Field = Literal[
    "account", "amount", "debit", "credit", "direction", "date", "timestamp", "posted_at", "id", "currency",
    "name", "start", "end", "kind", "accounts", "like", "strength", "delay", "duration",
    "profile", "min_amount", "owner", "parent", "formerly", "type",
    "journal", "counterparty", "reference", "memo", "department", "cost_centre", "source", "user", "entity",
    "contra_account",
]  # fmt: skip
DateOrder = Literal["day-first", "month-first", "year-first"]
DecimalMark = Literal["point", "comma"]
AccountFrom = Literal["headings", "file-name"]
RepeatedIds = Literal["replace", "add"]


class FileOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    columns: dict[Field, str | list[str]] = {}
    """The file's own name for a field. Several are joined, `a|b` is either, and none turns it off."""
    dimensions: Annotated[Words, pydantic.Field(max_length=MAX_DIMENSIONS)] = ()
    """Further columns to keep with each line."""
    keep: dict[str, Words] = {}
    """Only rows with one of these values in each of these columns count."""
    ignore: dict[str, Words] = {}
    """Rows with one of these values in any of these columns do not count."""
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

    def named(self, field: str) -> str:
        names = next((names for own, names in self.columns.items() if own == field), "")
        return names if isinstance(names, str) else " + ".join(names)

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
