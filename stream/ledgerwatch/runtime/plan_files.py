"""Follows edits to the settings file and to the files that it names."""

import logging
from pathlib import Path

from ledgerwatch.plan_loading import load_plan
from ledgerwatch.runtime import metrics
from ledgerwatch.settings import Settings, load_settings
from ledgerwatch_models.errors import InputError

log = logging.getLogger(__name__)


class PlanFiles:
    def __init__(self, settings: Settings, config: Path | None) -> None:
        self._config, self._first, self._settings = config, settings, settings
        self._from_file = load_settings(config)
        self._read = self._seen = self._stamps()
        self.plan = load_plan(settings)
        metrics.PLAN_VALID.set(1)

    def refresh(self) -> None:
        """Takes an edit once it has stood still from one call to the next. An invalid one changes nothing."""
        seen, self._seen = self._seen, self._stamps()
        if self._seen != seen or self._seen == self._read:
            return
        self._read = self._seen
        try:
            self._settings = self._with_flags(load_settings(self._config))
            self.plan = load_plan(self._settings)
        except (InputError, OSError) as error:
            log.error("Keeping the last good calendar and thresholds: %s", error)
            metrics.PLAN_VALID.set(0)
        else:
            log.info("Read the calendar and thresholds again")
            metrics.PLAN_VALID.set(1)
            if _fixed(self._settings) != _fixed(self._first):
                log.warning("The other settings that changed take effect at the next start")

    def _with_flags(self, edited: Settings) -> Settings:
        """What the command line overrode stays overridden."""
        update = {}
        for section in "files", "forecast":
            given, filed = getattr(self._first, section), getattr(self._from_file, section)
            flags = {name: value for name, value in given if value != getattr(filed, name)}
            update[section] = getattr(edited, section).model_copy(update=flags)
        return edited.model_copy(update=update)

    def _stamps(self) -> list[tuple[int, int] | None]:
        paths = (self._config, *self._settings.forecast.files)
        return [_stamp(path) for path in paths if path]


def _fixed(settings: Settings) -> dict[str, object]:
    followed = dict.fromkeys(("thresholds", "thresholds_for", "entities", "checks", "files"), True)
    planned = {"events", "accounts", "calendars", "trial_balance", "budget", "rates"}
    return settings.model_dump(exclude={**followed, "forecast": planned, "ledger": {"first_month"}})


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
