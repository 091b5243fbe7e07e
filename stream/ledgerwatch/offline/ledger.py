"""A history that has been read and totalled, with all that the user has said of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import numpy as np

from ledgerwatch.engine.aggregate.past import Past, total
from ledgerwatch.engine.aggregate.rhythm import rhythm_of
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.forecast.initial import Seed
from ledgerwatch.engine.plan import Plan
from ledgerwatch.ingest.files.history import Exports, read_history
from ledgerwatch.ingest.files.history_file import HistoryFile
from ledgerwatch.ingest.files.table import Tabular
from ledgerwatch.offline.feed import known_by
from ledgerwatch.plan_loading import SideFiles, load_plan, with_history
from ledgerwatch.report.narrator import Narrator
from ledgerwatch.settings import Settings, load_settings
from ledgerwatch.wording import counted, listed
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.history import History

MAX_ACCOUNT_DAYS = 400_000_000
"""Accounts times the days from the first row to the last: 100,000 accounts for ten years."""


@dataclass(frozen=True)
class Ledger:
    settings: Settings
    plan: Plan
    file: HistoryFile
    past: Past
    summary: str

    def of(self, entity: str | None) -> "Ledger":
        """With one entity's totals and plan. None will do for the only one."""
        pasts = self.past.by_entity
        alike = [name for name in pasts if entity is None or name.casefold() == entity.casefold()]
        found = [entity] if entity in pasts else alike
        if len(found) != 1:
            held = f"the entities {listed(pasts)}" if any(pasts) else "no entities"
            raise InputError(f"{self.file.name} has {held}" + ". Name one with --entity" * any(pasts))
        return replace(self, plan=self.plan.of(found[0]), past=pasts[found[0]])

    def before(self, day: date) -> History:
        """The accounts that had begun by then, up to the day before. Later rows leave no trace."""
        whole = self.past.history
        if day <= whole.start:
            raise InputError(f"{self.file.name} has no rows before {day}. It begins on {whole.start}")
        known = whole.before(day)
        known = known.select(np.flatnonzero(~np.isnan(known.amounts[:, -1])).tolist())
        quiet_days = ((0, 0), (0, whole.column(day) - known.days))
        return replace(known, amounts=np.pad(known.amounts, quiet_days))


def as_settings(given: Settings | Path | str | None) -> Settings:
    return given if isinstance(given, Settings) else load_settings(Path(given) if given else None)


def open_ledger(
    history: Exports,
    events: Tabular | None,
    accounts: Tabular | None,
    settings: Settings | Path | str | None,
    narrator: Narrator,
    calendars: str | Sequence[str] = (),
    *,
    needs_events: bool = True,
    as_of: date | None = None,
    trial_balance: Tabular | Sequence[Tabular] | None = None,
    budget: Tabular | None = None,
    rates: Tabular | None = None,
) -> Ledger:
    """The tables and `calendars` take the place of those that the settings name."""
    calendars = [calendars] if isinstance(calendars, str) and calendars else list(calendars)
    settings = as_settings(settings).with_forecast(calendars=calendars)
    balances = [trial_balance] if isinstance(trial_balance, Tabular) else trial_balance
    files = SideFiles.of(
        settings, events=events, accounts=accounts, trial_balances=balances, budget=budget, rates=rates
    )
    plan = load_plan(settings, files)
    with narrator.task("Reading rows") as advance:
        file = read_history(history, settings.files, settings.days, on_rows=advance)
    files.check(plan, file.series)
    if as_of:
        file = _known_on(as_of, file, settings)
    if len(file.series) * (file.last - file.first).days > MAX_ACCOUNT_DAYS:
        raise InputError(
            f"{file.name}: {len(file.series):,} accounts from {file.first} to {file.last} are past the "
            f"limit of {MAX_ACCOUNT_DAYS:,} account-days. Is the account column the right one?"
        )
    remarks = remarks_on(plan, file, needs_events)
    summary = "\n".join([file.summary, *remarks])
    narrator.say(summary)
    return Ledger(settings, with_history(plan, file), file, total(file.chunks, settings.rules), summary)


def read_seed(history: Exports, settings: Settings, narrator: Narrator) -> Seed:
    """Only the totals stay in memory. The lines are read again on the one occasion that they are needed."""
    read = partial(read_history, history, settings.files, settings.days)
    file = read()
    narrator.say(file.summary)
    return Seed(total(file.chunks, settings.rules), lambda: read().chunks)


def _known_on(morning: date, file: HistoryFile, settings: Settings) -> HistoryFile:
    day, days = to_day(morning), settings.days
    batch_wait = rhythm_of(file.chunks, days, before=day).batch_wait
    chunks = [chunk.take(known_by(chunk, days.end(day - 1), batch_wait)) for chunk in file.chunks]
    if not any(map(len, chunks)):
        raise InputError(f"{file.name} has no rows from before {morning}. It begins on {file.first}")
    return replace(file, chunks=[chunk for chunk in chunks if len(chunk)])


def remarks_on(plan: Plan, file: HistoryFile, needs_events: bool = True) -> list[str]:
    remarks, accounts = [], {series.account for series in file.series}
    if events := plan.events.events:
        remarks.append(
            f"Read {counted(len(events), 'event')}, {events[0].start} to {max(e.end for e in events)}."
        )
        globs = sorted({glob for event in events for glob in event.accounts} - accounts)
        if idle := [glob for glob in globs if not any(fnmatchcase(account, glob) for account in accounts)]:
            remarks.append(f"Events name accounts that the history lacks: {', '.join(idle[:5])}.")
    elif needs_events and not plan.calendars:
        remarks.append(
            "No events were given, so holidays and promotions may raise alerts. See --calendar and --events."
        )
    entities = {series.entity.casefold() for series in file.series}
    if any(entities) and (unknown := [one for one in plan.named_entities if one.casefold() not in entities]):
        remarks.append(
            f"Settings or side files name entities that the history lacks: {listed(sorted(unknown))}."
        )
    if plan.calendars:
        remarks.append(f"Took the calendars {', '.join(plan.calendars)}.")
    if plan.accounts:
        found = len(accounts & plan.accounts.keys())
        remarks.append(
            f"Read details of {counted(len(plan.accounts), 'account')}, {found:,} of them in the history."
        )
    return remarks


def choose(history: History, only: str | Sequence[str] | None, largest: int | None = None) -> list[int]:
    """The rows that match any glob, and of those the `largest` by their last year's turnover."""
    names = [series.account for series in history.series]
    chosen = np.full(len(names), not only)
    for glob in [only] if isinstance(only, str) else only or ():
        matches = np.array([name == glob or fnmatchcase(name, glob) for name in names])
        if not matches.any():
            likely = get_close_matches(glob, set(names), cutoff=0) if len(names) < 10_000 else names[:3]
            raise InputError(
                f"no account matches {glob!r}. The history has, for example, {', '.join(likely)}"
            )
        chosen |= matches
    rows = np.flatnonzero(chosen)
    if largest is not None:
        if largest < 1:
            raise InputError("`largest` must be at least 1")
        turnover = np.nansum(np.abs(history.amounts[rows, -365:]), axis=1)
        # As shares of their currency's turnover, since currencies cannot be compared.
        currency = np.unique([history.series[row].currency for row in rows], return_inverse=True)[1]
        shares = turnover / np.maximum(np.bincount(currency, turnover), 1e-9)[currency]
        rows = np.sort(rows[np.argsort(-shares, kind="stable")[:largest]])
    return list(rows.tolist())
