"""What each kind of topic needs of its settings, and what is only asked for where the broker allows it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ledgerwatch.engine.days import DAY_MS

Configs = Mapping[str, str]
_MESSAGE_BYTES = 1_000_000
_FOR_EVER = {"retention.ms": "-1", "retention.bytes": "-1"}
_UNCOMPACTED = {"cleanup.policy": "delete"}


@dataclass(frozen=True)
class Kind:
    settings: Configs
    """Those to make it with by hand."""
    tuning: Configs = field(default_factory=dict)
    may_expire: bool = True
    may_be_compacted: bool = False

    def choices(self) -> list[Configs]:
        """The configurations to create it with, best first. `faults` judges what comes of the last."""
        policy = {name: value for name, value in self.settings.items() if name == "cleanup.policy"}
        by_time = {name: value for name, value in self.settings.items() if name != "retention.bytes"}
        every: list[Configs] = [{**self.settings, **self.tuning}, self.settings, by_time]
        every += [policy] * self.may_expire
        return [one for index, one in enumerate(every) if one not in every[:index]]

    def may_be_expiring(self, actual: Configs) -> bool:
        """It must never expire, and the broker does not say that it will not."""
        compacted = self.may_be_compacted and actual.get("cleanup.policy") == "compact"
        return not (self.may_expire or compacted or "retention.ms" in actual)

    def faults(self, actual: Configs) -> dict[str, str]:
        """The settings to change, so that nothing is lost, of those that the broker reports."""
        policy = actual.get("cleanup.policy", "")
        needed: dict[str, str] = {}
        limits = {name: "-1" for name in _FOR_EVER if int(actual.get(name, -1)) >= 0}
        if "compact" in policy and not self.may_be_compacted:
            needed |= _UNCOMPACTED
        if limits and not self.may_expire and (policy != "compact" or needed):
            needed |= self.settings if self.may_be_compacted else limits
        if int(actual.get("max.message.bytes", _MESSAGE_BYTES)) < _MESSAGE_BYTES:
            needed["max.message.bytes"] = str(_MESSAGE_BYTES)
        return needed


def _days(count: int) -> Configs:
    return _UNCOMPACTED | _FOR_EVER | {"retention.ms": str(count * DAY_MS)}


ANY = Kind({}, may_be_compacted=True)
LOG = Kind(_UNCOMPACTED | _FOR_EVER, may_expire=False)
"""Read again from its start."""
QUEUE = Kind(_days(30))
"""Read once. Its reader stops if it finds that unread messages have expired."""
STATE = Kind(
    {"cleanup.policy": "compact"},
    # Small segments let the cleaner keep a changelog near the size of the state, and so recovery short.
    {"segment.ms": "600000", "segment.bytes": str(64 * 2**20), "min.cleanable.dirty.ratio": "0.3"},
    may_expire=False,
    may_be_compacted=True,
)
PUBLIC = Kind(_UNCOMPACTED | _FOR_EVER)
"""For the user's consumers, so the user may shorten its retention."""
TOTALS = replace(PUBLIC, tuning={"compression.type": "gzip"})  # the one codec that every client can read
REJECTED = Kind(_days(400))
