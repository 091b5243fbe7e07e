"""A scenario's controls and provenance as JSON, from which it can be repeated without the model."""

from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
import orjson
import xxhash
from pydantic import TypeAdapter, ValidationError

from ledgerwatch_models.errors import InputError
from ledgerwatch_models.scenarios.by_hand import Evidence, Native, Recipe, Scenario
from ledgerwatch_models.scenarios.links import Link

VERSION = 1


@dataclass(frozen=True)
class Record:
    version: int
    ledgerwatch: str
    recipe: Recipe
    source_link: Link
    target_link: Link
    amounts_digest: str
    """Of the days of the source and target that the scenario read."""
    signature: list[float]
    model: str
    levels: tuple[float, ...]
    native: list[list[float]]

    def native_forecast(self) -> Native:
        return Native(self.model, self.levels, np.array(self.native))


_RECORD = TypeAdapter(Record)


def digest(evidence: Evidence) -> str:
    """Saved records hold it, so the text that is hashed can never change."""
    text = repr([part.tolist() for part in asdict(evidence).values()])
    return xxhash.xxh3_64_hexdigest(text.replace("nan", "NaN").replace("inf", "Infinity").encode())


def to_json(scenario: Scenario) -> str:
    record = Record(
        version=VERSION,
        ledgerwatch=version("ledgerwatch"),
        recipe=scenario.recipe,
        source_link=scenario.source_link,
        target_link=scenario.target_link,
        amounts_digest=digest(scenario.evidence),
        signature=scenario.signature.response.tolist(),
        model=scenario.native.model,
        levels=scenario.native.levels,
        native=scenario.native.quantiles.tolist(),
    )
    return _RECORD.dump_json(record, indent=1).decode() + "\n"


def load_record(path: Path) -> Record:
    try:
        text = path.read_bytes()
        if (found := orjson.loads(text)["version"]) > VERSION:
            raise InputError(f"version {found} is newer than {VERSION}; upgrade Ledgerwatch")
        record = _RECORD.validate_json(text)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{path}: {'.'.join(map(str, problem['loc']))}: {problem['msg']}") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is not a saved scenario") from error
    if [len(day) for day in record.native] != [len(record.levels)] * record.recipe.target.days:
        raise InputError(f"{path}: native must hold one row for each day, and one value for each level")
    return record
