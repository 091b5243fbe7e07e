"""Parts books that `watch` stored in format 2, where companies were added together.

The stages' state cannot be divided, so they start afresh, with every day so far as history. That raises no
alert a second time. People's decisions are given to them again.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ledgerwatch.database import Database, alerts, warnings
from ledgerwatch.engine.lines import Lines, series_name, series_of
from ledgerwatch.engine.packing import pack
from ledgerwatch.engine.published import AlertEvent, WarningEvent
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.stored import Announced, Decision, Parted, Reviewed, Warned
from ledgerwatch.ingest.files.history import read_history
from ledgerwatch.pipeline.decisions import addressed
from ledgerwatch.pipeline.runner import Address
from ledgerwatch.pipeline.topics import Topic
from ledgerwatch.settings import Settings
from ledgerwatch.upgrade.entities import as_branch, in_series
from ledgerwatch_models.errors import InputError

_EVERY = 2**31 - 1


def rereading(exports: Sequence[Path], settings: Settings) -> Callable[[Lines], Lines]:
    """What becomes of the dimension `entity`. It may have held a branch, which only an export can show."""
    if settings.files.named.get("entity") == [""]:
        return as_branch if settings.files.named.get("branch") else lambda lines: lines
    for path in exports:
        with suppress(InputError, OSError):
            file = read_history(path, settings.files, settings.days)
            if any(series.entity for series in file.series):
                break
            if any("branch" in chunk.details for chunk in file.chunks):
                return as_branch
    return in_series


def messages(
    database: Database, names: Iterable[str], decided: int, closed: int, rules: Rules
) -> Iterator[tuple[Address, bytes]]:
    """What has to come before the history. `names` are the series as they now are."""
    entities: dict[str, set[str]] = defaultdict(set)
    for account, currency, entity in map(series_of, names):
        entities[series_name(account, currency)].add(entity)
    owners = {name: min(own) for name, own in entities.items() if len(own) == 1}
    for record in *_endings(database, closed, rules), Parted(owners):
        yield (Topic.DATABASE, 0), pack(record)
    earlier = (one for one in database.decisions(0) if one.sequence <= decided)
    yield from addressed(each for one in earlier for each in _for_each(one, entities))


def _endings(database: Database, closed: int, rules: Rules) -> Iterator[Announced | Warned]:
    """No stage will follow what is open any further."""
    time, latest, open_ = rules.days.end_text(closed), {}, set()
    with database.reading() as connection:
        for event in alerts.every_event(connection):
            latest[subject := alerts.subject_of(event)] = event
            if event.change == "opened":
                open_.add(subject)
            elif event.change != "updated":
                open_.discard(subject)
        unfinished = warnings.latest(connection, _EVERY, only_open=True)
    for subject in sorted(open_):
        last = latest[subject]
        data = replace(last.data, revision=last.data.revision + 1)
        kind = last.type.rpartition(".")[0]
        event = replace(last, id=f"{subject}-{data.revision}", type=f"{kind}.closed", time=time, data=data)
        yield Announced(alert=event) if isinstance(event, AlertEvent) else Announced(incident=event)
    for warning in (replace(one.warning, outcome="expired") for one in unfinished):
        id_, kind = f"{warning.warning}-closed", "ledgerwatch.warning.closed"
        yield Warned(
            WarningEvent(id=id_, type=kind, subject=warning.scope, time=time, data=warning), live=False
        )


def _for_each(decision: Decision, entities: dict[str, set[str]]) -> list[Decision]:
    """A verdict on a shared account teaches every company that has it."""
    if not isinstance(decision, Reviewed):
        return [decision]
    own = sorted(entities.get(series_name(*decision.alert.series()), ()))
    return [replace(decision, alert=replace(decision.alert, entity=entity or None)) for entity in own]
