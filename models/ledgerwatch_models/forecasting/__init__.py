"""Probabilistic forecasts of daily totals."""
