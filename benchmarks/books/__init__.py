"""Errors that accountants fear, planted in real and simulated books."""
