"""One spelling for each account, currency and entity, however a file or message wrote it."""

import re
import unicodedata

from ledgerwatch.engine.lines import MAX_ENTITY_BYTES, MAX_NAME_BYTES

MAX_CURRENCY_BYTES = 15
_SPREADSHEET_GUARD = re.compile(r"'([-=+@].*)|=\"(.*)\"")


def tidy(text: str) -> str:
    """Without the differences that nobody can see: kinds and runs of space, and how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def unguarded(text: str) -> str:
    """A cell without the marks that keep a spreadsheet from taking it for a formula or number."""
    found = _SPREADSHEET_GUARD.fullmatch(text)
    return found[1] or found[2] if found else text


def account_name(text: str) -> str:
    """Raises ValueError, with a cause that can follow the value in a sentence."""
    if not (name := tidy(text)):
        raise ValueError("is empty")
    return _checked(name, MAX_NAME_BYTES - MAX_CURRENCY_BYTES - 1)


def currency_name(text: str) -> str:
    return _checked(tidy(text).upper(), MAX_CURRENCY_BYTES)


def entity_name(text: str) -> str:
    return _checked(tidy(text), MAX_ENTITY_BYTES)


def _checked(name: str, limit: int) -> str:
    if re.search(r"[\x00-\x1f\x7f-\x9f]", name):
        raise ValueError("holds a control character")
    if len(name.encode()) > limit:
        raise ValueError(f"is longer than {limit} bytes")
    return name
