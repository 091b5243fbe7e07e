"""What the disturbed service published and stored, against a plain sum and an undisturbed run."""

from collections import Counter
from decimal import Decimal
from itertools import zip_longest

from sqlalchemy import func, select

from ledgerwatch.database import open_database, open_url, schema
from ledgerwatch.engine.alerts.settling import ToSettle
from ledgerwatch.engine.entities import home_of
from ledgerwatch.engine.messages import Forecasts, PlanPart, Shared
from ledgerwatch.engine.stored import Settled, ToDatabase
from ledgerwatch.offline.ledger import read_seed
from ledgerwatch.pipeline.storing import Storing
from ledgerwatch.pipeline.topics import Topic, read_message
from ledgerwatch.report.narrator import Narrator
from ledgerwatch.settings import load_settings
from tests.database.contents import contents
from tests.engine.service import Service
from tests.kafka.chaos.feed import PARTITIONS, SERIES
from tests.kafka.chaos.network import PATIENCE_SECONDS
from tests.kafka.deployment import account_of
from tests.kafka.ledgers import by_id

_REVIEWED = "ledgerwatch.alert.reviewed"


def compare(deployment, feed, reviewer, history, spare_url, model):
    settings = load_settings(deployment.config)
    deployment.wait(lambda: deployment.scored(str(feed.last_day)) == len(SERIES), PATIENCE_SECONDS)
    _compare_totals(deployment, feed.sent)
    single = _undisturbed(settings, feed, history, _bands(deployment) if model else {})
    alerting = {home_of(event["data"]["entity"], PARTITIONS) for event in single.read("alerts")}
    assert len(alerting) == PARTITIONS, "an alert task raised no alert"
    counts = {topic: _compare_events(deployment, topic, single) for topic in ("alerts", "notifications")}
    stored = single.log[Topic.DATABASE, 0].take()
    with open_database(settings) as database, open_url(spare_url) as spare:
        Storing(spare, "undisturbed").write(stored, 1)
        deployment.wait(lambda: _progress(database) == _progress(spare), PATIENCE_SECONDS)
        _compare_databases(contents(database), contents(spare))
        _compare_settled(deployment, [read_message(value, ToDatabase | PlanPart) for value in stored])
        counts["shared"] = _compare_shared(deployment, single)
        reviewer.finish()
        counts["verdicts"] = _compare_verdicts(deployment, database, reviewer)
    return {"lines": len(feed.sent), "totals": len(deployment.totals()), **counts}


def _undisturbed(settings, feed, history, bands):
    """It makes its own forecasts, but for those in `bands`."""
    seed = read_seed(history, settings, Narrator(quiet=True))
    single = Service(seed, now="2030-01-01", sources=1, partitions=1, prefix=settings.kafka.prefix)
    own_messages = single.schedule.messages

    def messages(plan):
        for partition, message in own_messages(plan):
            for row, name in enumerate(message.names if isinstance(message, Forecasts) else ()):
                message.bands[row] = bands.get((name, message.start), message.bands[row])
            yield partition, message

    single.schedule.messages = messages
    single.send([*feed.sent, feed.closing_line()])
    single.settle()
    return single


def _bands(deployment):
    """The model learns from verdicts, and so by when they come. No second run would forecast the same."""
    bands = {}
    for record in deployment.records("database", ToDatabase | PlanPart):
        if isinstance(record, Forecasts):
            assert not record.fallback, "a fallback stood in for the model"
            for name, band in zip(record.names, record.bands, strict=True):
                bands.setdefault((name, record.start), band)
    assert bands, "the model made no forecast"
    return bands


def _compare_totals(deployment, lines):
    sums = Counter()
    for one in lines:
        sums[account_of(one), one["timestamp"][:10]] += Decimal(one["amount"])
    assert deployment.amounts() == {key: amount for key, amount in sums.items() if amount}, "a total is wrong"
    revisions = Counter((account_of(one), one["date"], one["revision"]) for one in deployment.read("totals"))
    assert max(revisions.values()) == 1, "a total was repeated"
    assert deployment.read("rejected") == [], "a line was rejected"


def _compare_events(deployment, topic, single):
    def published():
        return [event for event in deployment.read(topic) if event["type"] != _REVIEWED]

    expected = by_id(single.read(topic))
    deployment.wait(lambda: len(published()) >= len(expected), PATIENCE_SECONDS)
    _assert_same(topic, by_id(published()), expected)
    return len(expected)


def _compare_settled(deployment, undisturbed):
    """In each partition, each day is settled once and in order."""

    def days(records):
        return [record.day for record in records if isinstance(record, Settled)]

    def settled(partition):
        return days(deployment.records("database", ToDatabase | PlanPart, partition))

    for partition in range(PARTITIONS):
        deployment.wait(lambda own=partition: len(settled(own)) >= len(days(undisturbed)), PATIENCE_SECONDS)
        _assert_same("settled days", settled(partition), days(undisturbed))


def _compare_shared(deployment, single):
    def lines(records):
        parts = [record for record in records if isinstance(record, Shared)]
        return sorted(repr(row) for part in parts for row in part.lines.drop("row", strict=False).rows())

    expected = lines(read_message(value, ToSettle) for value in single.log[Topic.FINDINGS, 0].take())
    assert expected, "no line was shared"
    _assert_same("shared lines", lines(deployment.records("findings", ToSettle)), expected)
    return len(expected)


def _progress(database):
    scored = select(func.count()).where(schema.totals.c.expected.is_not(None))
    with database.reading() as connection:
        return connection.scalar(scored), connection.scalar(select(func.count()).select_from(schema.events))


def _compare_databases(stored, expected):
    """A total has one more revision if its forecast was late, so revisions are left out."""

    def steady(table, rows):
        return sorted((row | {"revision": 0} if table == "totals" else row for row in rows), key=repr)

    for table in stored.keys() - {"earlier_totals"}:
        _assert_same(f"stored {table}", steady(table, stored[table]), steady(table, expected[table]))


def _compare_verdicts(deployment, database, reviewer):
    def notified():
        return [one["data"]["alert"] for one in deployment.read("notifications") if one["type"] == _REVIEWED]

    with database.reading() as connection:
        trail = connection.execute(select(schema.trail.c.alert, schema.trail.c.verdict)).all()
        standing = dict(connection.execute(select(schema.reviews.c.alert, schema.reviews.c.verdict)).all())
    assert reviewer.confirmed <= standing.keys(), "a verdict was lost"
    assert standing.items() <= reviewer.tried.items(), "a verdict was changed"
    _assert_same("verdicts in the trail", sorted(map(tuple, trail)), sorted(standing.items()))
    deployment.wait(lambda: set(notified()) >= standing.keys(), PATIENCE_SECONDS)
    _assert_same("notified verdicts", sorted(notified()), sorted(standing))
    return len(standing)


def _assert_same(what, found, expected):
    for one, other in zip_longest(found, expected):
        assert one == other, f"the {what} differ, first in\n{one}\nwhich should be\n{other}"
