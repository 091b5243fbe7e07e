"""Gives verdicts while the faults strike."""

import random
import threading
from contextlib import suppress

from sqlalchemy import select

from ledgerwatch.database import open_url, reviews
from ledgerwatch.database.connection import DatabaseUnavailable
from ledgerwatch.database.schema import alerts

# What a verdict teaches depends on when it comes. A day that was flagged is not learned in any case, so
# `error` and `one-off` on these leave every later alert as an undisturbed run has it.
_HARMLESS = (
    reviews.STATUS == "new",
    alerts.c.change == "closed",
    alerts.c.check_name == "day-total",
    alerts.c.first_day == alerts.c.last_day,
    alerts.c.incident.is_(None),
)


class Reviewer(threading.Thread):
    def __init__(self, url, seed):
        super().__init__(daemon=True)
        self._database, self._rng = open_url(url), random.Random(seed)
        self.stopping, self.failure = threading.Event(), None
        self.tried, self.confirmed = {}, set()
        """A verdict that was tried and not confirmed may or may not have been recorded."""

    def run(self):
        try:
            while not self.stopping.wait(1):
                with suppress(DatabaseUnavailable):
                    self._review_one()
        except Exception as error:
            self.failure = error

    def _review_one(self):
        with self._database.writing() as connection:
            query = select(alerts.c.alert).select_from(reviews.REVIEWED).where(*_HARMLESS).limit(1)
            if not (alert := connection.scalar(query)):
                return
            assert alert not in self.confirmed, f"the verdict on {alert} was lost"
            verdict = self.tried.setdefault(alert, self._rng.choice(["error", "one-off"]))
            reviews.decide(connection, "chaos", [alert], verdict)
        self.confirmed.add(alert)

    def finish(self):
        self.stopping.set()
        self.join()
        self._database.close()
        if self.failure:
            raise self.failure
