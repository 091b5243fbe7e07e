"""Work on a history with no broker: the Python API, the backtest and the demo."""
