import numpy as np
import pytest

from ledgerwatch_models.errors import InputError
from ledgerwatch_models.forecasting.backbone import Task
from ledgerwatch_models.forecasting.timesfm import TimesFM


def task(context, covariates=0):
    return Task(np.asarray(context, float), np.zeros((covariates, len(context) + 7)))


@pytest.mark.model("timesfm")
def test_it_continues_a_weekly_pattern_in_any_unit_sign_or_batch():
    pytest.importorskip("timesfm")
    week = np.array([100, 120, 110, 130, 150, 10, 5.0])
    context = np.r_[np.full(9, np.nan), np.tile(week, 18)]
    tasks = [task(context), task(-1e9 * context), task([np.nan] * 5), task([42] * 40)]
    plain, scaled, unknown, constant = TimesFM().predict(tasks, 7)
    np.testing.assert_allclose(plain[:, 4], week, atol=8)
    np.testing.assert_allclose(scaled[:, ::-1] / -1e9, plain, atol=0.05)
    np.testing.assert_allclose(constant, 42, rtol=0.02)
    assert (np.diff(plain) >= 0).all()
    assert not unknown.any()


def test_covariates_are_refused_and_not_dropped():
    with pytest.raises(InputError, match="takes no covariates"):
        TimesFM().predict([task([1, 2, 3], covariates=1)], 7)
