"""Warnings within the day: how soon outages are warned of, how often falsely, and at what cost."""
