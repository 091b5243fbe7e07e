"""Which series are due a forecast, and the history that it is made from."""
