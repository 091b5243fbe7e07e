"""Scores for forecasts, detectors and embeddings, and the baselines to compare with."""
