"""The size of an account's ordinary active day."""

from ledgerwatch_models.embeddings.profiles import typical_day
from ledgerwatch_models.history import Floats

SCALE_DAYS = 182


def recent_scale(totals: Floats) -> float:
    """Of one series' days, oldest first. 0 where none is active."""
    return abs(typical_day(totals[-SCALE_DAYS:]) or typical_day(totals))
