"""Checks of balances: what should have cleared, been released or agreed, and has not."""
