"""The blind hurricane benchmark, held to its targets."""

import pandas as pd
import pytest

from benchmarks.scenarios.episodes import hurricanes, summary
from ledgerwatch.forecasters import model_forecaster
from ledgerwatch.settings import ForecastSettings

pytestmark = [pytest.mark.data("hurricanes"), pytest.mark.model, pytest.mark.slow]


def test_earlier_storms_improve_the_forecast_of_the_next(data, tmp_path):
    forecasters = {"Ledgerwatch": model_forecaster(ForecastSettings(cache=tmp_path))}
    episodes = pd.DataFrame(hurricanes(data, forecasters))
    assert episodes.loc[episodes["sources"] == 0, "Ledgerwatch"].tolist() == [0]
    scores = summary(episodes).loc["Ledgerwatch"]
    assert scores["median skill"] >= 0.55
    assert scores["better"] >= 15
    assert scores["band covers"] >= 0.88
