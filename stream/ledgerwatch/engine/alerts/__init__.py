"""Findings into alerts and incidents. It knows nothing of how a finding was made."""
