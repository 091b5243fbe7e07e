"""Forecasts for events with no history of their own, by event signature transfer."""
