"""The `[checks]` settings."""

from pydantic import BaseModel, ConfigDict, PositiveFloat, field_validator

from ledgerwatch.engine.aggregate.uncounted import UNCOUNTED

DEFAULT_FALSE_ALERTS = 0.5


class Checks(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    false_alerts: PositiveFloat = DEFAULT_FALSE_ALERTS
    """The most false alerts that the team will bear in a year, for each active account."""
    off: frozenset[str] = frozenset()
    """The names of checks that raise no alerts."""

    @field_validator("off")
    @classmethod
    def _known(cls, names: frozenset[str]) -> frozenset[str]:
        from ledgerwatch.engine.detect.checks.catalogue import CHECKS  # they read the plan, which has these

        if unknown := sorted(names - set(CHECKS)):
            raise ValueError(f"there is no check named {unknown[0]!r}: choose from {', '.join(CHECKS)}")
        if UNCOUNTED in names:
            raise ValueError(f"`{UNCOUNTED}` cannot be switched off, since it says that a total is wrong")
        return names
