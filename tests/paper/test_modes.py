from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from pytest import approx

from ledgerwatch_models.calendar.events import Calendar, Event
from ledgerwatch_models.embeddings.artefact import Embeddings, Occurrence
from ledgerwatch_models.forecasting.chronos import Chronos
from ledgerwatch_models.forecasting.forecaster import Forecaster
from ledgerwatch_models.forecasting.paper_modes import covariates
from ledgerwatch_models.history import History, Series

MODES = ("none", "binary", "same-day", "lag", "phase")
ORIGIN, LAST = date(2025, 3, 1), date(2025, 4, 30)
SALES = tuple(Event(f"Sale {y}", date(y, 3, 20), date(y, 3, 21), "promotion") for y in (2023, 2024, 2025))
LEARNED = Embeddings(
    occurrences=tuple(Occurrence("sale", sale.kind, sale.start, sale.end) for sale in SALES),
    until=date(2026, 1, 1),
    vectors=np.outer([1, 3, 100], np.ones(16)),
    phases=np.outer([1, 3, 100], [1, 2, 3, 4])[..., None] * np.ones(16),
)
CALENDAR_ROWS = 7


def blocks(mode, events=SALES, origin=ORIGIN):
    """For each block of covariates, its values by day, where 1 is the first of March."""
    rows = covariates(mode, Calendar(events), LEARNED, ORIGIN, origin, LAST)[CALENDAR_ROWS::16]
    return [{day + 1: row[day] for day in np.flatnonzero(row).tolist()} for row in rows]


def days(first, last, value=2):
    return dict.fromkeys(range(first, last + 1), value)


def test_every_mode_has_the_calendar_covariates():
    for mode, more in zip(MODES, (0, 1, 16, 80, 64), strict=True):
        rows = covariates(mode, Calendar(SALES), LEARNED, ORIGIN, ORIGIN, LAST)
        assert len(rows) == CALENDAR_ROWS + more
        # Monday 31 March: sines, cosines, not a weekend, not a month's start, a month's end.
        assert rows[:CALENDAR_ROWS, 30] == approx([0, 3**0.5 / 2, 1, 0.5, 0, 0, 1])
        assert rows[4:CALENDAR_ROWS, 0].tolist() == [1, 1, 0]


def test_binary_marks_event_days_once_and_not_period_ends():
    others = Event("Fair", date(2025, 3, 21), date(2025, 3, 22)), Event("P3", LAST, LAST, "period-end")
    assert blocks("binary", (*SALES, *others)) == [days(20, 22, 1)]


def test_same_day_holds_the_mean_of_earlier_years_and_never_this_years_response():
    assert blocks("same-day") == [days(20, 21)]


def test_an_occurrence_counts_once_its_whole_response_is_past():
    assert blocks("same-day", origin=date(2024, 4, 19)) == [days(20, 21, 1)]
    assert blocks("same-day", origin=date(2024, 4, 20)) == [days(20, 21, 2)]


def test_lag_repeats_one_embedding_in_each_bucket():
    assert blocks("lag") == [days(20, 21), days(13, 19), days(22, 24), days(25, 28), days(29, 35)]


def test_phase_has_an_embedding_for_each_phase():
    assert blocks("phase") == [days(6, 19, 2), days(20, 21, 4), days(22, 28, 6), days(29, 50, 8)]


@pytest.mark.parametrize("mode", MODES[2:])
def test_a_first_time_event_has_no_embedding(mode):
    assert not any(blocks(mode, (replace(SALES[2], name="Launch"),)))


class Recorder:
    name, levels = "recorder", (0.01, 0.5, 0.99)

    def predict(self, tasks, horizon):
        self.tasks = tasks
        return np.zeros((len(tasks), horizon, 3))


def test_the_model_sees_24_months_before_the_origin_and_only_its_accounts_events():
    history = History((Series("a"), Series("b")), date(2023, 1, 1), np.arange(2 * 1096.0).reshape(2, -1))
    calendar, backbone = Calendar((replace(SALES[2], accounts=("a",)),)), Recorder()
    Forecaster(backbone, "binary").forecast(history, [0, 1], ORIGIN, 31, calendar, LEARNED, {})
    first, second = sorted(backbone.tasks, key=lambda task: task.context[0])
    assert first.context.tolist() == list(range(59, 59 + 731))
    assert np.flatnonzero(first.covariates[-1]).tolist() == [731 + 19, 731 + 20]
    assert not second.covariates[-1].any()


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """Chronos-2's architecture with a few random weights, and room for several accounts in a batch."""
    torch, chronos = pytest.importorskip("torch"), pytest.importorskip("chronos.chronos2")
    torch.manual_seed(0)
    patches = dict.fromkeys(("input_patch_size", "input_patch_stride", "output_patch_size"), 16)
    patches["use_reg_token"] = True
    settings = {"context_length": 1024, "quantiles": [0.01, 0.5, 0.99], "max_output_patches": 4, **patches}
    config = chronos.Chronos2CoreConfig(
        d_model=16,
        d_kv=8,
        d_ff=16,
        num_layers=1,
        num_heads=2,
        initializer_factor=1.0,
        chronos_config=settings,
    )
    folder = tmp_path_factory.mktemp("chronos")
    chronos.Chronos2Model(config).save_pretrained(folder)
    return Chronos(folder, batch=1000)


@pytest.mark.parametrize("mode", MODES)
def test_an_account_gets_the_same_forecast_alone_or_in_a_batch(tiny, mode):
    amounts = np.random.default_rng(0).lognormal(5, 1, (4, 200))
    amounts[3, :50] = np.nan
    history = History(tuple(map(Series, "abcd")), date(2024, 9, 1), amounts)

    def forecast(history, events=SALES):
        rows = range(len(history.series))
        return (
            Forecaster(tiny, mode)
            .forecast(history, rows, ORIGIN, 31, Calendar(events), LEARNED, {})
            .quantiles
        )

    together = forecast(history)
    for row in (1, 3):
        assert forecast(history.select([row]))[0] == approx(together[row], rel=1e-4, abs=0.05)
    assert np.array_equal(forecast(history, ()), together) == (mode == "none")
