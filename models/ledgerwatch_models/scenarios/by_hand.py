"""A scenario whose source and controls a person chooses."""

from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from difflib import get_close_matches

import numpy as np

from ledgerwatch_models.calendar.events import HOLIDAY, PERIOD_END, Calendar, Event
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.history import Floats, History, Series
from ledgerwatch_models.scenarios.analogues import Analogues
from ledgerwatch_models.scenarios.library import covered
from ledgerwatch_models.scenarios.links import Link, LinkName
from ledgerwatch_models.scenarios.operator import CYCLES, Controls, Signature, extract, transfer
from ledgerwatch_models.scenarios.responses import BACKGROUND_DAYS
from ledgerwatch_models.scenarios.roles import AFTERMATH

MAX_DAYS = 366
"""Of a source event, a forecast and a period."""


@dataclass(frozen=True)
class Window:
    """Some days of one series. Dates are inclusive."""

    series: Series
    first: date
    last: date

    def __post_init__(self) -> None:
        if not 0 < self.days <= MAX_DAYS:
            raise InputError(f"{self} must run forwards, over at most {MAX_DAYS} days")

    def __str__(self) -> str:
        return f"{self.series.account}:{self.first}..{self.last}"

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1


@dataclass(frozen=True)
class Recipe:
    """All that a person decides."""

    target: Window
    source: Window
    controls: Controls = field(default_factory=Controls)
    link: LinkName | None = None
    """None: log where every amount is above 0, else relative."""
    target_link: LinkName | None = None
    """None: the source's."""
    bounds: tuple[float, float] | None = None
    period: int = 7
    trend: bool = True
    background: int = BACKGROUND_DAYS
    """Days before the source event on which its background is fitted. At least three periods are used."""

    def __post_init__(self) -> None:
        if self.source.last >= self.target.first:
            raise InputError(f"the source {self.source} must be over before {self.target.first}")
        if ("logit" in (self.link, self.target_link)) != (self.bounds is not None):
            raise InputError("the logit link and bounds go together, as in --link logit --bounds 0 100")
        if not (0 <= self.period <= MAX_DAYS and 2 <= self.background <= 10 * MAX_DAYS):
            raise InputError(f"the period must be 0 to {MAX_DAYS} days, the background 2 to {10 * MAX_DAYS}")


@dataclass(frozen=True)
class Native:
    """A model's forecast of the target, without the event."""

    model: str
    levels: tuple[float, ...]
    quantiles: Floats
    """(days, levels)."""


@dataclass(frozen=True)
class Evidence:
    """The amounts that a scenario rests on."""

    before_source: Floats
    source: Floats
    before_target: Floats


@dataclass(frozen=True)
class Scenario:
    recipe: Recipe
    evidence: Evidence
    source_link: Link
    target_link: Link
    signature: Signature
    native: Native
    steered: Floats
    """(days, levels)."""


def find_series(history: History, account: str, currency: str | None = None) -> Series:
    """Where the account has one currency, that is the one."""
    held = [series for series in history.series if series.account == account]
    if not held:
        close = get_close_matches(account, [series.account for series in history.series], 1)
        raise InputError(
            f"the history has no account {account!r}" + (f"; is it {close[0]!r}?" if close else "")
        )
    named = [series for series in held if series.currency == (currency or "")]
    if len(held) > 1 and not named:
        choices = ", ".join(series.currency for series in held)
        raise InputError(f"{account} has several currencies; choose one of {choices} with --currency")
    return held[0] if len(held) == 1 else named[0]


def gather(history: History, recipe: Recipe) -> Evidence:
    """Reads no day from the forecast's first on."""

    def amounts(series: Series, first: date, last: date) -> Floats:
        if series not in history.series:
            raise InputError(f"the history has no account {' '.join(series).strip()!r}")
        return history.select([history.series.index(series)]).between(first, last).amounts.ravel()

    source, target, day = recipe.source, recipe.target, timedelta(1)
    if source.first < history.start or source.last > history.end:
        raise InputError(f"the source {source} is outside the history, {history.start} to {history.end}")
    if np.isnan(amounts(target.series, history.start, target.first - day)).all():
        raise InputError(f"{target.series.account} has no rows before {target.first}")
    fitted = max(recipe.background, CYCLES * recipe.period)
    known_until = min(history.end, target.first - day)
    return Evidence(
        amounts(source.series, source.first - fitted * day, source.first - day),
        amounts(source.series, source.first, source.last),
        amounts(target.series, known_until - (BACKGROUND_DAYS - 1) * day, known_until),
    )


def without_event(history: History, calendar: Calendar, recipe: Recipe) -> tuple[History, Calendar]:
    """What the native forecast may see, so that it does not hold the event already.

    It loses the source's days, and the coming events that are first-time ones or of the source's kind.
    """
    source, target = recipe.source, recipe.target
    row = history.series.index(target.series)
    ordinary = set(Analogues(history, calendar, target.first, target.days, {}).calendar(row).events)
    sorts = {
        event.kind or event.key
        for event in calendar.for_account(source.series.account).events
        if event.start <= source.last and event.end >= source.first
    }

    def is_the_event(event: Event) -> bool:
        coming = event.end + timedelta(event.delay + (event.duration or 0) + AFTERMATH) >= target.first
        alike = event.end >= target.first and (event.kind or event.key) in sorts
        return event.kind not in (HOLIDAY, PERIOD_END) and (alike or (coming and event not in ordinary))

    amounts = history.amounts.copy()
    if source.series == target.series:
        amounts[row, covered([(source.first, source.last)], history.start, history.end)] = np.nan
    kept = Calendar(tuple(event for event in calendar.events if not is_the_event(event)))
    return replace(history, amounts=amounts), kept


def construct(recipe: Recipe, evidence: Evidence, native: Native) -> Scenario:
    amounts = np.r_[evidence.before_source, evidence.source, evidence.before_target, native.quantiles.ravel()]
    name = recipe.link or ("relative" if (amounts <= 0).any() else "log")
    source_link = _link(name, evidence.before_source, recipe)
    target_link = _link(recipe.target_link or name, evidence.before_target, recipe)
    signature = extract(evidence.before_source, evidence.source, source_link, recipe.period, recipe.trend)
    steered = transfer(native.quantiles, signature.response, target_link, recipe.controls)
    return Scenario(recipe, evidence, source_link, target_link, signature, native, steered)


def _link(name: LinkName, past: Floats, recipe: Recipe) -> Link:
    if name != "relative":
        return Link(name, bounds=recipe.bounds or Link.bounds)
    active = past[np.abs(past) > 0]
    if not active.size:
        raise InputError("the relative link takes its scale from the weeks before, and they hold no amount")
    return Link(name, scale=float(np.copysign(np.abs(active).mean(), active.sum())))
