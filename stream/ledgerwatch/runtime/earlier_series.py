"""A service that began before entities were part of a series goes on with the series that it has.

Its windows, and the ids by which it knows a repeat, are those of all companies together. To part them midway
would count a resent line twice, and leave every old series silent.
"""

import logging
from dataclasses import replace

from ledgerwatch.engine.aggregate.past import total
from ledgerwatch.engine.forecast.initial import Seed
from ledgerwatch.runtime import topics
from ledgerwatch.settings import Settings
from ledgerwatch.upgrade.entities import as_dimension

log = logging.getLogger(__name__)
_FIRST_WITH_ENTITIES = 3


async def sources_as_begun(settings: Settings) -> Settings:
    """A source that is given `entity` has been added since, or its user has chosen the change."""
    if not (unsaid := await _without_entities(settings)):
        return settings
    log.warning(
        "This service began before companies were told apart, so %s reads no entity. "
        'If the ledger has several, see "Upgrading" in docs/entities.md. If not, set entity = "" there',
        ", ".join(f"[sources.{name}]" for name in unsaid),
    )
    earlier = {name: settings.sources[name].model_copy(update={"entity": ""}) for name in unsaid}
    return settings.model_copy(update={"sources": settings.sources | earlier})


async def seed_as_begun(seed: Seed | None, settings: Settings) -> Seed | None:
    """The history file has to name series as the feed does."""
    if not seed or not any(seed.past.by_entity):
        return seed
    unsaid = await _without_entities(settings)
    if any(source.entity_path for name, source in settings.sources.items() if name not in unsaid):
        return seed
    together = replace(seed, lines=lambda: list(map(as_dimension, seed.lines())))
    return replace(together, past=total(together.lines(), settings.rules))


async def _without_entities(settings: Settings) -> list[str]:
    first_format, _ = await topics.origin(settings.kafka)
    if first_format >= _FIRST_WITH_ENTITIES:
        return []
    return [name for name, source in settings.sources.items() if "entity" not in source.model_fields_set]
