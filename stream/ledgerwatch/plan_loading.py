"""Reads the plan from the settings, and the files that they name."""

from ledgerwatch.engine.plan import Plan
from ledgerwatch.ingest.files.side_files import read_accounts, read_events
from ledgerwatch.settings import Settings
from ledgerwatch_models.calendar.events import Calendar


def load_plan(settings: Settings) -> Plan:
    forecast = settings.forecast
    plan = Plan(
        read_events(forecast.events, settings.files) if forecast.events else Calendar(),
        tuple(forecast.calendars),
        read_accounts(forecast.accounts, settings.files) if forecast.accounts else {},
        settings.thresholds,
        settings.thresholds_for,
        settings.checks,
    )
    plan.calendar(2025, 2025)  # refuses an unknown name now, rather than at the next month's start
    return plan
