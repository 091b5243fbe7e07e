from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
from pytest import approx

from benchmarks.evaluation.retrieval import representations, retrieval, same_name_hits
from ledgerwatch_models.calendar.events import Calendar, Event
from ledgerwatch_models.embeddings.artefact import BEFORE
from ledgerwatch_models.embeddings.baseline import panel_of
from ledgerwatch_models.embeddings.encoder import info_nce
from ledgerwatch_models.embeddings.fit import fit_embeddings
from ledgerwatch_models.embeddings.profiles import infer_profile
from ledgerwatch_models.embeddings.responses import responses_of
from ledgerwatch_models.history import History, Series
from ledgerwatch_models.simulator.ledger import simulate

MONDAY = date(2024, 1, 1)


def history_of(*rows):
    return History(tuple(Series(f"a{row}") for row in range(len(rows))), MONDAY, np.array(rows, float))


def on(column, name="Sale", **more):
    return Event(name, MONDAY + timedelta(column), MONDAY + timedelta(column), **more)


@pytest.fixture(scope="module")
def ledger():
    return simulate(200, seed=2)


def test_the_baseline_keeps_weekdays_and_business_month_ends_and_leaves_out_the_event():
    ordinary = np.resize([200.0, 100, 100, 100, 100, 0, 0], 182)
    ordinary[[30, 59, 88, 120, 151, 179]] += 50  # each month's last weekday; March's is the 29th
    actual = ordinary.copy()
    actual[72] *= 4
    panel = panel_of(history_of(actual), Calendar((on(72),)), [])
    assert 100 * panel.baseline[0] == approx(ordinary)
    assert list(np.flatnonzero(panel.scores[0])) == [72]


def test_an_accruals_baseline_follows_its_growing_closes():
    actual = np.zeros(366)
    closes = np.cumsum([31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]) - 1
    actual[closes] = np.arange(100, 220, 10)
    panel = panel_of(history_of(actual), Calendar(), [])
    assert panel.baseline[0, closes[3:9]] == approx(panel.actual[0, closes[3:9]])
    assert not np.delete(panel.baseline[0], closes).any()


def test_scores_are_in_standard_deviations_of_ordinary_days():
    actual = np.random.default_rng(0).normal(1000, 100, 2000)
    actual[900] = 2000
    assert panel_of(history_of(actual), Calendar((on(900),)), []).scores[0, 900] == approx(10, rel=0.15)


def test_a_lift_is_in_typical_days_and_ignores_one_accounts_mistake():
    amounts = np.outer(np.arange(1, 21) * np.resize([1, -1], 20), np.full(180, 100.0))
    amounts[:, 72] *= 3
    amounts[:, 75] *= 1.5
    amounts[0, 73] *= 1e9
    learned = fit_embeddings(history_of(*amounts), Calendar((on(72),)), {})
    assert learned.lifts[0, 0, BEFORE - 1 : BEFORE + 5] == approx([0, 2, 0, 0, 0.5, 0])


def test_an_event_is_learned_from_the_accounts_that_it_touches():
    amounts = np.full((5, 180), 100.0)
    amounts[0, 72] = 300
    calendar = Calendar((on(72, accounts=("a0",)), on(90, "Elsewhere", accounts=("b*",))))
    learned = fit_embeddings(history_of(*amounts), calendar, {})
    assert learned.keys == {"sale"}
    assert learned.lifts[0, 0, BEFORE] == approx(2)


def test_an_unseen_year_finds_its_own_events(ledger):
    responses = responses_of(ledger.history, ledger.calendar, ledger.profiles)
    last = np.array([event.start.year == 2025 for event in responses.events])
    keys = [event.key for event in responses.events]
    scores = {
        name: retrieval(same_name_hits(vectors, keys)[last])
        for name, vectors in representations(responses, ~last).items()
    }
    assert scores["Rich tensor + contrastive encoder"].hit_rate >= 0.95
    assert scores["Rich tensor + contrastive encoder"].hits > scores["Simple tensor + PCA"].hits


