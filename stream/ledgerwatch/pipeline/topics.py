"""The topics that Ledgerwatch writes, and how their internal messages are read."""

from enum import StrEnum
from typing import Any

from ledgerwatch import upgrade
from ledgerwatch.engine.packing import unpack
from ledgerwatch.settings import KafkaSettings


class Topic(StrEnum):
    ALERTS = "alerts"
    WARNINGS = "warnings"
    TOTALS = "totals"
    REJECTED = "rejected"
    NOTIFICATIONS = "notifications"
    INBOX = "inbox"
    HISTORY = "history"
    SUMMARIES = "summaries"
    FINDINGS = "findings"
    DATABASE = "database"
    ROUTE_STATE = "route-state"
    JUDGE_STATE = "judge-state"
    GROUP_STATE = "group-state"
    SLOTS = "slots"
    LAYOUT = "layout"

    def named(self, kafka: KafkaSettings) -> str:
        return f"{kafka.prefix}.{self}"


def read_message(value: bytes, kinds: Any) -> Any:
    """Of any released format. `kinds` is the union of the messages that its topic carries."""
    return unpack(upgrade.message(value), kinds)
