"""What the disturbed service published and stored, against a plain sum and an undisturbed run."""

from collections import Counter
from decimal import Decimal
from itertools import zip_longest

from sqlalchemy import func, select

from ledgerwatch.database import open_database, open_url, schema
from ledgerwatch.engine.forecast.schedule import Assignment
from ledgerwatch.forecasters import modelled
from ledgerwatch.offline.ledger import read_seed
from ledgerwatch.pipeline.storing import Storing
from ledgerwatch.pipeline.topics import Topic
from ledgerwatch.report.narrator import Narrator
from ledgerwatch.settings import load_settings
from tests.database.contents import contents
from tests.engine.service import Service
from tests.kafka.chaos.feed import ACCOUNTS
from tests.kafka.chaos.network import PATIENCE_SECONDS
from tests.kafka.ledgers import assert_same_alerts, by_id

_REVIEWED = "ledgerwatch.alert.reviewed"
_ESTIMATED = {*schema.ESTIMATES, "expected_cents", "gap_cents", "stake", "document", "hints"}
"""They vary with batching, and the expected closing entry with verdicts. Those in alerts are compared."""


def compare(deployment, feed, reviewer, history, spare_url, model):
    settings = load_settings(deployment.config)
    single = _undisturbed(settings, feed, history, model)
    assert single.read("alerts"), "the feed raised no alert"
    deployment.wait(lambda: deployment.scored(str(feed.last_day)) == len(ACCOUNTS), PATIENCE_SECONDS)
    _compare_totals(deployment, feed.sent)
    counts = {
        topic: _compare_events(deployment, topic, single, model) for topic in ("alerts", "notifications")
    }
    with open_database(settings) as database, open_url(spare_url) as spare:
        Storing(spare, "undisturbed").write(single.log[Topic.DATABASE, 0].take(), 1)
        deployment.wait(lambda: _progress(database) == _progress(spare), PATIENCE_SECONDS)
        _compare_databases(contents(database), contents(spare), model)
        reviewer.finish()
        counts["verdicts"] = _compare_verdicts(deployment, database, reviewer)
    return {"lines": len(feed.sent), "totals": len(deployment.totals()), **counts}


def _undisturbed(settings, feed, history, model):
    seed = read_seed(history, settings, Narrator(quiet=True))
    single = Service(seed, now="2030-01-01", sources=1, partitions=1, prefix=settings.kafka.prefix)
    if model:
        single.assignment = Assignment(modelled(settings.forecast), seed, 0)
        single.restart_forecaster()
    single.send([*feed.sent, feed.closing_line()])
    single.settle()
    return single


def _compare_totals(deployment, lines):
    sums = Counter()
    for one in lines:
        sums[one["account"], one["timestamp"][:10]] += Decimal(one["amount"])
    assert deployment.amounts() == {key: amount for key, amount in sums.items() if amount}, "a total is wrong"
    revisions = Counter((one["account"], one["date"], one["revision"]) for one in deployment.read("totals"))
    assert max(revisions.values()) == 1, "a total was repeated"
    assert deployment.read("rejected") == [], "a line was rejected"


def _compare_events(deployment, topic, single, model):
    def published():
        return [event for event in deployment.read(topic) if event["type"] != _REVIEWED]

    expected = by_id(single.read(topic))
    deployment.wait(lambda: len(published()) >= len(expected), PATIENCE_SECONDS)
    if model:
        assert_same_alerts(published(), expected)
    else:
        _assert_same(topic, by_id(published()), expected)
    return len(expected)


def _progress(database):
    scored = select(func.count()).where(schema.totals.c.expected.is_not(None))
    with database.reading() as connection:
        return connection.scalar(scored), connection.scalar(select(func.count()).select_from(schema.events))


def _compare_databases(stored, expected, model):
    """A total has one more revision if its forecast was late, so revisions are left out."""

    def steady(table, rows):
        loose = {"revision"} if table == "totals" else set()
        loose |= _ESTIMATED if model else set()
        kept = [{k: v for k, v in row.items() if k not in loose} if table != "lines" else row for row in rows]
        return sorted(kept, key=repr)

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
