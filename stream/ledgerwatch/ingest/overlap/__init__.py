"""What a newer export does to the rows of earlier ones. `backtest` and `watch` both go by it."""
