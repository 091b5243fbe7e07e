"""What people may type, and its limits."""

from collections.abc import Sequence
from datetime import date
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from ledgerwatch.database.conflicts import VERSION_PATTERN
from ledgerwatch.database.reviews import MAX_COMMENT, MAX_NAME
from ledgerwatch.engine.days import month_end, to_day

T = TypeVar("T")


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("it holds a null character")
    return text


def _as_typed(text: object) -> object:
    """A browser counts a line break as one character, and posts it as two."""
    return text.replace("\r\n", "\n") if isinstance(text, str) else text


Text = Annotated[str, StringConstraints(max_length=1000), AfterValidator(_storable)]
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=MAX_NAME), AfterValidator(_storable)
]
Comment = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=MAX_COMMENT),
    AfterValidator(_storable),
    BeforeValidator(_as_typed),
]
Month = Annotated[str, StringConstraints(pattern=r"^((19[7-9][0-9]|2[0-9]{3})-(0[1-9]|1[0-2]))?$")]
"""Such as 2025-11, or empty."""
Day = Annotated[date, Field(ge=date(1970, 1, 1), le=date(2199, 12, 31))]
Page = Annotated[int, Field(ge=1, le=1_000_000)]
Number = Annotated[int, Field(ge=0, lt=2**62)]
Version = Annotated[str, StringConstraints(pattern=VERSION_PATTERN)]
"""What the page had as `version`. See `database/conflicts.py`."""


def days_of(month: str) -> tuple[int, int]:
    first = to_day(date.fromisoformat(f"{month}-01"))
    return first, month_end(first)


def page_of(items: Sequence[T], page: int, size: int) -> tuple[Sequence[T], bool]:
    """Also whether there are more."""
    return items[(page - 1) * size : page * size], len(items) > page * size
