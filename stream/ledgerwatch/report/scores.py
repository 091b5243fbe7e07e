"""How the flagged days compare with labelled ones."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Scores:
    """By account-day."""

    flagged: int
    labelled: int
    caught: int
    unmatched: int
    """Labels on accounts or days that were not examined."""
    by_type: dict[str, tuple[int, int]]
    """Caught and labelled."""

    @property
    def precision(self) -> float:
        return self.caught / max(self.flagged, 1)

    @property
    def recall(self) -> float:
        return self.caught / max(self.labelled, 1)

    @property
    def f1(self) -> float:
        return 2 * self.caught / max(self.flagged + self.labelled, 1)


def score(days: pd.DataFrame, labels: pd.DataFrame) -> Scores:
    """A label without a currency or an entity stands for each that its account has."""
    keys = [key for key in ("entity", "account", "currency", "date") if key in days and key in labels]
    labels = labels.drop_duplicates(keys)
    examined = days.loc[days["account"].isin(labels["account"]), [*keys, "flagged"]]
    both = examined.astype({"date": "datetime64[ns]", "account": str}).merge(labels, on=keys)
    types = both[both["type"] != ""].groupby("type")["flagged"]
    return Scores(
        flagged=int(days["flagged"].sum()),
        labelled=len(both),
        caught=int(both["flagged"].sum()),
        unmatched=len(labels) - len(both.drop_duplicates(keys)),
        by_type={str(name): (int(flags.sum()), len(flags)) for name, flags in types},
    )
