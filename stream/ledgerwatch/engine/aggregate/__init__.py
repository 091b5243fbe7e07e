"""Lines in, closed day totals out. It knows nothing of forecasts."""
