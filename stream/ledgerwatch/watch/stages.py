"""Gives the stages a morning's news, and has them close its days."""

from dataclasses import replace
from functools import partial

from ledgerwatch.engine.aggregate.lateness import lateness
from ledgerwatch.engine.aggregate.rhythm import rhythm_of
from ledgerwatch.engine.days import to_date, to_day
from ledgerwatch.engine.detect.checks.catalogue import columns_of, lacking
from ledgerwatch.engine.forecast.initial import Seed
from ledgerwatch.engine.forecast.schedule import Assignment
from ledgerwatch.engine.lines import Lines, series_of
from ledgerwatch.engine.stored import Counted
from ledgerwatch.ingest.files.history_file import HistoryFile, left_out
from ledgerwatch.offline.feed import feed
from ledgerwatch.offline.ledger import remarks_on
from ledgerwatch.offline.periods import first_day_as_of
from ledgerwatch.offline.replay import take_rejected
from ledgerwatch.pipeline.decisions import addressed
from ledgerwatch.pipeline.local import LocalService
from ledgerwatch.pipeline.tasks import packed_lines
from ledgerwatch.pipeline.topics import Topic
from ledgerwatch.plan_loading import SideFiles
from ledgerwatch.report.narrator import Narrator
from ledgerwatch.watch.job import Job
from ledgerwatch.watch.ledger import Difference
from ledgerwatch.watch.memory import Memory, WatchState
from ledgerwatch.wording import counted, listed


def advance(job: Job, memory: Memory, difference: Difference, until: int, narrator: Narrator) -> LocalService:
    """Gives the stages people's decisions and the changed lines, and closes the days up to `until`."""
    own, checkpoint, ledger = memory.own, memory.checkpoint, memory.ledger
    rules, first_run = replace(job.settings.rules, partitions=1, archive_bytes=0), not own.live_from
    past, changes = ledger.past(), difference.lines()
    SideFiles.of(job.settings).check(job.plan, list(map(series_of, past.names)))
    whole = HistoryFile("", ledger.chunks() if first_run or checkpoint.afresh else [], [], [])
    if first_run:
        chosen = job.settings.forecast.score_from or first_day_as_of(to_date(until + 1), whole.first)
        own.live_from = min(to_day(chosen), until + 1)
        own.closed, own.rhythm = own.live_from - 1, rhythm_of(whole.chunks, rules.days, own.live_from)
        for remark in filter(None, [*remarks_on(job.plan, whole), lacking(columns_of(whole.chunks))]):
            narrator.say(remark)
    seed = Seed(past, lambda: whole.chunks)
    assignment = Assignment(
        job.source, seed, live_from=own.live_from, on_failure=partial(_fall_back, narrator, set())
    )
    service = LocalService(rules, memory.exports.statements.added_to(job.plan), assignment)
    checkpoint.restore(service)

    decisions = memory.database.decisions(own.decided)
    for address, value in addressed(decisions):
        service.log[address].append(None, value)
    own.decided = decisions[-1].sequence if decisions else own.decided
    if not first_run and not checkpoint.afresh:
        earlier = [lines for lines in changes if lines.rows["day"][0] < own.live_from]
        _amend_history(service, own, earlier, difference.began)
        service.settle()  # A changed plan applies to the days that are about to close.

    live = [Lines.concatenate([lines for lines in changes if lines.rows["day"][0] >= own.live_from])]
    with narrator.task("Days", until + 1 - own.closed) as progress:
        for _ in feed(service, live, range(own.closed, until + 1), own.rhythm):
            progress(1)
    for sentence in left_out(take_rejected(service)):
        narrator.say(sentence)
    if until > own.closed:
        narrator.say(
            f"Judged {counted(until - own.closed, 'day')}, {to_date(own.closed + 1)} to {to_date(until)}."
        )
    own.closed = until
    return service


def _amend_history(service: LocalService, own: WatchState, changes: list[Lines], earliest: int) -> None:
    """Lines dated before the first judged day go straight to the checks and the database."""
    for lines in changes:
        # An older export that is added afterwards was not booked late.
        closed = own.closed if lines.rows["day"][0] >= earliest else 0
        late = lateness(lines.rows, service.rules, closed, own.rhythm.batch_wait)
        for packed in packed_lines(Counted(lines, late)):
            for topic in Topic.SUMMARIES, Topic.DATABASE:
                service.log[topic, 0].append(None, packed)


def _fall_back(narrator: Narrator, told: set[str], error: Exception, accounts: list[str]) -> None:
    if (cause := str(error)) not in told:
        told.add(cause)
        named = listed(accounts[:5]) + ", and more" * (len(accounts) > 5)
        narrator.say(f"A fallback forecast stands in for {named}: {cause}")
