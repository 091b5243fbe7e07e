"""An entry of the trail, in words."""

from ledgerwatch.database.entries import Entry
from ledgerwatch.engine.stored import Adjusted
from ledgerwatch.report import phrases


def deed(entry: Entry, what: str = "it") -> str:
    """What follows the person's name. `what` names the alert."""
    match entry.kind:
        case "verdict":
            return f"marked {what} as {phrases.VERDICTS[entry.verdict or '']}"
        case "reversal":
            return f"returned {what} to the queue"
        case "assignment":
            return f"assigned {what} to {entry.assignee or 'the owner of the account'}"
        case "explanation":
            return f"explained {entry.details['account']} for {phrases.month(entry.month or 0)}"
        case "sign-off":
            return f"signed off {phrases.month(entry.month or 0)}"
        case "adjustment":
            return f"{'took back' if entry.adjusted.undoes else 'added'} {adjustment(entry.adjusted)}"
    return f"commented on {what}"


def adjustment(adjusted: Adjusted) -> str:
    if event := adjusted.event:
        accounts = ", ".join(event.accounts) or "every account"
        return f"the event {event.name}, {phrases.period(event.start, event.end)}, for {accounts}"
    if not adjusted.thresholds:
        return f"the change numbered {adjusted.undoes}"
    values = ", ".join(f"{name} = {value:,.12g}" for name, value in adjusted.thresholds.items())
    return f"the threshold {values} for {'every account' if adjusted.accounts == '*' else adjusted.accounts}"
