"""A backtest's results."""

from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path

import msgspec
import pandas as pd

from ledgerwatch.engine.books.rates import Rates
from ledgerwatch.engine.days import to_date, to_day
from ledgerwatch.engine.lines import Rejected, series_of
from ledgerwatch.engine.published import AlertEvent, IncidentEvent, WarningEvent
from ledgerwatch.engine.stored import Coverage
from ledgerwatch.ingest.files.forecasts import QUANTILES
from ledgerwatch.offline import balances
from ledgerwatch.offline.closing import closing_entries
from ledgerwatch.offline.ledger import Ledger
from ledgerwatch.report.alert_words import names_in
from ledgerwatch.report.csv_text import write_csv
from ledgerwatch.report.findings import alert_frame, findings
from ledgerwatch.report.page import write_report
from ledgerwatch.report.phrases import as_decimal
from ledgerwatch.report.scores import Scores, score
from ledgerwatch_models.history import Series


@dataclass(frozen=True, repr=False)
class Backtest:
    """What the live service would have said."""

    days: pd.DataFrame
    """The columns of days.csv, and `status`, `fallback`, `eventless`, `scale` and `exact` (as text)."""
    events: list[AlertEvent | IncidentEvent]
    """As on the alerts topic."""
    rejected: list[Rejected]
    ledger: Ledger
    labels: pd.DataFrame | None
    description: str
    warnings: list[WarningEvent] = field(default_factory=list)
    """As on the warnings topic."""
    coverage: list[Coverage] = field(default_factory=list)
    """Which checks ran at each entity's last close, which did not, and why."""
    as_of: date | None = None

    @cached_property
    def alerts(self) -> pd.DataFrame:
        """Each alert as it finally stands, in the report's order."""
        return alert_frame(findings(self.events, self.rates))

    @cached_property
    def scores(self) -> Scores | None:
        return None if self.labels is None else score(self.days, self.labels)

    @cached_property
    def tie_out(self) -> pd.DataFrame:
        """Each account that differs from a trial balance, in Decimals with debits positive."""
        found, _ = balances.read(self.ledger.file, self.ledger.plan, self._last_day)
        rows = [
            (*one.series, to_date(tied.day), *map(as_decimal, (one.stated, one.ledger, one.amount)))
            for tied in found.tie_outs(self._last_day)
            for one in tied.differences
        ]
        return pd.DataFrame(rows, columns=[*Series._fields, "date", "trial_balance", "ledger", "difference"])

    @cached_property
    def balance_notes(self) -> list[str]:
        """Whether each trial balance agrees, and what is known of the opening balances."""
        return balances.said_of(self.ledger.file, self.ledger.plan, self._last_day)

    @property
    def _last_day(self) -> int:
        """Of the trial balances to tie out. One that is later than every line shows what the feed lacks."""
        return to_day(self.as_of or date.max) - 1

    def save(self, folder: Path | str, title: str | None = None) -> Path:
        """Writes days.csv, the three JSON Lines files and report.html, and returns the last."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        columns = [
            name
            for name in ("entity", "account", "currency", "date", "exact", *QUANTILES, "flagged", "rule")
            if name in self.days
        ]
        days = self.days[columns].rename(columns={"exact": "amount"})
        write_csv(days.round(dict.fromkeys(QUANTILES, 6)), folder / "days.csv")
        for name, records in (
            ("alerts", self.events),
            ("warnings", self.warnings),
            ("rejected", self.rejected),
        ):
            (folder / f"{name}.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(records))
        history, path = self.ledger.past.history, self.ledger.file.name
        # The report gets forwarded, so it names the file but not the folders above it.
        notes = [
            *self.ledger.summary.replace(path, Path(path).name).splitlines(),
            self.description,
            *self.balance_notes,
        ]
        return write_report(
            folder,
            self.days,
            self.events,
            self.ledger.plan.calendar(history.start.year, history.end.year),
            title=title or f"Review of {Path(path).name}",
            notes=notes,
            labels=self.labels,
            rejected=self.rejected,
            history=history,
            names=names_in(self.ledger.plan),
            rates=self.rates,
            coverage=self.coverage,
            closing=closing_entries(self.ledger, self.days["date"]),
        )

    @cached_property
    def rates(self) -> Rates:
        return Rates(self.ledger.plan.rates, {series_of(name).currency for name in self.ledger.past.names})
