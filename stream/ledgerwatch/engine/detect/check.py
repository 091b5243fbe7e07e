"""How a check declares itself: its name, its words, what it needs and the features that it weighs."""

from dataclasses import dataclass

from ledgerwatch.engine.scoring.scorer import Feature

DAY_TOTAL = "day-total"


@dataclass(frozen=True, kw_only=True)
class Check:
    name: str
    """As in an alert's `check`."""
    title: str
    description: str
    advice: str = ""
    """What to check next."""
    needs: tuple[str, ...] = ()
    """It cannot run without one of these: a column, `trial-balance`, or `role:` and an account's role."""
    features: tuple[Feature, ...] = ()
    """None for a rule that is certain."""