def test_the_order_unit_and_sign_of_accounts_change_nothing(ledger):
    history = ledger.history.select(range(24)).before(date(2025, 1, 1))
    other = history.select(range(23, -1, -1))
    first, second = (
        fit_embeddings(each, ledger.calendar, {})
        for each in (history, replace(other, amounts=-1000 * other.amounts))
    )
    assert first.vectors.shape == (40, 16)
    assert np.linalg.norm(first.phases, axis=-1) == approx(1)
    assert second.vectors == approx(first.vectors, abs=1e-6)


def test_profiles_are_inferred_from_behaviour(ledger):
    inferred = [infer_profile(row, ledger.history.start) for row in ledger.history.amounts]
    pairs = set(zip(ledger.profiles.values(), inferred, strict=True))
    # A revenue account that closes at weekends looks like cash.
    assert pairs == {(family, family) for family in ledger.profiles.values()} | {("revenue", "cash")}


def test_a_ledger_of_40000_accounts_is_sampled():
    amounts = np.broadcast_to(np.random.default_rng(0).normal(100, 5, 120), (40_000, 120))
    history = History(tuple(Series(str(row)) for row in range(40_000)), MONDAY, amounts)
    assert responses_of(history, Calendar((on(50),)), {}).panel.actual.shape == (250, 120)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("amounts", "events", "learned"),
    [
        (np.ones((3, 400)), [], 0),
        (np.ones((0, 400)), [on(20)], 0),
        (np.ones((3, 0)), [on(20)], 0),
        (np.ones((3, 27)), [on(20)], 0),
        (np.zeros((3, 400)), [on(20)], 0),
        (np.full((3, 400), np.nan), [on(20)], 0),
        (np.ones((1, 28)), [on(0), on(27), on(28)], 2),
        (np.ones((1, 400)), [on(20), on(50, "Fair"), on(385), on(390, "Fair")], 4),
        (np.r_[np.full(300, np.nan), np.ones(100)][None], [on(20), on(385)], 2),
        (np.ones((2, 100)), [on(day, f"Sale {day % 3}") for day in range(0, 100, 4)], 25),
        (np.ones((2, 400)), [Event("Season", date(2024, 2, 1), date(2024, 11, 1))], 1),
    ],
    ids=[
        *("no events", "no accounts", "no days", "too short", "all zero", "all unknown"),
        *("just long enough", "one account", "born late", "no quiet day", "a long event"),
    ],
)
def test_thin_ledgers_give_finite_embeddings_or_none(amounts, events, learned):
    history = History(tuple(Series(str(row)) for row in range(len(amounts))), MONDAY, amounts)
    embeddings = fit_embeddings(history, Calendar(tuple(events)), {})
    assert embeddings.vectors.shape == (learned, 16)
    assert np.isfinite(embeddings.vectors).all()
    assert np.isfinite(embeddings.phases).all()


def test_the_loss_and_its_gradients_are_torchs():
    torch = pytest.importorskip("torch")
    functional, random = torch.nn.functional, np.random.default_rng(0)
    weights = [random.normal(size=shape) for shape in ((6, 9), 9, (9, 4))]
    left, right = random.normal(size=(2, 5, 6))
    first, bias, second = tensors = [torch.tensor(weight, requires_grad=True) for weight in weights]
    a, b = (functional.normalize((torch.tensor(x) @ first + bias).relu() @ second) for x in (left, right))
    logits, pairs = a @ b.T / 0.15, torch.arange(5)
    expected = (functional.cross_entropy(logits, pairs) + functional.cross_entropy(logits.T, pairs)) / 2
    expected.backward()
    loss, gradients = info_nce(weights, left, right)
    assert loss == approx(expected.item())
    for gradient, tensor in zip(gradients, tensors, strict=True):
        assert gradient == approx(tensor.grad.numpy())
