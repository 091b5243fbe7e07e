"""What a person has just done, read back from the trail, so that a link cannot put words on a page."""

import re
from dataclasses import dataclass

from sqlalchemy import Connection

from ledgerwatch.database import entries
from ledgerwatch.report.phrases import VERDICTS
from ledgerwatch.wording import counted


@dataclass(frozen=True)
class Notice:
    text: str
    undo: str | None = None


def numbers_of(done: str) -> range:
    """From the first entry's number and how many there are."""
    parts = re.fullmatch(r"([0-9]{1,18})-([0-9]{1,9})", done)
    return range(int(parts[1]), int(parts[1]) + int(parts[2])) if parts else range(0)


def notice(connection: Connection, who: str, done: str) -> Notice | None:
    numbers = numbers_of(done)
    found = entries.first_of(connection, numbers)
    if found is None:
        return Notice("Nothing was changed.")
    entry, count = found
    if entry.who != who:
        return None
    what = f"the alert on {entry.account}" if count == 1 and entry.account else counted(count, "alert")
    if entry.kind == "verdict":
        text = f"You marked {what} as {VERDICTS[entry.verdict or '']}."
        if earlier := entries.overruled(connection, numbers):
            text += (
                f" {earlier.who} had said {VERDICTS[earlier.verdict or '']}. The trail keeps both verdicts."
            )
        return Notice(text, done)
    texts = {
        "reversal": f"You returned {what} to the queue.",
        "assignment": f"You assigned {what} to {entry.assignee or 'the owner of the account'}.",
        "comment": "Your comment is saved.",
        "explanation": "Your explanation is saved.",
        "sign-off": "You signed the month off.",
        "adjustment": "Saved. It applies to days that have not been judged yet.",
    }
    return Notice(texts[entry.kind])
