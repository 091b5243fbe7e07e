"""Weekly renewals, and the weight that the backbone earns."""

from datetime import date, timedelta

import numpy as np
import pytest

from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.plan import Plan
from ledgerwatch.forecasters import Modelled
from ledgerwatch_models.calendar.events import Calendar
from ledgerwatch_models.embeddings.artefact import Embeddings
from ledgerwatch_models.forecasting.forecast import LEVELS, MEDIAN
from ledgerwatch_models.forecasting.forecaster import Forecaster
from ledgerwatch_models.history import SAMPLE_SIZE, History, Series

START, ORIGIN = date(2022, 1, 1), date(2025, 3, 15)
PAST = (ORIGIN - START).days
NOISE = np.random.default_rng(0).standard_normal((2, PAST + 40))
STEADY = 1000 + 50 * NOISE[0]
WANDERING = 1000 + 20 * np.convolve(NOISE[1], 0.95 ** np.arange(60))[: PAST + 40]


class Seer:
    """Knows the future of WANDERING, and says it times `factor`."""

    name, levels = "seer", LEVELS

    def __init__(self, factor=1):
        self.factor, self.origins = factor, []

    def predict(self, tasks, horizon):
        origins = [int(np.abs(WANDERING - task.context[-1]).argmin()) + 1 for task in tasks]
        self.origins += origins
        futures = [self.factor * WANDERING[day : day + horizon] for day in origins]
        return np.multiply.outer(futures, np.linspace(0.99, 1.01, len(LEVELS)))


def medians(amounts, backbone, flagged=None):
    history = History((Series("sales"),), START, amounts[None, :PAST], flagged)
    made = Forecaster(backbone).forecast(history, [0], ORIGIN, 7, Calendar(), Embeddings(), {})
    return made.quantiles[0, :, MEDIAN]


def test_the_backbone_is_not_asked_about_a_steady_series():
    medians(STEADY, seer := Seer())
    assert seer.origins == []


def test_a_backbone_that_was_right_gets_half_the_weight_and_one_that_was_wrong_is_not_asked_again():
    right, wrong = Seer(), Seer(3)
    helped, alone = medians(WANDERING, right), medians(WANDERING, wrong)
    assert (PAST in right.origins, PAST in wrong.origins) == (True, False)
    assert helped == pytest.approx((alone + WANDERING[PAST : PAST + 7]) / 2)


def test_a_backbone_that_was_somewhat_worse_gets_some_weight():
    alone, truth = medians(WANDERING, Seer(3)), WANDERING[PAST : PAST + 7]
    weights = (medians(WANDERING, Seer(1.03)) - alone) / (1.03 * truth - alone)
    assert weights == pytest.approx([weights[0]] * 7)
    assert 0.05 < weights[0] < 0.45


def test_a_renewal_follows_a_moving_level_but_not_flagged_days():
    raised = np.where(np.arange(len(WANDERING)) >= PAST - 10, WANDERING + 200, WANDERING)
    flagged = (np.arange(PAST) >= PAST - 10)[None]
    usual = medians(WANDERING, Seer(3))[0]
    assert medians(raised, Seer(3))[0] > usual + 100
    assert medians(raised, Seer(3), flagged)[0] == medians(WANDERING, Seer(3), flagged)[0]


def test_a_cold_start_gives_what_a_forecaster_that_ran_all_quarter_gives(tmp_path):
    amounts = np.array([STEADY, STEADY[::-1], 900.0 * (np.arange(len(STEADY)) % 14 == 3)])
    whole = History((Series("a"), Series("b"), Series("c")), START, amounts)

    def forecast(source, origin):
        known = whole.between(origin.replace(day=1) - timedelta(1100), origin - timedelta(1))
        return source.forecast(known, [0, 2], to_day(date(2025, 1, 1)), Plan(calendars=("US",))).quantiles

    warm = Modelled(Forecaster(Seer(), cache=tmp_path))
    for origin in date(2025, 1, 22), date(2025, 3, 1):
        forecast(warm, origin)
    assert (forecast(warm, ORIGIN) == forecast(Modelled(Forecaster(Seer())), ORIGIN)).all()


def test_the_sample_that_series_learn_from_is_the_same_beside_any_batch():
    def history(series):
        return History(tuple(series), START, np.zeros((len(series), 1)))

    everyone = [Series(f"account-{number}", "EUR") for number in range(SAMPLE_SIZE + 500)]
    sample = history(everyone).sample().series
    batch = sorted(set(everyone) - set(sample))[:50]
    assert len(sample) == SAMPLE_SIZE
    assert history([*batch, *sample]).sample().series == sample
