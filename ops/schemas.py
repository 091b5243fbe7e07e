"""Writes the JSON Schemas of the public topics, from the types that are published on them."""

import json
from pathlib import Path
from typing import get_args

import msgspec

from ledgerwatch.engine.lines import Rejected
from ledgerwatch.engine.published import AlertEvent, Change, IncidentEvent, Total, WarningEvent

FOLDER = Path(__file__).parents[1] / "docs/schemas"
_TOPICS = {
    "alerts": (AlertEvent, IncidentEvent),
    "warnings": (WarningEvent,),
    "totals": (Total,),
    "rejected": (Rejected,),
}


def schema(topic: str) -> str:
    choices, definitions = msgspec.json.schema_components(_TOPICS[topic])
    for kind in "alert", "incident":
        if event := definitions.get(f"{kind.title()}Event"):
            event["properties"]["type"] = {"enum": [f"ledgerwatch.{kind}.{one}" for one in get_args(Change)]}
    if event := definitions.get("WarningEvent"):
        event["properties"]["type"] = {"enum": ["ledgerwatch.warning.opened", "ledgerwatch.warning.closed"]}
    document = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"ledgerwatch.{topic}, format 1",
        "oneOf": list(choices),
        "$defs": definitions,
    }
    return json.dumps(document, indent=1) + "\n"


if __name__ == "__main__":
    for name in _TOPICS:
        (FOLDER / f"{name}.json").write_text(schema(name))
