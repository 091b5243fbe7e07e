"""Blind tests of first-time events: hurricanes, tax deadlines and a simulated promotion."""
