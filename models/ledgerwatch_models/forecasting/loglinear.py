"""An active day as a product: level, season, weekday, close, and the events in play."""

from dataclasses import dataclass

import numpy as np

from ledgerwatch_models.forecasting.design import WINDOWS, Design, Group
from ledgerwatch_models.forecasting.ridge import fit_ridge
from ledgerwatch_models.history import Floats

PRIORS = {
    Group.LEVEL: 3.0,
    Group.WALK: 0.015,
    Group.SEASON: 0.07,
    Group.WEEKDAY: 0.2,
    Group.PERIOD: 0.1,
    Group.DURING: 0.4,
    Group.AROUND: 0.1,
    Group.KIND: 0.1,
    Group.SIMILAR: 0.1,
    Group.BORROWED: 0.3,
    Group.CLOSE: 0.1,
}
"""Each group's standard deviation before any data, in log units."""
OWN_SHARE = 0.2
"""How much of an event's prior spread is left once the profile has had its say."""
OCCURRENCE_SPREAD = 0.1
"""No two occurrences are alike: a response varies by this share of itself."""


@dataclass(frozen=True)
class Factors:
    """Logarithms, one for each day. The three parts add up to the day, less its level."""

    calendar: Floats
    holidays: Floats
    events: Floats
    mean: Floats
    variance: Floats
    """Of `mean`, noise aside."""
    noise: float
    traits: Floats
    """(days, DIMENSIONS). The response, split by where the events behind it lie in the embedding space."""

    @property
    def spread(self) -> Floats:
        varies = OCCURRENCE_SPREAD * (self.holidays + self.events)
        # A quiet day has fewer lines to average out.
        noise = self.noise * np.exp(-0.3 * np.clip(self.mean, -1.5, 0))
        return np.sqrt(noise**2 + self.variance + varies**2)


def fit_profile(design: Design, logs: Floats, vectors: Floats) -> Factors:
    """For a profile's average account. `vectors` is (events of the design, DIMENSIONS).

    Each response is a function of the event's embedding plus a part of its own, so that an event seen once
    or twice borrows from those like it.
    """
    windows = np.array(list(design.windows.values())).reshape(len(vectors), len(logs), WINDOWS)
    similar = np.tensordot(windows, vectors, (0, 0)).reshape(len(logs), -1)
    groups = np.concatenate([design.groups, np.full(similar.shape[1], Group.SIMILAR)])
    fit = fit_ridge(np.hstack([design.columns, similar]), logs, groups, _priors(groups))
    own, shared = np.split(fit.weights, [len(design.groups)])
    shapes = own[design.parts >= 0].reshape(-1, WINDOWS) + vectors @ shared.reshape(WINDOWS, -1).T
    responses = np.einsum("edw,ew->de", windows, shapes)
    closed = np.array([key in design.holidays for key in design.windows], bool)
    holidays = responses[:, closed].sum(axis=1) + design.columns @ (own * (design.parts == -2))
    events = responses[:, ~closed].sum(axis=1) + design.columns @ (own * (design.parts == -3))
    # An account is part of its profile, so it must not be handed its own day back as a prediction.
    events += fit.mean - design.columns @ own - similar @ shared
    calendar = design.columns @ (own * np.isin(design.groups, (Group.WEEKDAY, Group.PERIOD, Group.CLOSE)))
    return Factors(calendar, holidays, events, fit.mean, fit.variance, fit.noise, responses @ vectors)


def fit_account(design: Design, logs: Floats, profile: Factors | None) -> Factors:
    """The account takes its profile's factors at a strength of its own, and adds what is peculiar to it."""
    columns, groups, prior = design.columns, design.groups, _priors(design.groups)
    borrowed = np.zeros((len(logs), 3))
    if profile:
        borrowed = np.column_stack([profile.calendar, profile.holidays, profile.events])
        prior = prior * np.where(design.parts == -1, 1, OWN_SHARE)
        # An account may settle a day later than its profile does.
        later = -np.diff(profile.events, prepend=0) * (design.position.since_event > 0)
        traits = np.column_stack([later, profile.traits])
        columns = np.hstack([columns, borrowed, traits])
        groups = np.concatenate([groups, [Group.BORROWED] * 4, [Group.SIMILAR] * profile.traits.shape[1]])
        prior = np.concatenate([prior, _priors(groups[len(prior) :])])
    fit = fit_ridge(columns, logs - borrowed.sum(axis=1), groups, prior)
    own, strengths, leanings = np.split(fit.weights, len(design.groups) + np.array([0, 3]))
    events = design.columns @ (own * (design.parts != -1))
    variance = fit.variance
    if profile:
        events += borrowed[:, 1:] @ (1 + strengths[1:]) + traits @ leanings
        variance = variance + profile.variance * min(1, max(1 + strengths[2], 0) ** 2)
    nothing = np.zeros(len(logs))
    return Factors(nothing, nothing, events, fit.mean + borrowed.sum(axis=1), variance, fit.noise, nothing)


def _priors(groups: np.ndarray) -> Floats:
    return np.take([PRIORS[group] for group in Group], groups)
