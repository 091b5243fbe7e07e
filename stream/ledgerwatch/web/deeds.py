"""An entry of the trail, in words."""

from ledgerwatch.database.entries import Entry
from ledgerwatch.engine.stored import Adjusted
from ledgerwatch.report import phrases

THRESHOLDS = {
    "min_amount": "least amount worth an alert",
    "breach": "distance for a lone day, where 1 is the band's edge",
    "materiality": "least gap for a lone day, in typical days",
    "run_evidence": "evidence that a run of days needs",
    "run_materiality": "least gap for a day of a run, in typical days",
}
_OF_PAYMENTS = {
    "confirmed": "confirmed {} as an error",
    "recovered": "recovered {}",
    "dismissed": "found {} to be right",
    "suspected": "reopened {}",
}


def deed(entry: Entry, what: str = "it") -> str:
    """What follows the person's name. `what` names the alert."""
    match entry.kind:
        case "verdict":
            return f"marked {what} as {phrases.VERDICTS[entry.verdict or '']}"
        case "reversal":
            return f"returned {what} to the queue"
        case "restoration":
            return f"undid a change to {what}, so the earlier {phrases.VERDICTS[entry.verdict or '']} stands"
        case "reopening":
            return f"reopened {_month(entry)}"
        case "assignment":
            return f"assigned {what} to {entry.assignee or 'the owner of the account'}"
        case "explanation":
            return f"explained {entry.details['account']} for {_month(entry)}"
        case "sign-off":
            return f"signed off {_month(entry)}"
        case "payment":
            return _OF_PAYMENTS[entry.details["status"]].format(entry.details["about"])
        case "adjustment":
            return "took a change back" if entry.adjusted.undoes else f"applied {adjustment(entry.adjusted)}"
    return f"commented on {what}"


def _month(entry: Entry) -> str:
    entity = entry.details.get("entity")
    return phrases.month(entry.month or 0) + (f" of {entity}" if entity else "")


def adjustment(adjusted: Adjusted) -> str:
    if party := adjusted.party:
        meant = {"": "inferred", party.name: "a party of its own"}.get(party.same_as, party.same_as)
        return f"the name {party.name} as {meant}"
    if said := adjusted.overruled:
        role = "no role" if said.role == "none" else f"the role {said.role}"
        return f"{f'the type {said.type} and ' if said.type else ''}{role}, for {said.account}"
    if event := adjusted.event:
        accounts = ", ".join(event.accounts) or "every account"
        accounts += f" of {event.entity}" if event.entity else ""
        return f"the event {event.name}, {phrases.period(event.start, event.end)}, for {accounts}"
    values = ", ".join(
        f"{value:,.12g} as the {THRESHOLDS[name]}" for name, value in adjusted.thresholds.items()
    )
    accounts = "every account" if adjusted.accounts == "*" else adjusted.accounts
    return f"{values}, for {accounts}" + (f" of {adjusted.entity}" if adjusted.entity else "")
