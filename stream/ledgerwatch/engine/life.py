"""The life of an alert or an incident: opened, updated, closed or withdrawn, with a new revision for each."""

from typing import Literal

import msgspec
from msgspec.structs import replace

from ledgerwatch.engine.published import Alert, AlertEvent, Change
from ledgerwatch.engine.rules import Rules

Phase = Literal["open", "closed", "withdrawn"]
"""What readers have yet to hear of counts as withdrawn."""
News = tuple[Change, Alert]


def changes(was: Phase, now: Phase, *, differs: bool = False) -> list[Change]:
    """What takes readers from one phase to the other. It `differs` if its figures or words have changed."""
    if now == "withdrawn":
        return [] if was == "withdrawn" else ["withdrawn"]
    opens = was == "withdrawn" or (was, now) == ("closed", "open")
    told: list[Change] = ["opened"] if opens else ["updated"] if differs else []
    if now == "closed" and was != "closed":
        told.append("closed")
    return told


class Told(msgspec.Struct):
    """What readers were last told of an alert."""

    alert: Alert
    state: Phase

    def follow(self, alert: Alert, *, goes_on: bool) -> list[News]:
        """What readers need to hear, now that it stands like this."""
        return self._tell(alert, "open" if goes_on else "closed")

    def withdraw(self) -> list[News]:
        return self._tell(self.alert, "withdrawn")

    def _tell(self, alert: Alert, now: Phase) -> list[News]:
        differs = replace(alert, revision=self.alert.revision) != self.alert
        news = []
        for change in changes(self.state, now, differs=differs):
            self.alert = replace(alert, revision=self.alert.revision + 1)
            news.append((change, self.alert))
        self.state = now
        return news


def alert_event(rules: Rules, day: int, change: str, alert: Alert) -> AlertEvent:
    return AlertEvent(
        id=f"{alert.alert}-{alert.revision}",
        source=rules.source,
        type=f"ledgerwatch.alert.{change}",
        subject=alert.account,
        time=rules.days.end_text(day),
        data=alert,
    )
