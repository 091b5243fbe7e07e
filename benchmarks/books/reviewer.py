"""What a simulated reviewer, who answers every alert truly on the morning after, does to later alerts."""

from functools import partial
from itertools import count

from benchmarks.books import scoring
from benchmarks.books.detection import OURS, chosen_devon, share
from benchmarks.books.runs import (
    blank_forecast,
    checks_alone_raise,
    kept,
    ledgerwatch_raises,
    settings,
    without_totals,
)
from ledgerwatch.engine.published import AlertEvent
from ledgerwatch.engine.stored import Reviewed
from ledgerwatch.forecasters import Given, Modelled, model_forecaster
from ledgerwatch.ingest.files.forecasts import read_forecasts
from ledgerwatch.offline.ledger import open_ledger
from ledgerwatch.offline.replay import replay
from ledgerwatch.report.narrator import Narrator


def truthful(errors):
    """Says `error` of an alert that points at a planted error, and `normal` of any other."""
    sequence = count(1)

    def review(events):
        incident_of = {
            alert: event.data.incident
            for event in events
            if not isinstance(event, AlertEvent)
            for alert in event.data.alerts
        }
        for alert in scoring.standing([event for event in events if isinstance(event, AlertEvent)]):
            true = any(
                e.is_named_by({alert.account, *alert.accounts}, alert.start, alert.end) for e in errors
            )
            yield Reviewed(next(sequence), alert, "error" if true else "normal", incident_of.get(alert.alert))

    return review


def reviewed(given):
    """Every alert is answered, and the second half of the period is scored."""
    books = chosen_devon(given)
    since = books.first + (books.last - books.first) / 2
    modelled = OURS in given.contenders
    raises = ledgerwatch_raises if modelled else checks_alone_raise
    unspoiled = raises(books.lines, books, given.cache)

    def alone(copy):
        return raises(copy.lines, books, given.cache)

    def answered(copy):
        run = partial(_replay, copy, books, given.cache, modelled)
        return kept(run, "reviewed" if modelled else "checks reviewed", copy.lines, books, given.cache)

    rows = [(f"after {since}", "false items", "errors caught")]
    for name, run in ("no reviewer", alone), ("a truthful reviewer", answered):
        false, outcomes = 0, []
        for copy in books.copies:
            found, later = run(copy), [error for error in copy.errors if error.start > since]
            false += len(scoring.false_items([each for each in found if each.start > since], copy.errors))
            outcomes += scoring.outcomes(later, found, unspoiled)
        rows.append((name, false, share(*scoring.by_kind(outcomes)["all"])))
    yield rows


def _replay(copy, books, folder, modelled):
    chosen = settings(folder) if modelled else without_totals()
    ledger = open_ledger(copy.lines, None, books.accounts, chosen, Narrator(True), books.calendars)
    if modelled:
        source = Modelled(model_forecaster(chosen.forecast), None)
    else:
        source = Given(read_forecasts(blank_forecast(copy.lines, books.first), chosen.files))
    period, rules = (books.first, books.last), ledger.settings.rules
    chunks, review = ledger.file.chunks, truthful(copy.errors)
    return replay(chunks, ledger.past, period, rules, ledger.plan, source, reviewer=review).events
