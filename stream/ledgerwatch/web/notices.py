"""What a person has just done, read back from the trail, so that a link cannot put words on a page."""

import re
from dataclasses import dataclass

from sqlalchemy import Connection

from ledgerwatch.database import entries
from ledgerwatch.web.deeds import deed
from ledgerwatch.wording import counted

_UNDOABLE = ("verdict", "reversal", "assignment")
_SAVED = {
    "comment": "Your comment is saved.",
    "explanation": "Your explanation is saved.",
    "sign-off": "You signed the month off.",
    "adjustment": "Saved. It applies to days that have not been judged yet.",
}


@dataclass(frozen=True)
class Notice:
    text: str
    saved: bool = True
    undo: str | None = None


def numbers_of(done: str) -> range:
    """From the first entry's number and how many there are."""
    parts = re.fullmatch(r"([0-9]{1,18})-([0-9]{1,6})(-undone)?", done)
    return range(int(parts[1]), int(parts[1]) + int(parts[2])) if parts else range(0)


def notice(connection: Connection, who: str, done: str) -> Notice | None:
    written, undone = entries.numbered(connection, numbers_of(done)), done.endswith("-undone")
    if not written:
        why = ": it has been undone already, or changed again since" * undone
        return Notice(f"Nothing was changed{why}.", saved=False)
    entry = written[0]
    if entry.who != who:
        return None
    alone = len(written) == 1 and entry.account
    what = f"the alert on {entry.account_name or entry.account}" if alone else counted(len(written), "alert")
    if undone and len({(one.verdict, one.assignee) for one in written}) > 1:
        return Notice(f"Undone: {what} are as they were.")
    text = _SAVED.get(entry.kind) or f"You {deed(entry, what)}."
    return Notice(text, undo=done if entry.kind in _UNDOABLE and not undone else None)
