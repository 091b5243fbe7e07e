"""The check on day totals: the forecast's band, materiality and runs."""
