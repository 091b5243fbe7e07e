"""Ledgerwatch: few, right alerts on ledger accounts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ledgerwatch_models.errors import InputError

if TYPE_CHECKING:
    from ledgerwatch.offline.api import backtest, fit, forecast
    from ledgerwatch.offline.what_if import scenario
    from ledgerwatch.settings import Settings

__all__ = ["InputError", "Settings", "backtest", "fit", "forecast", "scenario"]
_HOMES = {"Settings": "settings", "scenario": "offline.what_if"}


def __getattr__(name: str) -> Any:
    """Loads the API on first use, so that the command line and the worker start without it."""
    if name not in __all__:
        raise AttributeError(f"module 'ledgerwatch' has no attribute {name!r}")
    return getattr(import_module(f"ledgerwatch.{_HOMES.get(name, 'offline.api')}"), name)
