"""Which forecasts the judges get, and when. The live forecaster and the backtest share it."""
