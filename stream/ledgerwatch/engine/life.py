"""The life of an alert: opened, updated, closed or withdrawn, with a new revision for each."""

from typing import Literal

import msgspec
from msgspec.structs import replace

from ledgerwatch.engine.published import Alert, Change

News = tuple[Change, Alert]


class Told(msgspec.Struct):
    """What readers were last told of an alert. One that they have yet to hear of counts as withdrawn."""

    alert: Alert
    state: Literal["open", "closed", "withdrawn"]

    def follow(self, alert: Alert, *, goes_on: bool) -> list[News]:
        """What readers need to hear, now that it stands like this."""
        news = []
        if self.state == "withdrawn" or (goes_on and self.state == "closed"):
            news.append(self._tell("opened", alert))
        elif replace(alert, revision=self.alert.revision) != self.alert:
            news.append(self._tell("updated", alert))
        if self.state == "open" and not goes_on:
            news.append(self._tell("closed", alert))
        return news

    def withdraw(self) -> list[News]:
        return [] if self.state == "withdrawn" else [self._tell("withdrawn", self.alert)]

    def _tell(self, change: Change, alert: Alert) -> News:
        self.alert = replace(alert, revision=self.alert.revision + 1)
        if change != "updated":
            self.state = "open" if change == "opened" else change
        return change, self.alert
