"""Opens and closes warnings, as the quarters pass in every partition. Each entity has its own."""

import msgspec
import numpy as np

from ledgerwatch.engine.days import DAY_MS, to_day
from ledgerwatch.engine.intraday import describe
from ledgerwatch.engine.intraday.flows import FEED
from ledgerwatch.engine.intraday.habit import LINES
from ledgerwatch.engine.intraday.handover import heir
from ledgerwatch.engine.intraday.quarters import HOUR, QUARTER_MS, day_of, first_quarter, utc_text
from ledgerwatch.engine.intraday.reading import LOOK_BACK
from ledgerwatch.engine.intraday.readings import KEPT_DAYS, Readings
from ledgerwatch.engine.intraday.traffic import Traffic
from ledgerwatch.engine.intraday.trouble import Quarter, Trouble
from ledgerwatch.engine.lines import Lines
from ledgerwatch.engine.messages import Tick
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.published import AlertEvent, FlowWarning, IncidentEvent, Outcome, WarningEvent
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.state import State
from ledgerwatch.engine.stored import DaySoFar, Warned

FRESH_MS = 2 * QUARTER_MS
"""A quarter that is reached later than this after its end is passed over: the worker is catching up."""
_SPOILS_A_DAY = 0.1
"""A stop explains a day's shortfalls once it has taken this share of the day's usual lines."""


class Episode(msgspec.Struct):
    trouble: Trouble
    name: str
    """The flow's, whose number may be given to another."""
    warning: FlowWarning
    """Once it has an outcome it is only kept so that the same trouble is not warned of again."""
    named: int | None = None
    """The one busy account of a feed or source that has stopped. Others' stray lines are no recovery."""


class Monitoring(msgspec.Struct):
    ticks: dict[int, int] = {}
    wall: int = 0
    judged: int = 0
    """The first quarter that has not been."""
    kept_from: int = 0
    live_from: int = 0
    """Earlier lines are history, and not late."""
    told_stop: int | None = None
    """The feed's last stop that an incident has told of. A warning would only repeat it."""
    standing: dict[int, Episode] = {}
    calm_from: dict[int, int] = {}
    """These two are by flow."""


