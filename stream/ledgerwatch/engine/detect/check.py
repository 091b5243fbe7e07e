"""How a check declares itself: its name, its words, what it needs and the features that it weighs."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from ledgerwatch.engine.books.keys import Ints, Keys
from ledgerwatch.engine.detect.finding import Finding
from ledgerwatch.engine.scoring.scorer import Feature
from ledgerwatch_models.history import Floats

if TYPE_CHECKING:
    from ledgerwatch.engine.detect.scope import Scope

DAY_TOTAL = "day-total"


@dataclass(frozen=True, kw_only=True)
class Candidates:
    """What a check proposes, generously. The scorer decides which of them are worth describing."""

    describe: Callable[[int], Finding | None]
    """Of one, by its position. None if a closer look explains it."""
    stakes: Floats
    currency: Keys
    day: Ints
    error: Keys
    """Candidates that share this are one error, and the likeliest speaks for it."""
    series: Keys | None = None
    """Of each one's account, unless it may have several."""
    features: Mapping[str, ArrayLike] = field(default_factory=dict)
    """A column for each. One that is left out is 0."""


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
    weights: str = ""
    """Their table, if it shares one that is fitted elsewhere."""
    stiffness: float = 10
    """How little a verdict moves them."""
    of_lines: Callable[["Scope"], Iterator[Candidates]] | None = None
    """It looks at each line once, when it becomes known."""
    of_days: Callable[["Scope"], Iterator[Candidates]] | None = None
    """It looks at a day when it closes, and again when late lines change it."""
