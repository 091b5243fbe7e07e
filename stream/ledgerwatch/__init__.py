"""Transactions in, alerts out."""