class Monitor:
    def __init__(self, rules: Rules, state: State, entity: str = "") -> None:
        self._entity = entity
        self._rules, self._days, self._saved = rules, rules.days, state.table("monitor", Monitoring)
        self._own, self._traffic = self._saved.get((), Monitoring), Traffic(rules.days, state)
        self._readings = Readings(rules.days, self._traffic)

    def add(self, lines: Lines) -> None:
        own = self._own
        if (changed := self._traffic.add(lines, own.kept_from, range(own.live_from, own.judged))) is not None:
            self._readings.changed(changed)

    def begin_history(self, until: int) -> None:
        self._traffic.forget_before(first_quarter(self._days, until))
        self._readings.changed(0)
        self._own.kept_from = first_quarter(self._days, until - KEPT_DAYS)
        self._own.live_from = first_quarter(self._days, until)

    def tick(self, tick: Tick, plan: Plan) -> list[Warned | DaySoFar]:
        own = self._own
        own.ticks[tick.partition], own.wall = tick.quarter, max(own.wall, tick.wall)
        if len(own.ticks) < self._rules.partitions:
            return []
        end = min(own.ticks.values())
        first_fresh = (own.wall - FRESH_MS - 1) // QUARTER_MS
        start = max(own.judged or end, first_fresh)
        own.judged = max(own.judged, end)
        news: list[Warned | DaySoFar] = []
        while start < end and (self._traffic or own.standing):
            day = day_of(self._days, start)
            stop = min(end, first_quarter(self._days, day + 1))
            news += self._judge(day, range(start, stop), plan)
            start = stop
        return news

    def feed_stop(self, day: int, plan: Plan) -> int | None:
        """When the feed stopped, if that spoilt this day. It is the same whether or not anyone was warned."""
        if not (self._rules.whole_feed and self._traffic):
            return None
        if not (feed := self._readings.of(day, range(FEED, FEED + 1), plan).get(FEED)):
            return None
        usual = np.diff(feed.expected[LINES, -1], prepend=0)
        stops = np.unique(feed.last_line[feed.silence >= 1]).tolist()
        lost, since = max(((usual[feed.last_line == one].sum(), one) for one in stops), default=(0, None))
        return since if lost >= _SPOILS_A_DAY * usual.sum() else None

    def settle(
        self, day: int, notified: list[AlertEvent | IncidentEvent], stop: int | None = None
    ) -> list[Warned]:
        """Hands open warnings over to what is notified of the day."""
        own, news, end = self._own, [], first_quarter(self._days, day + 1)
        for episode in own.standing.values():
            due = not episode.warning.outcome and episode.trouble.since < self._days.end(day)
            if due and (id_ := heir(episode.warning, day, notified)):
                news.append(self._close(episode, "handed-over", max(own.judged, end), id_))
        if stop and any(isinstance(one, IncidentEvent) and one.data.stopped for one in notified):
            own.told_stop = stop
        own.kept_from = max(own.kept_from, first_quarter(self._days, day - KEPT_DAYS))
        self._traffic.forget_before(own.kept_from)
        if self._traffic:
            week = self._traffic.read(first_quarter(self._days, day + 1 - LOOK_BACK), end)
            self._traffic.flows.weigh(week["lines"])
        return news

    def save(self) -> None:
        self._saved[()] = self._own
        self._traffic.save()

    def _judge(self, day: int, quarters: range, plan: Plan) -> list[Warned | DaySoFar]:
        own, flows, start = self._own, self._traffic.flows, first_quarter(self._days, day)
        readings = self._readings.of(day, range(len(flows)), plan)
        if not self._rules.whole_feed:
            readings = {flow: one for flow, one in readings.items() if flows[flow].scope == "account"}
        suspects: dict[int, list[int]] = {}
        for flow, reading in readings.items():
            for at in np.flatnonzero(reading.stopped | reading.shifted.any(axis=(0, 1, 2))).tolist():
                suspects.setdefault(start + at, []).append(flow)
        news: list[Warned | DaySoFar] = []
        charted = [episode for episode in own.standing.values() if not episode.warning.outcome]
        for number in quarters:
            quarter = Quarter(flows, readings, number, number - start)
            news += self._end_troubles(quarter)
            if number not in suspects:
                continue
            known = [episode.trouble for episode in own.standing.values()]
            for trouble in quarter.new_troubles(suspects[number], known, own.calm_from):
                episode = self._begin(trouble, quarter, plan)
                if not episode.warning.outcome:
                    charted.append(episode)
                    news.append(self._event(episode.warning, "opened", number + 1))
        for episode in charted:
            warning, trouble = episode.warning, episode.trouble
            if to_day(warning.date) == day and trouble.flow in readings:
                reading, passed = readings[trouble.flow], quarters.stop - start
                news.append(describe.day_so_far(warning.warning, trouble, reading, start, passed))
        return news

    def _begin(self, trouble: Trouble, quarter: Quarter, plan: Plan) -> Episode:
        flows = self._traffic.flows
        flow, reading = flows[trouble.flow], quarter.readings[trouble.flow]
        accounts = [trouble.flow] if flow.scope == "account" else quarter.accounts(trouble)
        sharing, named = [flows[one] for one in accounts], accounts[0] if len(accounts) == 1 else None
        warning = describe.warning(
            trouble, flow, sharing, reading, quarter.number, self._days, plan, self._entity
        )
        if trouble.flow == FEED and trouble.since == self._own.told_stop:
            warning = msgspec.structs.replace(warning, outcome="handed-over")
        self._own.standing[trouble.flow] = episode = Episode(trouble, flow.name, warning, named)
        return episode

    def _end_troubles(self, quarter: Quarter) -> list[Warned]:
        own, news, end = self._own, [], quarter.number + 1
        for flow, episode in list(own.standing.items()):
            if not (outcome := self._outcome(episode, quarter)):
                continue
            if not episode.warning.outcome:
                news.append(self._close(episode, outcome, end))
            del own.standing[flow]
            # The hour after an outage may hold its backlog.
            own.calm_from |= dict.fromkeys(quarter.touched(flow), end + HOUR)
        return news

    def _outcome(self, episode: Episode, quarter: Quarter) -> Outcome | None:
        """None while its trouble goes on."""
        trouble = episode.trouble
        if trouble.flow not in quarter.readings or self._traffic.flows[trouble.flow].name != episode.name:
            return "expired"
        if quarter.is_over(trouble, episode.named):
            return "recovered"
        return "expired" if quarter.number * QUARTER_MS >= trouble.since + LOOK_BACK * DAY_MS else None

    def _close(self, episode: Episode, outcome: Outcome, quarter: int, alert: str | None = None) -> Warned:
        episode.warning = msgspec.structs.replace(episode.warning, outcome=outcome, alert=alert)
        return self._event(episode.warning, "closed", quarter)

    def _event(self, warning: FlowWarning, change: str, quarter: int) -> Warned:
        event = WarningEvent(
            id=f"{warning.warning}-{change}",
            source=self._rules.source,
            type=f"ledgerwatch.warning.{change}",
            subject=(warning.account if warning.scope == "account" else warning.source) or "feed",
            time=utc_text(quarter * QUARTER_MS),
            data=warning,
        )
        return Warned(event, live=bool(self._own.wall))
